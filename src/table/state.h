// What is behind the public handles, for the modules that sit on top of them.
#pragma once

#include "bergy/warehouse.h"
#include "catalog/catalog.h"
#include "columns/batches.h"
#include "commit/pending_commit.h"
#include "scan/scan_spec.h"

namespace bergy {

struct WarehouseState {
  std::string catalog_name;  // What SQL may put before a namespace.
  std::shared_ptr<Catalog> catalog;
  std::shared_ptr<Storage> storage;  // For tables opened by path.
  Context context;
};

struct TableState {
  std::shared_ptr<const WarehouseState> warehouse;
  std::optional<TableName> name;  // None if opened by path.
  std::string display_name;
  LoadedTable loaded;
};

struct TransactionState {
  TableState table;                        // Without metadata if the transaction creates it.
  std::unique_ptr<PendingCommit> pending;  // Null once the transaction has ended.
};

// A scan of all the table's columns and rows.
ScanSpec WholeScan(const Table& table, TableVersion version);

// The same for a table as a transaction has it so far.
ScanSpec StagedScan(const TableMetadata& table, const Snapshot* snapshot, const PendingCommit& pending);

// Fails once the transaction has ended.
Result<PendingCommit*> StillOpen(const TransactionState& state);

void WarnOfMisspeltKeys(const Properties& properties, const Context& context);

// Transaction::Append for rows that are the table's plain columns already.
struct Appended {
  int64_t rows = 0;
  int64_t files = 0;
};
Result<Appended> AppendPlain(Transaction& transaction, BatchStream rows);

}  // namespace bergy
