// WriteFiles, and what becomes of its outputs.
#include "maintain/reach.h"
#include "table/row_operations.h"
#include "tasks/files_to_read.h"
#include "tasks/landing.h"
#include "tasks/output.h"
#include "write/table_writer.h"

namespace bergy {
namespace {

// Decodes one at a time, since their statistics together may be large.
Status AddFilesOf(std::span<const std::string> outputs, Transaction& transaction, RowChange& change) {
  const Table table = TRY(transaction.table());
  std::unordered_set<std::string> paths;
  std::vector<std::string> first_files;
  int64_t oldest = INT64_MAX;
  for (const std::string& encoded : outputs) {
    TRY(ContextOf(table).CheckCancelled());
    TaskOutput output = TRY(Decode<TaskOutput>(table, encoded));
    if (output.compaction_id != 0)
      return Invalid("the output of a rewrite task can only go to its compaction");
    TRY(CheckNothingNewlyRequired(MetadataIn(table), output.schema_id));
    oldest = std::min(oldest, output.sequence_number);
    if (!output.files.empty()) first_files.push_back(output.files[0].path);
    for (DataFile& file : output.files) {
      TRY(CheckSpecIsKnown(file, MetadataIn(table)));
      if (!paths.insert(file.path).second) return Invalid("the output that has {} is given twice", file.path);
      TRY(change.AddFile(std::move(file)));
    }
  }
  if (paths.empty()) return {};
  TRY(AddStep(transaction.state(), NotLandedIntent(std::move(paths), oldest, transaction.state())));
  return CheckStillThere(table, first_files);
}

// `remove` says what goes, once the change has the new files.
Result<RowCounts> AddOutputs(Transaction& transaction, std::string kind, std::span<const std::string> outputs,
                             const std::function<Status(RowChange&)>& remove) {
  RowCounts counts;
  TRY(TRY(StillOpen(transaction.state()))->AllOrNone([&]() -> Status {
    const std::unique_ptr<RowChange> change = TRY(RowChange::Start(transaction, std::move(kind)));
    TRY(At(transaction.state().table.display_name, AddFilesOf(outputs, transaction, *change)));
    TRY(remove(*change));
    counts = TRY(change->Finish(StreamOf({}))).rows;
    return {};
  }));
  return counts;
}

Result<Parcel> Write(const Table& table, arrow::RecordBatchReader& rows, const AppendOptions& options) {
  TRY(CheckChangeable(table));
  const TableMetadata& metadata = MetadataIn(table);
  TaskOutput output{.schema_id = metadata.current_schema_id,
                    .sequence_number = metadata.last_sequence_number};
  Ledger written(table.state().loaded.storage);
  TRY(WriteDataFiles(metadata, TRY(PlainRows(table, rows, options)), written, ContextOf(table),
                     [&](DataFile file) {
                       output.files.push_back(std::move(file));
                       return Status();
                     }));
  return HandOver(table, output, written);
}

}  // namespace

Result<Parcel> HandOver(const Table& table, const TaskOutput& output, Ledger& written) {
  TRY(written.Sync());
  Parcel parcel = TRY(ParcelOf(table, output, output.files));
  written.Keep();
  return parcel;
}

Result<Parcel> WriteFiles(const Table& table, arrow::RecordBatchReader& rows, const AppendOptions& options) {
  return Catching(ErrorKind::kInternal, [&] { return Write(table, rows, options); });
}

Result<RowCounts> AppendWritten(Transaction& transaction, std::span<const std::string> outputs) {
  return AddOutputs(transaction, "append", outputs, [](RowChange&) { return Status(); });
}

Result<RowCounts> OverwriteWithWritten(Transaction& transaction, std::span<const std::string> outputs,
                                       std::string_view filter) {
  return AddOutputs(transaction, "delete", outputs, [&](RowChange& change) -> Status {
    return RemoveMatching(change, TRY(BindFilter(filter, transaction.schema())));
  });
}

Result<RowCounts> OverwritePartitionsWithWritten(Transaction& transaction,
                                                 std::span<const std::string> outputs) {
  return AddOutputs(transaction, "delete", outputs, [&](RowChange& change) -> Status {
    const Table table = TRY(transaction.table());
    std::set<std::string> partitions;
    for (const std::string& encoded : outputs) {
      for (const DataFile& file : TRY(Decode<TaskOutput>(table, encoded)).files) {
        if (file.spec_id != MetadataIn(table).default_spec_id)
          return Conflict("another writer changed the partitioning of {}", table.name());
        partitions.insert(PartitionKey(0, file.partition));
      }
    }
    return ReplacePartitions(change, std::move(partitions));
  });
}

Result<int64_t> DiscardOutputs(const Table& table, std::span<const std::string> outputs) {
  std::set<std::string> paths;
  for (const std::string& encoded : outputs) {
    for (const DataFile& file : TRY(Decode<TaskOutput>(table, encoded)).files) paths.insert(file.path);
  }
  if (paths.empty()) return 0;
  return RunJob(table, /*only_reads=*/false, [&](const Table& now) -> Result<int64_t> {
    if (now.uuid() != table.uuid()) return NotFound("another table has taken its name");
    TRY(VisitReachable(now.state().loaded, ContextOf(now),
                       [&](const std::string& path) { paths.erase(path); }));
    TRY(StorageOf(now).DeleteAll(std::vector(std::from_range, paths)));
    return std::ssize(paths);
  });
}

}  // namespace bergy
