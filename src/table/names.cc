#include "table/names.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "base/tokens.h"
#include "scan/metadata_table.h"
#include "table/open_catalog.h"

namespace bergy {
namespace {

template <typename Name, typename Alike>
std::optional<Name> BestMatch(const std::vector<Name>& known, const Name& typed, const Alike& alike) {
  if (std::ranges::contains(known, typed)) return typed;
  const auto found = std::ranges::find_if(known, [&](const Name& each) { return alike(each, typed); });
  return found == known.end() ? std::nullopt : std::optional(*found);
}

Result<Namespace> ResolveLevels(const WarehouseState& warehouse, Namespace typed) {
  // A remote catalog takes a request for each namespace to list them all.
  const Result<Properties> as_typed = warehouse.catalog->NamespaceProperties(typed);
  if (as_typed) return typed;
  if (FailedWith(as_typed, ErrorKind::kIo)) return Failure(as_typed.error());
  const Result<std::vector<Namespace>> listed = warehouse.catalog->ListNamespaces();
  const std::vector<Namespace> known =
      FailedWith(listed, ErrorKind::kNotFound) ? std::vector<Namespace>() : TRY(listed);
  const auto alike = [](const Namespace& a, const Namespace& b) {
    return std::ranges::equal(a, b, EqualsIgnoreCase);
  };
  if (auto space = BestMatch(known, typed, alike)) return *std::move(space);
  if (typed.size() > 1 && EqualsIgnoreCase(typed[0], warehouse.catalog_name)) typed.erase(typed.begin());
  return BestMatch(known, typed, alike).value_or(typed);
}

// The wrong folder would otherwise pass for an empty warehouse.
std::string MissingWarehouseHint(const WarehouseState& warehouse) {
  const std::string file = SqliteFileIn(warehouse.settings).value_or("");
  std::error_code error;
  if (file.empty() || std::filesystem::exists(file, error)) return "";
  return warehouse.settings.contains("uri") ? "; there is no catalog at " + file
                                            : "; there is no warehouse at " + WarehouseIn(warehouse.settings);
}

bool NamesVersion(std::string_view suffix) {
  const auto starts = [lower = Lower(suffix)](std::string_view prefix) { return lower.starts_with(prefix); };
  return std::ranges::any_of(kVersionPrefixes, starts) || starts(kTimePrefix);
}

// For a name such as db.t.snapshots or db.t.tag_x, the table db.t, if there is one.
std::optional<TableName> TableBeforeSuffix(const WarehouseState& warehouse, const TableName& table) {
  const std::string last = Lower(table.name);
  const bool is_suffix =
      NamesVersion(last) || last == "changes" || std::ranges::contains(MetadataTableNames(), last);
  if (!is_suffix || table.space.size() < 2) return std::nullopt;
  const TableName parent{{table.space.begin(), table.space.end() - 1}, table.space.back()};
  return warehouse.catalog->LoadTable(parent, {}) ? std::optional(parent) : std::nullopt;
}

}  // namespace

bool IsTablePath(std::string_view text) {
  const size_t slash = text.find('/');
  return slash != std::string_view::npos &&
         text.substr(0, slash).find_first_of("`\"") == std::string_view::npos;
}

Result<Namespace> ResolveNamespace(const WarehouseState& warehouse, std::string_view text) {
  return ResolveLevels(warehouse, TRY(ParseDottedName(text)));
}

Result<TableName> ResolveTableName(const WarehouseState& warehouse, std::string_view text) {
  Namespace levels = TRY(ParseDottedName(text));
  TableName table{.name = levels.back()};
  levels.pop_back();
  if (levels.empty()) {
    const Error error{ErrorKind::kNotFound, std::format("table {0} needs a namespace, as in db.{0}", text)};
    return Failure(WithTableSuggestion(warehouse, table, error));
  }
  table.space = TRY(ResolveLevels(warehouse, std::move(levels)));
  const Result<std::vector<std::string>> known = warehouse.catalog->ListTables(table.space);
  if (!FailedWith(known, ErrorKind::kNotFound))
    table.name = BestMatch(TRY(known), table.name, EqualsIgnoreCase).value_or(table.name);
  return table;
}

Result<TableName> ResolveViewName(const WarehouseState& warehouse, std::string_view text) {
  TableName view = TRY(ResolveTableName(warehouse, text));
  const std::vector<std::string> known = warehouse.catalog->ListViews(view.space).value_or({});
  view.name = BestMatch(known, view.name, EqualsIgnoreCase).value_or(view.name);
  return view;
}

Result<TableName> CatalogName(const WarehouseState& warehouse, std::string_view name) {
  if (IsTablePath(name))
    return Invalid("{} is a path, and only a table in the catalog, such as db.events, can be changed", name);
  return ResolveTableName(warehouse, name);
}

Status CheckNameIsFree(const WarehouseState& warehouse, const TableName& table) {
  const Result<LoadedTable> existing = warehouse.catalog->LoadTable(table, {});
  if (existing) return AlreadyExists("table {} already exists", ToString(table));
  return FailedWith(existing, ErrorKind::kNotFound) ? Status() : Failure(existing.error());
}

Error WithTableSuggestion(const WarehouseState& warehouse, const TableName& table, Error error) {
  if (error.kind != ErrorKind::kNotFound) return error;
  std::vector<std::string> near;
  constexpr size_t kMostListings = 50;
  std::vector<Namespace> spaces = warehouse.catalog->ListNamespaces().value_or({});
  if (spaces.size() > kMostListings) spaces = {table.space};
  for (const Namespace& space : spaces) {
    for (const std::string& name : warehouse.catalog->ListTables(space).value_or({})) {
      // A shared namespace would make any two short names look alike, so it only excuses a single slip.
      const bool is_slip = space == table.space && !Suggestion(table.name, {&name, 1}, 1).empty();
      if (is_slip || !Suggestion(table.name, {&name, 1}).empty()) near.push_back(ToString({space, name}));
    }
  }
  if (const auto parent = TableBeforeSuffix(warehouse, table)) {
    error.message +=
        std::format("; {} is a table, but here {} cannot follow its name, as it can in a query{}",
                    ToString(*parent), table.name, NamesVersion(table.name) ? " (scan has --at)" : "");
  }
  error.message += Suggestion(ToString(table), near, /*most_edits=*/1000) + MissingWarehouseHint(warehouse);
  return error;
}

Error WithNamespaceSuggestion(const WarehouseState& warehouse, const Namespace& space, Error error) {
  if (error.kind != ErrorKind::kNotFound) return error;
  std::vector<std::string> known;
  for (const Namespace& each : warehouse.catalog->ListNamespaces().value_or({}))
    known.push_back(DottedName(each));
  error.message += Suggestion(DottedName(space), known) + MissingWarehouseHint(warehouse);
  return error;
}

Result<TableVersion> VersionNamed(const TableMetadata& table, const std::string& table_name,
                                  std::string_view version) {
  constexpr size_t kFewestDigits = 4;
  Result<TableVersion> found = At(table_name, ResolveVersion(table, version, TRY(TimeZone::Local())));
  if (!FailedWith(found, ErrorKind::kNotFound) || version.size() < kFewestDigits) return found;
  for (const auto& snapshot : table.snapshots) {
    if (std::to_string(snapshot->id).starts_with(version))
      return NotFound("{}: no snapshot {}; did you mean {}?", table_name, version, snapshot->id);
  }
  return found;
}

void WarnIfNameHides(const WarehouseState& warehouse, const TableName& table) {
  if (const auto parent = TableBeforeSuffix(warehouse, table))
    warehouse.context.Warn(
        std::format("{0} is a table of its own, and in SQL that name no longer leads to {1}", ToString(table),
                    ToString(*parent)));
}

std::optional<std::pair<Table, std::string>> BranchNamed(const Warehouse& warehouse, std::string_view name) {
  const std::vector<std::string> parts = ParseDottedName(name).value_or({});
  if (parts.size() < 3 || !Lower(parts.back()).starts_with(kBranchPrefix)) return std::nullopt;
  const Result<Table> table = warehouse.LoadTable(DottedName(std::span(parts).first(parts.size() - 1)));
  return table ? std::optional(std::pair(*table, parts.back().substr(kBranchPrefix.size()))) : std::nullopt;
}

}  // namespace bergy
