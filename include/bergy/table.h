// A table as it was when it was loaded.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bergy/changes.h"
#include "bergy/options.h"
#include "bergy/result.h"
#include "bergy/scan.h"
#include "bergy/schema.h"
#include "bergy/snapshot.h"

namespace arrow {
class RecordBatchReader;
}

namespace bergy {

class Transaction;
struct TableState;

struct ChangePolicy {
  bool takes_turns = true;  // Work that only appends need not.
  int most_runs = 10;       // 1 for work that reads a pipe.
};

// An immutable handle: cheap to copy, safe to share between threads, and never changed by a commit,
// which returns a new one. It keeps its warehouse open and holds no lock. The references that it returns
// are valid while it, or a copy of it, lives. A transaction or a reader that it starts may outlive it.
class Table {
 public:
  // For the library's own modules. Tables come from a Warehouse.
  explicit Table(std::shared_ptr<const TableState> state) : state_(std::move(state)) {}

  const std::string& name() const;  // "db.events", or the path that it was opened by.
  const std::string& uuid() const;
  const std::string& location() const;
  const std::string& metadata_location() const;
  int format_version() const;
  const Schema& schema() const;
  const Properties& properties() const;
  std::string partitioning() const;  // "day(ts), bucket(16, id)"; empty if none.
  std::string sort_order() const;    // "ts DESC NULLS LAST"; empty if none.

  std::optional<SnapshotInfo> CurrentSnapshot() const;
  std::vector<SnapshotInfo> Snapshots() const;  // Oldest first.
  std::vector<RefInfo> Refs() const;            // Branches and tags, by name.

  // Streams rows, file by file, decoding ahead on all cores. The reader is for one thread at a time.
  // Its threads start at the first read, and closing or destroying it stops them.
  Result<std::shared_ptr<arrow::RecordBatchReader>> Scan(const ScanOptions& options = {}) const;
  // Runs a scan's planner to the end.
  Result<PlanSummary> Plan(const ScanOptions& options = {}, const PlanOptions& plan = {}) const;
  // Streams the files that a scan would read: partition ("ts_hour=2024-01-15-10"), records, bytes, path.
  Result<std::shared_ptr<arrow::RecordBatchReader>> PlanFiles(const ScanOptions& options = {}) const;

  // Streams the rows that were inserted and deleted, as Scan does. With `follow`, a read blocks until there
  // is a commit.
  Result<std::shared_ptr<arrow::RecordBatchReader>> Changes(const ChangesOptions& options = {}) const;

  // Streams a metadata table, such as "snapshots" or "files".
  Result<std::shared_ptr<arrow::RecordBatchReader>> Inspect(std::string_view name,
                                                            const VersionName& at = {}) const;

  // The same table, cancelled as Warehouse::CancelledBy says.
  Table CancelledBy(std::shared_ptr<const std::atomic<bool>> cancel) const;
  // The table as it is now.
  Result<Table> Reload() const;
  // Starts from this state. Fails for a table that was opened by path, for a copy that was not relocated, and
  // for one from Transaction::table.
  Result<Transaction> NewTransaction() const;
  // Runs `work` on a transaction of the table as it is now, and commits. After a conflict it does so again,
  // so `work` must be able to make its rows anew. It borrows the transaction, and must not commit it.
  // On a table in a local folder, calls take turns and so do not conflict with each other. One goes ahead
  // after waiting a minute, which a call from within another's `work` always has to.
  Result<Table> Change(const std::function<Status(Transaction&)>& work,
                       const ChangePolicy& policy = {}) const;

  // For the library's own modules.
  const TableState& state() const { return *state_; }

 private:
  std::shared_ptr<const TableState> state_;
};

}  // namespace bergy
