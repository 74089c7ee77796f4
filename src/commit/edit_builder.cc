#include "commit/edit_builder.h"

#include "base/world.h"
#include "metadata/properties.h"

namespace bergy {

EditBuilder::EditBuilder(const TableMetadata& table, Ledger& ledger)
    : table_(table),
      ledger_(ledger),
      edit_{.snapshot_id = RandomPositive(),
            .format_version = table.format_version,
            .schema_id = table.current_schema_id} {}

Status EditBuilder::Add(DataFile file, std::optional<int64_t> sequence_number) {
  edit_.added.Count(file, /*is_added=*/true);
  const std::pair kind(file.content != FileContent::kData, file.spec_id);
  if (!manifests_.contains(kind)) {
    const int64_t most_bytes = TRY(LongProperty(table_.properties, "commit.manifest.target-size-bytes"));
    const PartitionSpec& spec = *table_.FindSpec(file.spec_id);
    edit_.specs.push_back(spec);
    manifests_.try_emplace(
        kind, ManifestWriter::Target{table_, spec, edit_.snapshot_id, kind.first, most_bytes}, ledger_);
  }
  return manifests_.at(kind).Add({.status = EntryStatus::kAdded,
                                  .snapshot_id = edit_.snapshot_id,
                                  .sequence_number = sequence_number,
                                  .file = std::move(file)});
}

Result<SnapshotEdit> EditBuilder::Finish() && {
  for (auto& [kind, writer] : manifests_) edit_.added_manifests.append_range(TRY(std::move(writer).Finish()));
  return std::move(edit_);
}

}  // namespace bergy
