#include "server/claims.h"

#include <filesystem>
#include "base/json_members.h"
#include "base/text.h"
#include "catalog/jdbc_store.h"
#include "catalog/metadata_file.h"
#include "metadata/folders.h"
#include "server/names.h"
#include "server/table_folders.h"
#include "storage/location.h"

namespace bergy {
namespace {

// One that was moved without this server's help shows that in its log.
std::vector<std::string> FoldersInUse(const TableMetadata& table) {
  std::set folders(std::from_range, NamedFolders(table));
  for (const MetadataLogEntry& entry : table.metadata_log) {
    if (FileNameOf(ParentOf(entry.file)) == "metadata") folders.emplace(ParentOf(ParentOf(entry.file)));
  }
  folders.erase("");
  return {folders.begin(), folders.end()};
}

Status CheckCanBeFolder(const std::string& folder) {
  namespace fs = std::filesystem;
  std::error_code error;
  fs::path path = LocalPath(folder).value_or("/");
  while (!fs::exists(path, error) && path.has_relative_path()) path = path.parent_path();
  return fs::is_directory(path, error) ? Status() : Invalid("{} is a file, and no folder", path.native());
}

Result<bool> IsInOwnNamespace(const Call& call, const TableName& name, const std::string& folder) {
  const std::string chosen =
      FirstOf(call.service.catalog.NamespaceProperties(name.space).value_or({}), {"location"});
  if (!chosen.empty() && !PathWithin(folder, TRY(SettledLocation(chosen))).value_or("").empty()) return true;
  const std::optional<std::string> within = PathWithin(folder, call.service.fence.folders[0]);
  if (!within) return false;
  Namespace space = Split(within->substr(1), '/');
  space.pop_back();
  return call.caller->May(Right::kWrite, space);
}

// One that cannot be read is in no one's way.
Result<std::vector<std::string>> FoldersOfOthers(Service& service, const TableName& own) {
  std::vector<std::string> folders;
  for (const Namespace& space : TRY(service.catalog.ListNamespaces())) {
    for (const std::string& name : service.catalog.ListTables(space).value_or({})) {
      const Result<CachedTablePtr> table = service.tables.Load({space, name});
      if (FailedWith(table, ErrorKind::kIo)) return Failure(table.error());
      if (table && TableName{space, name} != own)
        folders.append_range(FoldersInUse(*(*table)->loaded.metadata));
    }
    for (const std::string& name : service.catalog.ListViews(space).value_or({})) {
      const Result<LoadedView> view = service.catalog.LoadView({space, name});
      if (view && TableName{space, name} != own) folders.push_back(MetadataFolder(view->metadata));
    }
  }
  for (std::string& folder : folders) folder = ComparableLocation(CanonicalLocation(folder));
  return folders;
}

Status CheckApart(const Call& call, const TableName& name, std::span<const std::string> folders) {
  const std::vector<std::string> taken = TRY(FoldersOfOthers(call.service, name));
  for (const std::string& folder : folders) {
    if (std::ranges::any_of(taken, std::bind_front(Overlap, TRY(SettledLocation(folder)))))
      return Denied("{} overlaps a folder that another table or view has or had; choose another location",
                    folder);
  }
  return {};
}

}  // namespace

Status CheckClaim(const Call& call, const TableName& name, std::span<const std::string> folders) {
  // The catalog must hold the location of a metadata file within it.
  constexpr size_t kLongestFolder = kJdbcValueWidth - 100;
  for (const std::string& folder : folders) {
    if (folder.size() > kLongestFolder)
      return Invalid("a location may have {} bytes at most", kLongestFolder);
    TRY(call.service.fence.Admit(folder));
    if (!call.caller->May(Right::kWrite, {}) &&
        !TRY(IsInOwnNamespace(call, name, TRY(SettledLocation(folder)))))
      return Denied("{} is not in the folder of a namespace in which {} may write", folder,
                    call.caller->name);
    TRY(CheckCanBeFolder(folder));
  }
  return folders.empty() || call.service.options.access_file.empty() ? Status()
                                                                     : CheckApart(call, name, folders);
}

Result<Properties> CheckMove(const Call& call, const TableName& name, const TableMetadata* before,
                             const TableMetadata& after) {
  std::vector<std::string> folders = NamedFolders(after);
  if (before != nullptr) {
    for (const std::string& known : NamedFolders(*before)) std::erase(folders, known);
  }
  TRY(CheckClaim(call, name, folders));
  const std::string former = before != nullptr && !call.service.options.access_file.empty()
                                 ? FormerFoldersAfter(*before, after)
                                 : "";
  return former.empty() ? Properties() : Properties{{std::string(kFormerFoldersKey), former}};
}

Result<std::string> ReadRegistration(Call& call) {
  JsonMembers members(call.body, "the request");
  call.name.name = members.String("name");
  const std::string file = members.String("metadata-location");
  TRY(FromCaller(members.status()));
  TRY(CheckTableName(call.name));
  TRY(RequireNamespace(call.service.catalog, call.name.space));
  return file;
}

Status CheckRegistration(const Call& call, const std::string& file) {
  constexpr int64_t kLargestMetadata = 128 << 20;
  const std::array folder = {std::string(ParentOf(file))};
  TRY(CheckClaim(call, call.name, folder));
  // With two names, each would clean up files that the other needs.
  TRY(CheckApart(call, call.name, folder));
  if (!IsMetadataFileName(file)) return Invalid("{} is no *.metadata.json", file);
  const Result<int64_t> size = call.service.warehouse->storage->SizeOf(file);
  if (!size) return OfNamedFile(size.error());
  return *size <= kLargestMetadata ? Status() : Invalid("{} has more than {} bytes", file, kLargestMetadata);
}

Status RequirePlaceFor(const Call& call, const TableName& name) {
  TRY(CheckTableName(name));
  if (!call.caller->May(Right::kAdmin, name.space)) TRY(RequireNamespace(call.service.catalog, name.space));
  return {};
}

}  // namespace bergy
