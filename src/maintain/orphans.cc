// RemoveOrphanFiles.
#include "base/hash.h"
#include "base/world.h"
#include "bergy/maintenance.h"
#include "catalog/metadata_file.h"
#include "commit/named_files.h"
#include "maintain/reach.h"
#include "metadata/folders.h"
#include "storage/location.h"

namespace bergy {
namespace {

// Other programs' markers, checksums and unfinished work, and a catalog that lives beside the table.
bool IsNoTableFile(std::string_view relative_path) {
  const std::string_view name = FileNameOf(relative_path);
  return IsHiddenPath(relative_path) || name.starts_with("version-hint.") || name.starts_with("catalog.db") ||
         name.starts_with("catalog.json");
}

// Whether this state came about while the table's log was kept, but is not in it.
bool IsOffTheLog(const TableMetadata& state, const TableMetadata& table) {
  const int64_t time = state.last_updated_ms;
  const int64_t start =
      table.metadata_log.empty() ? table.last_updated_ms : table.metadata_log.front().timestamp_ms;
  return time > start && time != table.last_updated_ms &&
         !std::ranges::contains(table.metadata_log, time, &MetadataLogEntry::timestamp_ms);
}

// Two tables in one folder are each other's orphans, and so are one table's states in two catalogs. The last
// commit in another catalog looks like one that a crash cut short, so such a one is spared until the log has
// passed it.
Status SpareOtherStates(const Table& table, std::span<const ListedFile> listed, FileSet& needed) {
  std::set<int64_t> seen;
  for (const auto& snapshot : MetadataIn(table).snapshots) seen.insert(snapshot->id);
  const auto need = [&](const std::string& path) { needed.Add(path); };
  const auto is_needed = [&](const std::string& path) { return needed.Contains(path); };
  for (const ListedFile& file : listed) {
    if (!IsMetadataFileName(file.location) || is_needed(file.location)) continue;
    Result<LoadedTable> other = ReadMetadataFile(table.state().loaded.storage, file.location);
    if (FailedWith(other, ErrorKind::kIo)) return Failure(other.error());
    if (!other) continue;
    if (!other->metadata->uuid.empty() && other->metadata->uuid != table.uuid())
      return Invalid("{} is of another table in the same folder", file.location);
    if (!IsOffTheLog(*other->metadata, MetadataIn(table))) continue;
    need(file.location);
    const auto one = std::make_shared<TableMetadata>(*other->metadata);
    for (const auto& snapshot : std::exchange(one->snapshots, {})) {
      if (!seen.insert(snapshot->id).second) continue;
      one->snapshots = {snapshot};
      const Status read =
          VisitReachable({"", one, table.state().loaded.storage}, ContextOf(table), need, is_needed);
      if (FailedWith(read, ErrorKind::kIo) || FailedWith(read, ErrorKind::kCancelled)) return read;
    }
  }
  return {};
}

// Nothing in such a folder shows whose it is, so the whole catalog is asked.
Result<std::vector<std::string>> DataFoldersOfOthers(const Table& table, Territory& territory) {
  Catalog& catalog = *table.state().warehouse->catalog;
  std::vector<std::string> folders;
  for (const Namespace& space : TRY(catalog.ListNamespaces())) {
    for (const std::string& name : TRY(catalog.ListTables(space))) {
      TRY(ContextOf(table).CheckCancelled());
      if (table.state().name == TableName{space, name}) continue;
      const Result<LoadedTable> other = catalog.LoadTable({space, name}, {});
      if (FailedWith(other, ErrorKind::kIo)) return Failure(other.error());
      if (other)
        folders.emplace_back(ParentOf(
            territory.Spelling(JoinPath(other->storage->Resolve(DataFolder(*other->metadata)), "file"))));
    }
  }
  return folders;
}

Result<Orphans> FindOrphans(const Table& table, const std::string& folder, int64_t older_than_ms) {
  Storage& storage = StorageOf(table);
  Territory territory(table.state().loaded);
  if (!territory.Contains(JoinPath(folder, "file")))
    return Invalid("{} is not within the table's own folders", folder);
  // Listed first, so that whatever is committed meanwhile is in the metadata that is read.
  std::vector<ListedFile> listed = TRY(storage.List(folder));
  const Table latest = TRY(table.Reload());
  if (latest.uuid() != table.uuid() || latest.properties() != table.properties())
    return Conflict("another writer changed the table's properties");
  FileSet there(territory);
  for (const ListedFile& file : listed) there.Add(file.location);
  FileSet needed(territory);
  // A file that is needed but was not listed may be here after all, under a spelling that is not known.
  std::unordered_set<uint64_t> unlisted_names;
  const auto need = [&](const std::string& path) {
    AddWithTarget(needed, storage, path);
    if (!there.Contains(path)) unlisted_names.insert(Checksum(FileNameOf(path)));
  };
  TRY(At("nothing was deleted", VisitReachable(latest.state().loaded, ContextOf(table), need)));
  std::ranges::for_each(MetadataFilesOf(latest.state().loaded), need);

  std::vector<ListedFile> unneeded;
  for (ListedFile& file : listed) {
    TRY(ContextOf(table).CheckCancelled());
    if (!needed.Contains(file.location) && TRY(territory.MayDelete(file.location)))
      unneeded.push_back(std::move(file));
  }
  TRY(At("nothing was deleted", SpareOtherStates(latest, unneeded, needed)));
  std::erase_if(unneeded, [&](const ListedFile& file) {
    return needed.Contains(file.location) || file.modified_ms >= older_than_ms ||
           unlisted_names.contains(Checksum(FileNameOf(file.location))) ||
           IsNoTableFile(PathWithin(file.location, storage.Resolve(folder)).value_or(file.location));
  });
  const std::vector<std::string> others =
      std::ranges::all_of(unneeded, IsMetadataFileName, &ListedFile::location)
          ? std::vector<std::string>()
          : TRY(DataFoldersOfOthers(latest, territory));

  Orphans orphans;
  for (ListedFile& file : unneeded) {
    const std::string spelling = territory.Spelling(file.location);
    if (std::ranges::any_of(
            others, [&](const std::string& other) { return PathWithin(spelling, other).has_value(); }))
      continue;
    orphans.bytes += file.size;
    orphans.files.push_back(std::move(file.location));
  }
  std::ranges::sort(orphans.files);
  return orphans;
}

}  // namespace

Result<Orphans> RemoveOrphanFiles(const Table& table, const OrphanOptions& options) {
  const int64_t older_than_ms = options.older_than_ms.value_or(NowMillis() - (3 * kMillisPerDay));
  if (older_than_ms > NowMillis() - kMillisPerDay)
    return Invalid(
        "older_than must be at least a day ago, since a writer may not have committed its files yet");
  return RunJob(table, options.dry_run, [&](const Table& now) -> Result<Orphans> {
    TRY(CheckMayDeleteFiles(MetadataIn(now)));
    Orphans orphans =
        TRY(FindOrphans(now, options.location.empty() ? now.location() : options.location, older_than_ms));
    if (!options.dry_run) TRY(StorageOf(now).DeleteAll(orphans.files));
    return orphans;
  });
}

}  // namespace bergy
