// What is behind the public handles, for the modules that sit on top of them.
#pragma once

#include "bergy/warehouse.h"
#include "catalog/catalog.h"
#include "columns/batches.h"
#include "commit/intents.h"
#include "commit/pending_commit.h"
#include "scan/scan_spec.h"

namespace bergy {

struct WarehouseState {
  std::string catalog_name;  // What SQL may put before a namespace.
  std::shared_ptr<Catalog> catalog;
  std::shared_ptr<Storage> storage;  // For tables opened by path.
  Context context;
  ConflictRules conflict_rules;
  Properties settings;                            // Of the catalog and storage, from all their sources.
  std::shared_ptr<ManifestCache> manifest_cache;  // For queries. Null if it is turned off.
};

struct TableState {
  std::shared_ptr<const WarehouseState> warehouse;
  std::optional<TableName> name;  // None if opened by path.
  std::string display_name;
  LoadedTable loaded;
  bool is_staged = false;  // Has a transaction's steps, which a commit on top of it would publish.
};

struct TransactionState {
  TableState table;                        // Without metadata if the transaction creates it.
  std::unique_ptr<PendingCommit> pending;  // Null once the transaction has ended.
  std::string branch{kMainBranch};
  std::string wap_id;
  Properties summary;  // For each snapshot that later steps make.
  // The region of this table that the next step's rows were made from, if they were.
  std::optional<Filter> source_region;
};

inline const TableMetadata& MetadataIn(const Table& table) { return *table.state().loaded.metadata; }
inline Storage& StorageOf(const Table& table) { return *table.state().loaded.storage; }
inline const Context& ContextOf(const Table& table) { return table.state().warehouse->context; }

// A scan of all the table's columns and rows.
ScanSpec WholeScan(const Table& table, TableVersion version);
// The same for a query, which the catalog may plan.
ScanSpec QueryScan(const Table& table, TableVersion version);

// As in ScanOptions. Errors start with `place`.
Result<Filter> BindFilter(std::string_view text, const Schema& schema, std::string_view place = "filter");
// What Table::Scan reads, but for the limit.
Result<ScanSpec> SpecOf(const Table& table, const ScanOptions& options);

// The same table, for work that has other limits or is cancelled apart.
Table WithContext(const Table& table, Context context);

// The same for a table as a transaction has it so far.
ScanSpec StagedScan(const TableMetadata& table, const Snapshot* snapshot, const PendingCommit& pending);

// Fails for a table that was opened by its path, or is a copy.
Status CheckChangeable(const Table& table);

// Fails once the transaction has ended.
Result<PendingCommit*> StillOpen(const TransactionState& state);

void WarnOfMisspeltKeys(const Properties& properties, const Context& context);

// Adds a step under the checks that the table asks for. On success the commit takes over `written`.
Status AddStep(const TransactionState& state, Intent intent, Ledger* written = nullptr);
// The same for an edit, which goes to the transaction's branch or is staged, as that says.
Intent EditIntent(const TransactionState& state, SnapshotEdit edit);

// Says which snapshot a read was of. The transaction's own are made anew on each attempt, so that is the
// newest committed one at or before `seen`.
ReadSet PlacedAt(ReadSet read, const Snapshot* seen, const TransactionState& state);
// Adds a step that changes nothing, and lets the others commit only if the read would still be the same.
Status AddRead(const TransactionState& state, const std::string& branch, ReadSet read);

// The first step of Warehouse::StageReplacement.
Status ReplaceDefinition(TransactionState& state, const TableDefinition& definition);

// Queues behind this machine's other writers that change rows, and holds them up while the result lives.
std::shared_ptr<void> TakeChangeTurn(const Table& table);

}  // namespace bergy
