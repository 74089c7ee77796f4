// Work that is shared out among processes or machines. One process plans and commits, and any number do the
// rest, each with its own Table, loaded no earlier than the planner's.
//
// Tasks and their outputs are strings of bytes, for the same version of bergy at both ends. They name files
// and hold no secrets. A task may run any number of times: only the outputs that are committed count.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/maintenance.h"
#include "bergy/transaction.h"

namespace bergy {

// A task, or the output of one.
struct Parcel {
  std::string encoded;
  // Of the data files in it, for a scheduler.
  std::int64_t files = 0;
  std::int64_t records = 0;  // With those that are deleted or do not match.
  std::int64_t bytes = 0;
};

// A task takes whole files until it has this much.
struct TaskSize {
  std::int64_t bytes = std::int64_t{128} << 20U;
  std::int64_t files = 1000;
};

// Hands each task over to `on_task` as planning goes on, and stops at its first error. In this order, the
// tasks give the rows of Table::Scan. There can be no limit.
Status PlanReadTasks(const Table& table, const ScanOptions& options, const TaskSize& size,
                     const std::function<Status(Parcel)>& on_task);
// Streams the rows as they were planned, whatever has been committed since. Reads no manifest.
Result<std::shared_ptr<arrow::RecordBatchReader>> RunReadTask(const Table& table, std::string_view task);

// Writes and syncs the files that Transaction::Append would, and commits nothing. The files are then the
// caller's, to commit or to discard: destroying the output deletes none.
Result<Parcel> WriteFiles(const Table& table, arrow::RecordBatchReader& rows,
                          const AppendOptions& options = {});

// As the transaction's own functions, with outputs of WriteFiles for rows. An output that is given twice, has
// landed on the branch before, or was discarded is refused. The files outlive a transaction that fails.
Result<RowCounts> AppendWritten(Transaction& transaction, std::span<const std::string> outputs);
Result<RowCounts> OverwriteWithWritten(Transaction& transaction, std::span<const std::string> outputs,
                                       std::string_view filter = "");
Result<RowCounts> OverwritePartitionsWithWritten(Transaction& transaction,
                                                 std::span<const std::string> outputs);

struct CompactionState;

// RewriteDataFiles in three steps, with one commit. It keeps its table open and holds no lock. Copies are
// the same compaction, and together are for one thread at a time.
class Compaction {
 public:
  static Result<Compaction> Plan(const Table& table, const RewriteOptions& options = {});

  const std::vector<Parcel>& tasks() const;
  // Takes at most one output of RunRewriteTask for each task. Can be called once, not counting a call whose
  // outputs are not of these tasks. If it fails, the outputs' files are still the caller's.
  Result<Rewritten> Commit(std::span<const std::string> outputs);

 private:
  explicit Compaction(std::shared_ptr<CompactionState> state) : state_(std::move(state)) {}

  std::shared_ptr<CompactionState> state_;
};

// Its files are the caller's, as those of WriteFiles are.
Result<Parcel> RunRewriteTask(const Table& table, std::string_view task);

// Deletes the files of outputs that will not be committed, and returns how many. Spares any that a snapshot
// has, which takes reading all manifests. Not for use after kCommitUnknown. Files of outputs that were lost
// are left to RemoveOrphanFiles.
Result<std::int64_t> DiscardOutputs(const Table& table, std::span<const std::string> outputs);

}  // namespace bergy
