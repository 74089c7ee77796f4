#include "commit/purge.h"

#include <ranges>
#include "commit/named_files.h"
#include "commit/territory.h"
#include "manifest/for_each.h"
#include "manifest/manifest_list.h"
#include "manifest/manifest_reader.h"
#include "metadata/folders.h"
#include "storage/bulk_deleter.h"
#include "storage/location.h"

namespace bergy {
namespace {

// Purging is how a broken table is got rid of, so a file that is gone already is no obstacle.
Status UnlessMissing(Status status) {
  return FailedWith(status, ErrorKind::kNotFound) ? Status() : std::move(status);
}

}  // namespace

// Not VisitReachable's walk, which finds what to spare: that must fail at a gap, and passes over the entries
// that are marked deleted.
Status PurgeFiles(const LoadedTable& table, const Context& context) {
  const TableMetadata& metadata = *table.metadata;
  Storage& storage = *table.storage;
  Territory territory(table);
  BulkDeleter deleter(storage);
  const auto remove = [&](const std::string& path) -> Status {
    return TRY(territory.MayDelete(path)) ? deleter.Add(path) : Status();
  };
  std::map<std::string, ManifestFile> manifests;
  TRY(ForEachSnapshot(storage, context, metadata.snapshots, [&](const Snapshot& snapshot) {
    return UnlessMissing(
        ReadManifestList(storage, &snapshot).transform([&](const std::vector<ManifestFile>& listed) {
          for (const ManifestFile& manifest : listed) manifests.emplace(manifest.path, manifest);
        }));
  }));
  TRY(ForEachManifest(
      storage, context, std::ranges::to<std::vector>(std::views::values(manifests)),
      [&](const ManifestFile& manifest) -> Status {
        TRY(UnlessMissing(ReadManifest(storage, manifest, metadata,
                                       [&](const EntryView& view) { return remove(view.entry.file.path); })));
        return remove(manifest.path);
      }));
  std::vector<std::string> others = TRY(ListsAndStatisticsOf(metadata));
  others.append_range(MetadataFilesOf(table));
  others.push_back(JoinPath(ParentOf(table.metadata_location), kVersionHintName));
  for (const std::string& path : others) TRY(remove(path));
  return deleter.Flush();
}

}  // namespace bergy
