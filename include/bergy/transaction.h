// Changes to one table that land together or not at all.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/options.h"
#include "bergy/result.h"
#include "bergy/schema.h"
#include "bergy/schema_change.h"
#include "bergy/snapshot.h"
#include "bergy/table.h"

namespace bergy {

struct TransactionState;

struct AppendOptions {
  // The zone of times without one that go into a timestamptz column: "Europe/Berlin" or "+08:00".
  std::string timezone = "UTC";
  // Whether a number or time may lose digits to fit its column. One too large never may.
  bool allow_rounding = false;
};

// An updated row counts as both. An upsert removes every row that has one of its keys, however many do.
struct RowCounts {
  std::int64_t added = 0;
  std::int64_t removed = 0;
};

struct RefOptions {
  VersionName at;        // Empty: the current snapshot.
  bool replace = false;  // An existing ref is moved, and keeps the retention that is not given.
  Retention retention;
};

struct AddFilesOptions {
  std::string format;  // "parquet", "orc" or "avro". Empty: each file's own.
  // Only the folders with these values: {"year", "2024"}.
  Properties partition_filter;
  bool refuse_duplicates = true;  // Of files that the table has already.
};

struct AddedFiles {
  std::int64_t files = 0;
  std::int64_t rows = 0;
  std::int64_t partitions = 0;
};

// For one thread at a time. It keeps its warehouse open, and until it commits holds no lock. Nothing is
// visible to others before Commit(), and destroying a transaction that was not committed deletes the files
// that it wrote. A step that fails leaves the transaction as it was. Once it has ended, every step fails.
class Transaction {
 public:
  // For the library's own modules. Transactions come from a Table or a Warehouse.
  explicit Transaction(std::unique_ptr<TransactionState> state);
  Transaction(Transaction&&) noexcept;
  Transaction& operator=(Transaction&&) noexcept;
  ~Transaction();

  // The table, and its schema, with the steps so far applied. The table is for reading, and only until the
  // transaction ends, which may delete its files. After that the schema is empty.
  Result<Table> table() const;
  Schema schema() const;

  // The branch that later steps read and change. At first it is main.
  Status UseBranch(std::string_view branch);
  // Later snapshots are only staged under this id, for Publish. The table needs write.wap.enabled.
  Status StageAs(std::string_view wap_id);
  // For the summaries of later snapshots. The keys that Iceberg's writers set themselves are refused.
  Status SetSnapshotProperties(const Properties& properties);

  // Reads `rows` to the end, writes them to data files, and returns how many there were. Columns are
  // matched by name; one left out takes its default or null. No rows make no snapshot.
  Result<std::int64_t> Append(arrow::RecordBatchReader& rows, const AppendOptions& options = {});

  // The next four rewrite files or write deletes, as write.delete.mode says, or write.merge.mode for Upsert.
  // Whole files go by metadata alone. A filter is as in ScanOptions, and an empty one takes every row.
  Result<RowCounts> Delete(std::string_view filter);
  // Replaces the rows that the filter keeps.
  Result<RowCounts> Overwrite(arrow::RecordBatchReader& rows, std::string_view filter = "",
                              const AppendOptions& options = {});
  // Replaces the partitions that `rows` has rows of.
  Result<RowCounts> OverwritePartitions(arrow::RecordBatchReader& rows, const AppendOptions& options = {});
  // Replaces the rows that have the same key, and adds the others. An empty key means the identifier fields.
  // Null equals null here. A key that is in `rows` twice is an error.
  Result<RowCounts> Upsert(arrow::RecordBatchReader& rows, const std::vector<std::string>& key = {},
                           const AppendOptions& options = {});
  // Writes equality deletes, without reading the table: each earlier row goes that equals one of `keys` in
  // its columns. Returns how many keys there were. Not every engine can read these.
  Result<std::int64_t> DeleteKeys(arrow::RecordBatchReader& keys, const AppendOptions& options = {});

  // Makes a file, or all those under a folder, part of the table, and leaves them where they are. Folders
  // such as "year=2024" give the values of identity partitions. Columns are matched by name.
  Result<AddedFiles> AddFiles(const std::string& path, const AddFilesOptions& options = {});

  // The changes are made in order. An unsafe one is refused with the reason.
  Status ChangeSchema(const std::vector<SchemaChange>& changes);
  // Makes one of the table's other schemas current again, and with it the values of columns that were dropped
  // since. Without an id, it is the one before the current one. Refused unless all rows are sure to fit.
  Status RestoreSchema(std::optional<int> schema_id = std::nullopt);

  // A field is a term such as "hour(ts)" or "bucket(16, id) AS shard"; an old one may also be given by its
  // name. Files stay in the partitions that they were written to.
  Status AddPartitionField(std::string_view field);
  Status DropPartitionField(std::string_view field);
  Status ReplacePartitionField(std::string_view old_field, std::string_view new_field);

  Status SetProperties(const Properties& properties);
  Status RemoveProperties(const std::vector<std::string>& keys);
  // As in "ts DESC NULLS LAST, id". Empty removes the order. Affects later writes only.
  Status SetSortOrder(std::string_view order);
  // Makes an ancestor of the current snapshot current again.
  Status RollbackTo(const VersionName& version);
  // Makes any snapshot current, which also undoes a rollback.
  Status SetCurrentSnapshot(const VersionName& version);

  Status CreateBranch(std::string_view name, const RefOptions& options = {});
  Status CreateTag(std::string_view name, const RefOptions& options = {});
  Status DropBranch(std::string_view name);
  Status DropTag(std::string_view name);
  // Moves a branch, or makes it, to a version of which it is an ancestor.
  Status FastForward(std::string_view branch, const VersionName& to);
  // Does to main what one snapshot did. If main has moved on, that must be an append or a dynamic overwrite.
  Status CherryPick(const VersionName& version);
  // The same for the snapshot that was staged under this id.
  Status Publish(std::string_view wap_id);

  // Tries again on top of other writers' commits. On success the change is on stable storage.
  // After any error but kCommitUnknown the table is unchanged. Ends the transaction either way.
  Result<Table> Commit();

  // For the library's own modules.
  TransactionState& state() { return *state_; }

 private:
  std::unique_ptr<TransactionState> state_;
};

// Commits transactions on different tables of one warehouse, all or none, and returns the tables in turn.
// Ends them all either way, unless they are not of such tables or one has ended already.
Result<std::vector<Table>> CommitTogether(std::span<Transaction> transactions);

}  // namespace bergy
