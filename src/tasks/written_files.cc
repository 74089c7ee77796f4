// WriteFiles, and what becomes of its outputs.
#include "maintain/reach.h"
#include "manifest/for_each.h"
#include "manifest/manifest_list.h"
#include "table/row_operations.h"
#include "tasks/files_to_read.h"
#include "tasks/output.h"
#include "write/table_writer.h"

namespace bergy {
namespace {

// Hands outputs to a change one at a time, since their statistics together may be large.
class OutputAdder {
 public:
  explicit OutputAdder(Table table) : table_(std::move(table)) {}

  Status AddTo(RowChange& change, std::span<const std::string> outputs) {
    for (const std::string& encoded : outputs) {
      TRY(change.scan().context.CheckCancelled());
      TaskOutput output = TRY(Decode<TaskOutput>(table_, encoded));
      if (output.compaction_id != 0)
        return Invalid("the output of a rewrite task can only go to its compaction");
      TRY(CheckNothingNewlyRequired(*change.scan().table, output.schema_id));
      oldest_ = std::min(oldest_, output.sequence_number);
      for (DataFile& file : output.files) {
        TRY(CheckSpecIsKnown(file, *change.scan().table));
        if (!paths_.insert(file.path).second)
          return Invalid("the output that has {} is given twice", file.path);
        TRY(change.AddFile(std::move(file)));
      }
    }
    return CheckNoneIsListed(change.scan());
  }

 private:
  Status CheckNoneIsListed(const ScanSpec& branch) const {
    std::vector<ManifestFile> manifests = TRY(ReadManifestList(*branch.storage, branch.version.snapshot));
    // Format 1 has no sequence numbers.
    std::erase_if(manifests, [&](const ManifestFile& manifest) {
      return manifest.holds_deletes ||
             (branch.table->format_version > 1 && manifest.sequence_number <= oldest_);
    });
    return ForEachManifest(*branch.storage, branch.context, manifests, [&](const ManifestFile& manifest) {
      return ReadManifest(*branch.storage, manifest, *branch.table, [&](const EntryView& view) -> Status {
        if (!paths_.contains(view.entry.file.path)) return {};
        return AlreadyExists("{} was committed already", view.entry.file.path);
      });
    });
  }

  Table table_;
  std::unordered_set<std::string> paths_;
  int64_t oldest_ = INT64_MAX;
};

// `remove` says what goes, once the change has the new files.
Result<RowCounts> AddOutputs(Transaction& transaction, std::string kind, std::span<const std::string> outputs,
                             const std::function<Status(RowChange&)>& remove) {
  return Catching(ErrorKind::kInternal, [&]() -> Result<RowCounts> {
    const Table table = TRY(transaction.table());
    const std::unique_ptr<RowChange> change = TRY(RowChange::Start(transaction, std::move(kind)));
    TRY(At(table.name(), OutputAdder(table).AddTo(*change, outputs)));
    TRY(remove(*change));
    return TRY(change->Finish(StreamOf({}))).rows;
  });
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
    return RemoveMatching(change, TRY(BindFilter(transaction, filter)));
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
