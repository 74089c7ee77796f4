#include "maintain/amend.h"

#include "commit/edit_builder.h"
#include "manifest/manifest_list.h"

namespace bergy {

Status CommitAmended(const Table& table, const std::set<std::string>& rewritten,
                     const std::set<std::string>& dropped, const EntryChange& change) {
  const TableMetadata& metadata = MetadataIn(table);
  Ledger written(table.state().loaded.storage);
  SnapshotEdit edit = EditBuilder(metadata, written).edit();
  edit.operation = dropped.empty() ? "replace" : "delete";
  edit.replaced_manifests = dropped;
  edit.replaced_manifests.insert_range(rewritten);
  SummaryCounts totals;
  for (const ManifestFile& manifest : TRY(ReadManifestList(StorageOf(table), metadata.Head()))) {
    if (dropped.contains(manifest.path)) continue;
    ManifestWriter writer(
        {metadata, *metadata.FindSpec(manifest.spec_id), edit.snapshot_id, manifest.holds_deletes}, written);
    const bool is_rewritten = rewritten.contains(manifest.path);
    TRY(ReadManifest(StorageOf(table), manifest, metadata, [&](const EntryView& view) -> Status {
      if (!view.is_live()) return {};
      ManifestEntry entry = is_rewritten ? TRY(view.Materialize()) : view.entry;
      entry.status = EntryStatus::kExisting;
      if (is_rewritten) TRY(change(entry));
      if (entry.status == EntryStatus::kDeleted) {
        entry.snapshot_id = edit.snapshot_id;
        edit.operation = "delete";
        edit.added.Count(entry.file, /*is_added=*/false);
      } else {
        AddToTotals(entry.file, totals);
      }
      return is_rewritten ? writer.Add(entry) : ContextOf(table).CheckCancelled();
    }));
    edit.added_manifests.append_range(TRY(std::move(writer).Finish()));
  }
  edit.summary = SummaryOfTotals(std::move(totals));
  const int64_t head = metadata.Head()->id;
  TRY(CommitStep(
      table,
      [&](const TableMetadata& now, Attempt& attempt) -> Result<std::vector<Update>> {
        if (now.Head() == nullptr || now.Head()->id != head)
          return Conflict("another writer committed meanwhile");
        return BuildSnapshot(now, edit, attempt, ContextOf(table));
      },
      &written));
  return {};
}

Result<std::set<std::string>> ManifestsWith(const Table& table, const std::set<std::string>& unreadable,
                                            const std::function<bool(const DataFile&)>& is_wanted) {
  std::set<std::string> paths;
  for (const ManifestFile& manifest : TRY(ReadManifestList(StorageOf(table), MetadataIn(table).Head()))) {
    if (unreadable.contains(manifest.path)) continue;
    TRY(ReadManifest(StorageOf(table), manifest, MetadataIn(table), [&](const EntryView& view) {
      if (view.is_live() && is_wanted(view.entry.file)) paths.insert(manifest.path);
      return Status();
    }));
  }
  return paths;
}

}  // namespace bergy
