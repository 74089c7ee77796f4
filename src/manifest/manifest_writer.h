// Writing manifests.
#pragma once

#include "avro/container.h"
#include "manifest/manifest.h"
#include "metadata/table_metadata.h"
#include "storage/ledger.h"

namespace bergy {

// Writes the entries of one spec, all data or all deletes, into as many manifests as their size needs.
class ManifestWriter {
 public:
  struct Target {
    const TableMetadata& table;
    const PartitionSpec& spec;
    int64_t snapshot_id;
    bool holds_deletes = false;
    int64_t roll_at_bytes = INT64_MAX;
    std::string path;  // For one that never rolls. Empty: a new name in the metadata folder.
  };

  // The table, spec and ledger must outlive the writer.
  ManifestWriter(const Target& target, Ledger& ledger);

  Status Add(const ManifestEntry& entry);
  // Their sequence numbers are kUnassignedSequence.
  Result<std::vector<ManifestFile>> Finish() &&;

 private:
  struct Extremes {
    std::optional<Value> least;
    std::optional<Value> greatest;
  };

  void StartManifest();
  void Summarize(const ManifestEntry& entry);
  Status EndManifest();

  Target target_;
  Ledger& ledger_;
  std::vector<Field> partition_fields_;
  std::vector<Field> entry_fields_;
  std::vector<ManifestFile> finished_;

  // Of the manifest being filled.
  std::optional<AvroWriter> avro_;
  ManifestFile open_;
  std::vector<Extremes> extremes_;
  std::string file_seals_;
};

// False for a spec whose partition values bergy cannot read, and so could not write back.
bool CanWriteManifests(const TableMetadata& table, const PartitionSpec& spec);

}  // namespace bergy
