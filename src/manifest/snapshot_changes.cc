#include "manifest/snapshot_changes.h"

#include "manifest/manifest_list.h"
#include "metadata/metadata_json.h"

namespace bergy {

Result<std::string> OperationOf(const Snapshot& snapshot) {
  Properties summary = TRY(DetailsOf(snapshot)).summary;
  if (summary.contains(kSameRowsKey)) return "replace";
  return summary.try_emplace("operation", "overwrite").first->second;
}

Status VisitChanges(Storage& storage, const Snapshot& snapshot, const TableMetadata& table,
                    const EntryVisitor& visit) {
  for (const ManifestFile& manifest : TRY(ReadManifestList(storage, &snapshot))) {
    if (manifest.added_snapshot_id != snapshot.id ||
        (manifest.added.files == 0 && manifest.deleted.files == 0))
      continue;
    TRY(ReadManifest(storage, manifest, table, [&](const EntryView& view) {
      return view.entry.status != EntryStatus::kExisting && view.entry.snapshot_id == snapshot.id
                 ? visit(view)
                 : Status();
    }));
  }
  return {};
}

}  // namespace bergy
