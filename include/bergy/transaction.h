// Changes to one table that land together or not at all.
#pragma once

#include <cstdint>
#include <memory>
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

// For one thread at a time. Nothing is visible to others before Commit(), and destroying a
// transaction that was not committed deletes the files that it wrote. A step that fails leaves the
// transaction as it was.
class Transaction {
 public:
  explicit Transaction(std::unique_ptr<TransactionState> state);
  Transaction(Transaction&&) noexcept;
  Transaction& operator=(Transaction&&) noexcept;
  ~Transaction();

  // The table's schema with the steps so far applied.
  Schema schema() const;

  // Reads `rows` to the end, writes them to data files, and returns how many there were. Columns are
  // matched by name; one left out takes its default or null. No rows make no snapshot.
  Result<std::int64_t> Append(arrow::RecordBatchReader& rows, const AppendOptions& options = {});

  // Makes a file, or all those under a folder, part of the table, and leaves them where they are. Folders
  // such as "year=2024" give the values of identity partitions. Columns are matched by name.
  Result<AddedFiles> AddFiles(const std::string& path, const AddFilesOptions& options = {});

  // The changes are made in order. An unsafe one is refused with the reason.
  Status ChangeSchema(const std::vector<SchemaChange>& changes);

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

  // Tries again on top of other writers' commits. On success the change is on stable storage.
  // After any error but kCommitUnknown the table is unchanged. Ends the transaction either way.
  Result<Table> Commit();

  // For the library's own modules.
  TransactionState& state() { return *state_; }

 private:
  std::unique_ptr<TransactionState> state_;
};

}  // namespace bergy
