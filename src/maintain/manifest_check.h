// Holding manifest lists and snapshots to what their manifests really have.
#pragma once

#include "bergy/verify.h"
#include "commit/summary.h"
#include "manifest/manifest_reader.h"

namespace bergy {

// What reading a manifest showed.
struct ManifestFacts {
  // `as_listed` is for the partition summaries.
  void See(const EntryView& view, const ManifestFile& as_listed, std::span<const Field> partition_fields);

  ManifestFile counted{
      .min_sequence_number = INT64_MAX, .added = {0, 0}, .existing = {0, 0}, .deleted = {0, 0}};
  int64_t newest_sequence_number = 0;
  // Added by the snapshot that wrote it, whatever their status says.
  int64_t new_files = 0;
  int64_t new_rows = 0;
  SummaryCounts totals;    // Of its live files.
  std::string stray_file;  // One that is outside the summaries, or of the wrong content.
};

// These give their faults without snapshots.
std::vector<Fault> CheckListing(const ManifestFile& listed, const ManifestFacts& facts,
                                const Snapshot& snapshot);
// `totals` are those of all its manifests, or null if one could not be read.
std::vector<Fault> CheckSnapshot(const TableMetadata& table, const Snapshot& snapshot, const Snapshot* parent,
                                 const SummaryCounts* totals, const std::string& metadata_location);

}  // namespace bergy
