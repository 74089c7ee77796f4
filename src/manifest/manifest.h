// The rows of manifest lists and manifests.
#pragma once

#include "metadata/data_file.h"

namespace bergy {

// Of one partition field over a manifest's files.
struct FieldSummary {
  bool contains_null = false;
  std::optional<bool> contains_nan;
  std::optional<std::string> lower;
  std::optional<std::string> upper;

  bool operator==(const FieldSummary&) const = default;
};

enum class EntryStatus : uint8_t { kExisting, kAdded, kDeleted };

struct ManifestEntry {
  EntryStatus status = EntryStatus::kAdded;
  int64_t snapshot_id = 0;
  // Readers always get the first. A writer leaves both out of an added entry, which then inherits them.
  std::optional<int64_t> sequence_number;
  std::optional<int64_t> file_sequence_number;
  DataFile file;

  bool operator==(const ManifestEntry&) const = default;
};

// Of the entries with one status. Format 1 may leave them out.
struct EntryCounts {
  std::optional<int64_t> files;
  std::optional<int64_t> rows;

  bool operator==(const EntryCounts&) const = default;
};

// Stands in a manifest that is not in a list yet, for the number that its snapshot will get.
inline constexpr int64_t kUnassignedSequence = -1;

struct ManifestFile {
  std::string path;
  int64_t length = 0;
  int spec_id = 0;
  bool holds_deletes = false;
  int64_t sequence_number = 0;
  int64_t min_sequence_number = 0;
  int64_t added_snapshot_id = 0;
  EntryCounts added;
  EntryCounts existing;
  EntryCounts deleted;
  std::vector<FieldSummary> partitions;  // One for each field of the spec, or none.
  std::optional<std::string> key_metadata;
  std::optional<int64_t> first_row_id;

  void Count(const ManifestEntry& entry) {
    EntryCounts& live = entry.status == EntryStatus::kAdded ? added : existing;
    EntryCounts& counts = entry.status == EntryStatus::kDeleted ? deleted : live;
    counts = {counts.files.value_or(0) + 1, counts.rows.value_or(0) + entry.file.record_count};
  }

  bool has_counts() const {
    return added.files && existing.files && deleted.files && added.rows && existing.rows && deleted.rows;
  }
  bool may_have_live_files() const { return added.files != 0 || existing.files != 0; }
  int64_t live_files() const { return added.files.value_or(0) + existing.files.value_or(0); }
  bool operator==(const ManifestFile&) const = default;
};

}  // namespace bergy
