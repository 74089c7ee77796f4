// RemoveOrphanFiles.
#include "base/hash.h"
#include "base/world.h"
#include "bergy/maintenance.h"
#include "catalog/metadata_file.h"
#include "maintain/reach.h"
#include "storage/location.h"

namespace bergy {
namespace {

// Other programs' markers, checksums and unfinished work, and a catalog that lives beside the table.
bool IsNoTableFile(std::string_view relative_path) {
  const std::string_view name = FileNameOf(relative_path);
  return IsHiddenPath(relative_path) || name.starts_with("version-hint.") || name.starts_with("catalog.db");
}

// Two tables in one folder are each other's orphans.
Status CheckIsOurs(const Table& table, const std::string& metadata_file) {
  const Result<LoadedTable> other = ReadMetadataFile(table.state().loaded.storage, metadata_file);
  if (FailedWith(other, ErrorKind::kIo)) return Failure(other.error());
  if (!other || other->metadata->uuid.empty() || other->metadata->uuid == table.uuid()) return {};
  return Invalid("nothing was deleted, since {} is of another table in the same folder", metadata_file);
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
  need(latest.metadata_location());
  for (const MetadataLogEntry& entry : MetadataIn(latest).metadata_log) need(entry.file);

  Orphans orphans;
  for (ListedFile& file : listed) {
    TRY(ContextOf(table).CheckCancelled());
    if (needed.Contains(file.location) || !TRY(territory.MayDelete(file.location))) continue;
    if (IsMetadataFileName(file.location)) TRY(CheckIsOurs(table, file.location));
    if (file.modified_ms >= older_than_ms || unlisted_names.contains(Checksum(FileNameOf(file.location))) ||
        IsNoTableFile(PathWithin(file.location, storage.Resolve(folder)).value_or(file.location)))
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
    for (const std::string& file : orphans.files) {
      if (!options.dry_run) TRY(StorageOf(now).Delete(file));
    }
    return orphans;
  });
}

}  // namespace bergy
