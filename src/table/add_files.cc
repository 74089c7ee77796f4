// Transaction::AddFiles.
#include <ranges>
#include <set>
#include "base/limits.h"
#include "base/text.h"
#include "columns/row_keys.h"
#include "commit/edit_builder.h"
#include "commit/intents.h"
#include "commit/territory.h"
#include "metadata/folders.h"
#include "scan/planner.h"
#include "storage/location.h"
#include "table/state.h"
#include "write/adopt.h"

namespace bergy {
namespace {

bool Passes(const FolderValues& folders, const Properties& filter) {
  return std::ranges::all_of(filter, [&](const auto& wanted) {
    return std::ranges::any_of(folders, [&](const auto& folder) {
      return EqualsIgnoreCase(folder.first, wanted.first) && folder.second == wanted.second;
    });
  });
}

// With the values that its folders give each.
Result<std::map<std::string, FolderValues>> FindFilesToAdd(Storage& storage, const TableMetadata& table,
                                                           const std::string& root,
                                                           const Properties& filter) {
  std::map<std::string, FolderValues> files;
  if (storage.SizeOf(root)) {
    files[root] = {};
  } else {
    for (const ListedFile& file : TRY(storage.List(root))) {
      const std::string relative = PathWithin(file.location, storage.Resolve(root)).value_or("");
      // Hive leaves empty files for empty buckets.
      if (file.size > 0 && !IsHiddenPath(relative) && !PathWithin(file.location, MetadataFolder(table)))
        files[file.location] = ParseHiveFolders(ParentOf(relative));
    }
  }
  // The root may be one partition's folder. Above it, other names with a = mean nothing.
  FolderValues above = ParseHiveFolders(files.contains(root) ? ParentOf(root) : root);
  std::erase_if(above, [&](const auto& folder) { return !FindByName(table.schema().fields, folder.first); });
  for (auto& [path, folders] : files) folders.insert_range(folders.begin(), above);
  std::erase_if(files, [&](const auto& file) { return !Passes(file.second, filter); });
  if (files.empty())
    return NotFound("no files in {}{}", root, filter.empty() ? "" : " match the partition filter");
  return files;
}

// Checked again on each attempt to commit, so two runs at once cannot both add a file.
Intent WithoutDuplicates(Intent append, std::set<std::string> paths, const std::string& branch,
                         const PendingCommit& pending) {
  return [append = std::move(append), paths = std::move(paths), branch, &pending](
             const TableMetadata& table, Attempt& attempt) -> Result<std::vector<Update>> {
    const ScanSpec spec = StagedScan(table, table.Head(branch), pending);
    TRY(TRY(Planner::Open(spec))->VisitAll([&](const DataFile& file, bool) {
      const std::string path = spec.storage->Resolve(file.path);
      return paths.contains(LocalPath(path).value_or(path))
                 ? AlreadyExists("the table has {} already, and its rows would be there twice", path)
                 : Status();
    }));
    return append(table, attempt);
  };
}

// Each file may spell the names in its own way.
void AddSpellings(NameMapping& mapping, const NameMapping& other) {
  for (const MappedField& field : other) {
    auto own = std::ranges::find(mapping, field.id, &MappedField::id);
    if (own == mapping.end()) own = mapping.insert(own, {field.id});
    for (const std::string& name : field.names) {
      if (FindMapped(mapping, name) == nullptr) own->names.push_back(name);
    }
    AddSpellings(own->fields, field.fields);
  }
}

Intent WithMapping(const Intent& append, const TableMetadata& base, const NameMapping& mapping) {
  const Intent set =
      LayoutIntent(base, {update::SetProperties{{{std::string(kNameMappingKey), ToString(mapping)}}}});
  const auto mapping_of = [](const TableMetadata& table) {
    const auto found = table.properties.find(kNameMappingKey);
    return found == table.properties.end() ? "" : found->second;
  };
  return [=, before = mapping_of(base), after = ToString(mapping)](
             const TableMetadata& table, Attempt& attempt) -> Result<std::vector<Update>> {
    if (mapping_of(table) != before && mapping_of(table) != after)
      return Conflict("another writer changed the name mapping");
    std::vector<Update> updates = TRY(set(table, attempt));
    updates.append_range(TRY(append(table, attempt)));
    return updates;
  };
}

// Cleanup spares what is outside the table's folders anyway.
Intent WithRecordOfAdoption(Intent append, const std::string& root) {
  return [append = std::move(append), root](const TableMetadata& table,
                                            Attempt& attempt) -> Result<std::vector<Update>> {
    std::vector<Update> updates = TRY(append(table, attempt));
    std::set<std::string> paths(std::from_range, AdoptedPaths(table));
    paths.insert(root);
    updates.emplace_back(update::SetProperties{
        {{std::string(kAdoptedPathsKey), FormatAdoptedPaths(std::vector(std::from_range, paths))}}});
    return updates;
  };
}

// Every engine finds columns by their ids, and a name mapping cannot overrule those that a file has.
std::string LeftOutWarning(const std::string& column, int id, const TableMetadata& table) {
  const std::string start = std::format("the files have a column {}, which the table does not have", column);
  if (id <= table.last_column_id || id > kMaxFieldId) return start + " and will not show";
  return std::format("{}; the column that later gets field id {} will read its values, whatever its name",
                     start, id);
}

Result<AddedFiles> AddFilesTo(const TransactionState& state, const std::string& root,
                              const AddFilesOptions& options) {
  const PendingCommit& pending = *TRY(StillOpen(state));
  const TableMetadata& table = pending.staged();
  const auto files = std::ranges::to<std::vector>(
      TRY(FindFilesToAdd(*pending.storage(), table, root, options.partition_filter)));
  NameMapping known = TRY(NameMappingOf(table));
  ExtendMapping(known, table.schema().fields);

  Ledger written(pending.storage());
  EditBuilder append(table, written);
  NameMapping mapping = known;
  std::set<std::string> paths;
  std::set<std::string> partitions;
  std::map<std::string, int> left_out;
  AddedFiles added;
  std::mutex mutex;
  TRY(ParallelFor(files.size(), pending.context().threads, [&](size_t i) -> Status {
    const auto& [path, folders] = files[i];
    TRY(pending.context().CheckCancelled());
    AdoptedFile adopted = TRY(At(path, AdoptFile(table, TRY(pending.storage()->Open(path)), folders, known,
                                                 pending.context().memory_limit)));
    if (!options.format.empty() && !EqualsIgnoreCase(options.format, adopted.file.format))
      return Invalid("{} is {}, not {}", path, Lower(adopted.file.format), options.format);
    if (adopted.file.record_count == 0) return {};
    const std::scoped_lock lock(mutex);
    adopted.file.path = *paths.insert(path).first;
    AddSpellings(mapping, adopted.mapping);
    left_out.merge(adopted.left_out);
    partitions.insert(PartitionKey(0, adopted.file.partition));
    added = {added.files + 1, added.rows + adopted.file.record_count, std::ssize(partitions)};
    pending.context().Report({"adding files", added.files, std::ssize(files)});
    return append.Add(std::move(adopted.file));
  }));
  if (added.files == 0) return added;
  for (const auto& [column, id] : left_out) pending.context().Warn(LeftOutWarning(column, id, table));
  Intent intent = WithMapping(EditIntent(state, TRY(std::move(append).Finish())), table, mapping);
  Territory territory(pending.staged_table());
  if (std::ranges::any_of(paths, [&](const std::string& path) { return territory.Contains(path); }))
    intent = WithRecordOfAdoption(std::move(intent), root);
  TRY(AddStep(state,
              options.refuse_duplicates
                  ? WithoutDuplicates(std::move(intent), std::move(paths), state.branch, pending)
                  : std::move(intent),
              &written));
  return added;
}

}  // namespace

Result<AddedFiles> Transaction::AddFiles(const std::string& path, const AddFilesOptions& options) {
  return Catching(ErrorKind::kInternal, [&]() -> Result<AddedFiles> {
    return AddFilesTo(*state_, CanonicalLocation(path), options);
  });
}

}  // namespace bergy
