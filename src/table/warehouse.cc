#include "bergy/warehouse.h"

#include "base/tokens.h"
#include "catalog/metadata_file.h"
#include "commit/purge.h"
#include "commit/territory.h"
#include "metadata/folders.h"
#include "storage/location.h"
#include "table/configuration.h"
#include "table/names.h"

namespace bergy {
namespace {

// `call` takes the namespace as the catalog has it.
template <typename Call>
auto OnNamespace(const WarehouseState& warehouse, std::string_view name, const Call& call)
    -> decltype(call(Namespace())) {
  const Namespace space = TRY(ResolveNamespace(warehouse, name));
  return call(space).transform_error(
      [&](Error error) { return WithNamespaceSuggestion(warehouse, space, std::move(error)); });
}

Result<LoadedTable> LoadByName(const WarehouseState& warehouse, const TableName& table) {
  return warehouse.catalog->LoadTable(table, {}).transform_error(
      [&](Error error) { return WithTableSuggestion(warehouse, table, std::move(error)); });
}

// Most names are typed as they are, which spares a remote catalog the listings that a match of another case
// takes.
Result<std::optional<std::pair<TableName, LoadedTable>>> LoadAsTyped(const WarehouseState& warehouse,
                                                                     std::string_view text) {
  Namespace levels = TRY(ParseDottedName(text));
  if (levels.size() < 2 || EqualsIgnoreCase(levels[0], warehouse.catalog_name)) return std::nullopt;
  const TableName name{{levels.begin(), levels.end() - 1}, levels.back()};
  Result<LoadedTable> loaded = warehouse.catalog->LoadTable(name, {});
  if (FailedWith(loaded, ErrorKind::kNotFound)) return std::nullopt;
  return std::pair(name, TRY(std::move(loaded)));
}

// With two names, each would clean up files that the other needs. A copy whose metadata file does not show
// where it was copied to would do the same to its original.
Status CheckNotRegistered(const WarehouseState& warehouse, const LoadedTable& found) {
  const std::string recorded = found.storage->Resolve(MetadataFolder(*found.metadata));
  if (found.metadata->properties.contains("write.metadata.path") &&
      !PathWithin(found.metadata_location, CanonicalLocation(recorded)))
    return Invalid(
        "{} is a copy of a file in {}, and does not show where the table's other files were copied to",
        found.metadata_location, recorded);
  const auto place_of = [](const LoadedTable& table) {
    return CanonicalLocation(table.storage->Resolve(table.metadata->location));
  };
  for (const Namespace& space : TRY(warehouse.catalog->ListNamespaces())) {
    for (const std::string& name : TRY(warehouse.catalog->ListTables(space))) {
      const Result<LoadedTable> other = warehouse.catalog->LoadTable({space, name}, {});
      if (other && other->metadata->uuid == found.metadata->uuid && place_of(*other) == place_of(found))
        return AlreadyExists("this table already exists as {}; drop that name first, without PURGE",
                             ToString({space, name}));
    }
  }
  return {};
}

}  // namespace

Result<Warehouse> Warehouse::Open(const Options& options) {
  return Warehouse(std::make_shared<const WarehouseState>(TRY(OpenWarehouseState(options))));
}

Properties Warehouse::Settings() const { return state_->settings; }

Warehouse Warehouse::CancelledBy(std::shared_ptr<const std::atomic<bool>> cancel) const {
  WarehouseState state = *state_;
  state.context.cancel = std::move(cancel);
  return Warehouse(std::make_shared<const WarehouseState>(std::move(state)));
}

Result<std::vector<std::string>> Warehouse::ListNamespaces() const {
  std::vector<std::string> names;
  for (const Namespace& space : TRY(state_->catalog->ListNamespaces())) names.push_back(DottedName(space));
  return names;
}

Status Warehouse::CreateNamespace(std::string_view name, const Properties& properties) const {
  return OnNamespace(*state_, name, [&](const Namespace& space) {
    return state_->catalog->CreateNamespace(space, properties);
  });
}

Status Warehouse::DropNamespace(std::string_view name) const {
  return OnNamespace(*state_, name,
                     [&](const Namespace& space) { return state_->catalog->DropNamespace(space); });
}

Result<Properties> Warehouse::NamespaceProperties(std::string_view name) const {
  return OnNamespace(*state_, name,
                     [&](const Namespace& space) { return state_->catalog->NamespaceProperties(space); });
}

Status Warehouse::UpdateNamespaceProperties(std::string_view name, const Properties& set,
                                            const std::vector<std::string>& remove) const {
  return OnNamespace(*state_, name, [&](const Namespace& space) {
    return state_->catalog->UpdateNamespaceProperties(space, set, remove);
  });
}

Result<std::vector<std::string>> Warehouse::ListTables(std::string_view name_space) const {
  return OnNamespace(*state_, name_space, [&](const Namespace& space) -> Result<std::vector<std::string>> {
    std::vector<std::string> names = TRY(state_->catalog->ListTables(space));
    for (std::string& name : names) name = ToString({space, name});
    return names;
  });
}

Result<Table> Warehouse::LoadTable(std::string_view name) const {
  TableState table{.warehouse = state_, .display_name = std::string(name)};
  if (IsTablePath(name)) {
    table.loaded = TRY(LoadTableAt(state_->storage, table.display_name));
  } else if (auto exact = TRY(LoadAsTyped(*state_, name))) {
    table = {state_, exact->first, ToString(exact->first), std::move(exact->second)};
  } else {
    const TableName resolved = TRY(ResolveTableName(*state_, name));
    table = {state_, resolved, ToString(resolved), TRY(LoadByName(*state_, resolved))};
  }
  return Table(std::make_shared<const TableState>(std::move(table)));
}

Result<Table> Warehouse::RegisterTable(std::string_view name, const std::string& path) const {
  const TableName table = TRY(CatalogName(*state_, name));
  const LoadedTable found = TRY(LoadTableAt(state_->storage, path));
  TRY(CheckNotRegistered(*state_, found));
  WarnIfNameHides(*state_, table);
  const LoadedTable registered = TRY(state_->catalog->RegisterTable(table, found.metadata_location, ""));
  if (registered.is_copy()) {
    state_->context.Warn(
        std::format("{0} was moved from {1}; before you change it or read it with another engine, run: bergy "
                    "relocate {0}",
                    ToString(table), found.metadata->location));
  }
  return Table(std::make_shared<const TableState>(state_, table, ToString(table), registered));
}

Status Warehouse::RenameTable(std::string_view from, std::string_view to) const {
  const TableName source = TRY(CatalogName(*state_, from));
  TableName target = TRY(CatalogName(*state_, to));
  if (target == source) target.name = TRY(ParseDottedName(to)).back();  // Only the case is to change.
  TRY(LoadByName(*state_, source));
  WarnIfNameHides(*state_, target);
  return state_->catalog->RenameTable(source, target);
}

Status Warehouse::DropTable(std::string_view name, bool purge) const {
  const TableName table = TRY(CatalogName(*state_, name));
  const LoadedTable last = purge ? TRY(LoadByName(*state_, table)) : LoadedTable();
  if (purge) TRY(At("cannot purge", CheckMayDeleteFiles(*last.metadata)));
  if (const Status dropped = state_->catalog->DropTable(table); !dropped)
    return Failure(WithTableSuggestion(*state_, table, dropped.error()));
  if (!purge) return {};
  return At(std::format("{} was dropped, but some of its files are left", ToString(table)),
            PurgeFiles(last, state_->context));
}

}  // namespace bergy
