// From the names that people type to those in the catalog.
#pragma once

#include "table/state.h"

namespace bergy {

// Whether a table argument is a path: it has a slash outside quotes.
bool IsTablePath(std::string_view text);

// These take off the catalog's name, and mend the case of whatever exists. What does not exist is left
// as it was typed.
Result<Namespace> ResolveNamespace(const WarehouseState& warehouse, std::string_view text);
Result<TableName> ResolveTableName(const WarehouseState& warehouse, std::string_view text);
Result<TableName> ResolveViewName(const WarehouseState& warehouse, std::string_view text);
// As ResolveTableName, but refuses a path.
Result<TableName> CatalogName(const WarehouseState& warehouse, std::string_view name);

Status CheckNameIsFree(const WarehouseState& warehouse, const TableName& table);

// Adds the nearest name that exists to an error that is kNotFound.
Error WithTableSuggestion(const WarehouseState& warehouse, const TableName& table, Error error);
Error WithNamespaceSuggestion(const WarehouseState& warehouse, const Namespace& space, Error error);

// As ResolveVersion, with a suggestion for an id that was cut short. Errors start with `table_name`.
Result<TableVersion> VersionNamed(const TableMetadata& table, const std::string& table_name,
                                  std::string_view version);

// In SQL, what may follow a table's name to choose a version of it: db.t.tag_v1.
inline constexpr std::string_view kBranchPrefix = "branch_";
inline constexpr std::array<std::string_view, 3> kVersionPrefixes = {kBranchPrefix, "tag_", "snapshot_id_"};
inline constexpr std::string_view kTimePrefix = "at_timestamp_";

// A table db.t.files is read in place of the metadata table of db.t, as in Spark.
void WarnIfNameHides(const WarehouseState& warehouse, const TableName& table);

// The table and the branch that a name such as db.t.branch_audit stands for, if there is a table db.t.
std::optional<std::pair<Table, std::string>> BranchNamed(const Warehouse& warehouse, std::string_view name);

}  // namespace bergy
