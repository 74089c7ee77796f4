#include "commit/append.h"

#include "base/world.h"
#include "metadata/properties.h"

namespace bergy {

AppendBuilder::AppendBuilder(const ManifestWriter::Target& target, Ledger& ledger)
    : edit_{.operation = "append",
            .snapshot_id = target.snapshot_id,
            .format_version = target.table.format_version,
            .schema_id = target.table.current_schema_id},
      manifests_(target, ledger),
      changes_(target.table) {}

Result<AppendBuilder> AppendBuilder::Make(const TableMetadata& table, Ledger& ledger) {
  const int64_t manifest_bytes = TRY(LongProperty(table.properties, "commit.manifest.target-size-bytes"));
  return AppendBuilder({.table = table,
                        .spec = table.spec(),
                        .snapshot_id = RandomPositive(),
                        .roll_at_bytes = manifest_bytes},
                       ledger);
}

Status AppendBuilder::Add(DataFile file) {
  changes_.Added(file);
  return manifests_.Add(
      {.status = EntryStatus::kAdded, .snapshot_id = edit_.snapshot_id, .file = std::move(file)});
}

Result<SnapshotEdit> AppendBuilder::Finish() && {
  edit_.added_manifests = TRY(std::move(manifests_).Finish());
  edit_.summary = TRY(changes_.Summary());
  return std::move(edit_);
}

}  // namespace bergy
