// Warehouse's functions that make a table from a definition, or replace one with it.
#include <utility>

#include "base/secrets.h"
#include "commit/definition.h"
#include "storage/location.h"
#include "table/names.h"

namespace bergy {

Result<Table> Warehouse::CreateTable(std::string_view name, const TableDefinition& definition) const {
  return TRY(StageTable(name, definition)).Commit();
}

Result<Transaction> Warehouse::StageTable(std::string_view name, const TableDefinition& definition) const {
  const TableName table = TRY(CatalogName(*state_, name));
  Catalog& catalog = *state_->catalog;
  // Said now, rather than after all the rows are written.
  TRY(CheckNameIsFree(*state_, table));

  if (const auto branch = BranchNamed(*this, name))
    return Invalid("{} would hide a branch of {}", name, branch->first.name());
  WarnIfNameHides(*state_, table);

  const auto creation_at = [&](const TableSite& site) {
    Properties properties = definition.properties;
    properties.insert_range(site.defaults);
    return CreationUpdates(definition.schema, definition.partition_by, definition.sort_by,
                           std::move(properties), site.location);
  };
  TRY(RefuseSecretIn(definition.location));
  // The definition is checked before a server hears of it.
  const Schema schema = TRY(Apply(nullptr, "", {{}, TRY(creation_at({"/unknown"}))}, 0)).schema();
  const TableSite site = TRY(catalog.SiteFor(
      table, schema, definition.location.empty() ? "" : CanonicalLocation(definition.location)));
  const LoadedTable base{.storage = site.storage};
  std::vector<Update> creation = TRY(creation_at(site));
  if (!site.uuid.empty()) std::get<update::AssignUuid>(creation.front()).uuid = site.uuid;
  WarnOfMisspeltKeys(definition.properties, state_->context);
  return Transaction(std::make_unique<TransactionState>(
      TableState{state_, table, ToString(table), base},
      TRY(PendingCommit::Start(state_->catalog, table, base, std::move(creation), state_->context))));
}

Result<Transaction> Warehouse::StageReplacement(std::string_view name,
                                                const TableDefinition& definition) const {
  Transaction transaction = TRY(TRY(LoadTable(name)).NewTransaction());
  TRY(ReplaceDefinition(transaction.state(), definition));
  return transaction;
}

Status ReplaceDefinition(TransactionState& state, const TableDefinition& definition) {
  const TableMetadata& table = TRY(StillOpen(state))->staged();
  const std::string location = definition.location.empty() ? "" : CanonicalLocation(definition.location);
  std::vector<Update> updates = TRY(ReplacementUpdates(table, definition.schema, definition.partition_by,
                                                       definition.sort_by, definition.properties, location));
  WarnOfMisspeltKeys(definition.properties, state.pending->context());
  Intent replace = LayoutIntent(table, std::move(updates));
  if (!std::exchange(state.source_region, std::nullopt)) return AddStep(state, std::move(replace));
  // The new rows are made from the old ones, so any that arrive meanwhile would be lost.
  const auto head_of = [](const TableMetadata& now) {
    return now.Head() != nullptr ? std::pair(now.Head()->id, now.Head()->parent_id)
                                 : std::pair<int64_t, std::optional<int64_t>>();
  };
  return AddStep(state, [replace, head_of, read = head_of(table)](const TableMetadata& now,
                                                                  Attempt& attempt) {
    return head_of(now) == read ? replace(now, attempt)
                                : Conflict("another writer changed the rows that the new ones are made from");
  });
}

}  // namespace bergy
