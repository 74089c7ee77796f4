#include "maintain/reach.h"

#include <filesystem>
#include <ranges>
#include "base/hash.h"
#include "base/text.h"
#include "commit/named_files.h"
#include "manifest/for_each.h"
#include "manifest/manifest_list.h"
#include "metadata/metadata_json.h"
#include "storage/location.h"

namespace bergy {

// One bucket or file system may go by several names, so the scheme and the host are left out.
uint64_t FileSet::HashOf(const std::string& location) const {
  const std::string spelling = territory_.Spelling(location);
  const size_t host = SchemeOf(spelling).empty() ? std::string::npos : spelling.find("://");
  return Checksum(std::string_view(spelling).substr(
      host == std::string::npos ? 0 : std::min(spelling.find('/', host + 3), spelling.size())));
}

int64_t UnlistedFiles(const Snapshot& snapshot, std::span<const ManifestFile> listed) {
  const Properties summary = DetailsOf(snapshot).value_or({}).summary;
  int64_t unlisted = 0;
  for (const char* key : {kTotalDataFilesKey, kTotalDeleteFilesKey}) {
    if (summary.contains(key)) unlisted += ParseNumber<int>(summary.at(key)).value_or(0);
  }
  for (const ManifestFile& manifest : listed) {
    if (!manifest.added.files || !manifest.existing.files) return 0;
    unlisted -= manifest.live_files();
  }
  return std::max<int64_t>(unlisted, 0);
}

Result<std::vector<ManifestFile>> ManifestsOf(std::span<const std::shared_ptr<const Snapshot>> snapshots,
                                              Storage& storage, const Context& context) {
  std::map<std::string, ManifestFile> by_path;
  TRY(ForEachSnapshot(storage, context, snapshots, [&](const Snapshot& snapshot) -> Status {
    const std::vector<ManifestFile> listed = TRY(ReadManifestList(storage, &snapshot));
    if (const int64_t files = UnlistedFiles(snapshot, listed); files > 0)
      return Corrupt("{} lacks {} that the totals of snapshot {} have; see bergy verify",
                     TRY(DetailsOf(snapshot)).manifest_list, Counted(files, "file"), snapshot.id);
    for (const ManifestFile& manifest : listed) by_path.try_emplace(manifest.path, manifest);
    return {};
  }));
  return std::ranges::to<std::vector>(by_path | std::views::values | std::views::as_rvalue);
}

Status VisitReachable(const LoadedTable& table, const Context& context,
                      const std::function<void(const std::string&)>& visit,
                      const std::function<bool(const std::string&)>& skips_manifest) {
  std::vector<ManifestFile> manifests = TRY(ManifestsOf(table.metadata->snapshots, *table.storage, context));
  for (const std::string& path : TRY(ListsAndStatisticsOf(*table.metadata))) visit(path);
  if (skips_manifest)
    std::erase_if(manifests, [&](const ManifestFile& manifest) { return skips_manifest(manifest.path); });
  int64_t done = 0;
  return ForEachManifest(*table.storage, context, manifests, [&](const ManifestFile& manifest) {
    context.Report({"reading manifests", done++, std::ssize(manifests)});
    visit(manifest.path);
    return ReadManifest(*table.storage, manifest, *table.metadata, [&](const EntryView& view) {
      if (view.is_live()) visit(view.entry.file.path);
      return Status();
    });
  });
}

void AddWithTarget(FileSet& files, const Storage& storage, const std::string& location) {
  if (!files.Add(location)) return;
  const std::optional<std::string> path = LocalPath(storage.Resolve(location));
  std::error_code error;
  if (path && std::filesystem::is_symlink(*path, error)) files.Add(CanonicalLocation(*path));
}

}  // namespace bergy
