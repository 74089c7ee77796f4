#include "table/row_operations.h"

#include <arrow/record_batch.h>
#include "columns/conform.h"
#include "table/row_choice.h"

namespace bergy {
namespace {

// Files of the current spec are settled by their partition. Those of an older one must be read.
Result<RowChoice> RowsOfPartitions(const TableMetadata& table,
                                   const std::shared_ptr<const std::set<std::string>>& partitions) {
  RowChoice choice;
  for (const PartitionField& field : table.spec().fields) {
    if (const auto source = FindField(table.schema().fields, field.source_id))
      choice.columns.push_back(OnlyPathTo(table.schema().fields, *source));
  }
  const auto keys =
      std::make_shared<const RowKeys>(TRY(RowKeys::OfPartitions(table.spec(), {.fields = choice.columns})));
  choice.of_file = [partitions, spec_id = table.default_spec_id](const DataFile& file) {
    if (file.spec_id != spec_id) return Match::kSome;
    return partitions->contains(PartitionKey(0, file.partition)) ? Match::kAll : Match::kNone;
  };
  choice.picks = [partitions, keys](const arrow::RecordBatch& batch) -> Result<std::vector<bool>> {
    const RowKeys::OfBatch of_batch = TRY(keys->Over(batch));
    std::vector<bool> picked(batch.num_rows());
    for (int64_t row = 0; row < batch.num_rows(); ++row)
      picked[row] = partitions->contains(PartitionKey(0, of_batch.Values(row)));
    return picked;
  };
  return choice;
}

Result<Changed> ReplaceMatching(Transaction& transaction, std::string_view filter, BatchStream rows) {
  const std::unique_ptr<RowChange> change = TRY(RowChange::Start(transaction, "delete"));
  TRY(RemoveMatching(*change, TRY(BindFilter(filter, transaction.schema()))));
  return change->Finish(std::move(rows));
}

// A key that was left out would be null in every row.
Status CheckHasKey(const arrow::Schema& source, const Schema& schema, const std::vector<std::string>& key) {
  for (const int id : TRY(KeyIdsOf(schema, key))) {
    const std::string& column = schema.fields[FindField(schema.fields, id)->positions[0]].name;
    if (std::ranges::none_of(source.field_names(),
                             [&](const std::string& name) { return EqualsIgnoreCase(name, column); }))
      return Invalid("the rows lack the key's column {}", column);
  }
  return {};
}

template <typename Work>
Result<RowCounts> CountsOf(const Work& work) {
  return TRY(Catching(ErrorKind::kInternal, work)).rows;
}

}  // namespace

Result<BatchStream> PlainRows(const Table& table, arrow::RecordBatchReader& rows,
                              const AppendOptions& options) {
  TRY(At(table.name(), CheckColumnNames(*rows.schema(), table.schema().fields)));
  const ConversionRules conversion{options.allow_rounding ? Rounding::kNearest : Rounding::kRefuse,
                                   TRY(TimeZone::Find(options.timezone))};
  return Mapped([&rows] { return FromArrow(rows.Next()); },
                [table, source = rows.schema(), conversion,
                 rows_before = int64_t{0}](const BatchPtr& batch) mutable -> Result<BatchPtr> {
                  // Frames that are read in chunks may each have their own types.
                  if (!batch->schema()->Equals(*source)) {
                    source = batch->schema();
                    TRY(At(table.name(), CheckColumnNames(*source, table.schema().fields)));
                  }
                  const int64_t first = std::exchange(rows_before, rows_before + batch->num_rows());
                  const ConformRules rules{.conversion = conversion, .place = [&](int64_t row) {
                                             return std::format("row {}", first + row + 1);
                                           }};
                  return At(table.name(), ConformBatch(*batch, *source, table.schema().fields, rules));
                });
}

Status RemoveMatching(RowChange& change, const Filter& filter) {
  if (filter.op != Op::kTrue) return RemoveChosen(change, {filter});
  change.read().region = filter;
  change.read().depends_on_kept_rows = true;
  return change.RemoveAll();
}

Status ReplacePartitions(RowChange& change, std::set<std::string> partitions) {
  change.summary()[kReplacePartitionsKey] = "true";
  if (partitions.empty()) return {};
  const auto shared = std::make_shared<const std::set<std::string>>(std::move(partitions));
  return RemoveChosen(change, TRY(RowsOfPartitions(*change.scan().table, shared)));
}

Result<Changed> AppendPlain(Transaction& transaction, BatchStream rows) {
  return TRY(RowChange::Start(transaction, "append"))->Finish(std::move(rows));
}

Result<Changed> OverwritePlain(Transaction& transaction, BatchStream rows, const Filter& filter) {
  const std::unique_ptr<RowChange> change = TRY(RowChange::Start(transaction, "delete"));
  TRY(filter.op == Op::kTrue ? change->RemoveAll() : RemoveChosen(*change, {filter}));
  return change->Finish(std::move(rows));
}

Result<Changed> OverwritePartitionsPlain(Transaction& transaction, BatchStream rows) {
  const std::unique_ptr<RowChange> change = TRY(RowChange::Start(transaction, "delete"));
  const TableMetadata& table = *change->scan().table;
  const RowKeys keys = TRY(RowKeys::OfPartitions(table.spec(), table.schema()));
  std::set<std::string> partitions;
  rows = Mapped(std::move(rows), [&](const BatchPtr& batch) -> Result<BatchPtr> {
    const RowKeys::OfBatch of_batch = TRY(keys.Over(*batch));
    for (int64_t row = 0; row < batch->num_rows(); ++row)
      partitions.insert(PartitionKey(0, of_batch.Values(row)));
    return batch;
  });
  return change->Finish(FollowedBy(std::move(rows), [&]() -> Result<BatchStream> {
    TRY(ReplacePartitions(*change, std::move(partitions)));
    return BatchStream();
  }));
}

Result<int64_t> Transaction::Append(arrow::RecordBatchReader& rows, const AppendOptions& options) {
  return TRY(CountsOf([&]() -> Result<Changed> {
           return AppendPlain(*this, TRY(PlainRows(TRY(table()), rows, options)));
         }))
      .added;
}

Result<RowCounts> Transaction::Delete(std::string_view filter) {
  return CountsOf([&]() -> Result<Changed> { return ReplaceMatching(*this, filter, StreamOf({})); });
}

Result<RowCounts> Transaction::Overwrite(arrow::RecordBatchReader& rows, std::string_view filter,
                                         const AppendOptions& options) {
  return CountsOf([&]() -> Result<Changed> {
    return ReplaceMatching(*this, filter, TRY(PlainRows(TRY(table()), rows, options)));
  });
}

Result<RowCounts> Transaction::OverwritePartitions(arrow::RecordBatchReader& rows,
                                                   const AppendOptions& options) {
  return CountsOf([&]() -> Result<Changed> {
    return OverwritePartitionsPlain(*this, TRY(PlainRows(TRY(table()), rows, options)));
  });
}

Result<RowCounts> Transaction::Upsert(arrow::RecordBatchReader& rows, const std::vector<std::string>& key,
                                      const AppendOptions& options) {
  return CountsOf([&]() -> Result<Changed> {
    const Table staged = TRY(table());
    TRY(CheckHasKey(*rows.schema(), staged.schema(), key));
    const std::set<std::string> lacked = ColumnsLacked(staged.schema().fields, rows.schema()->field_names());
    const Changed changed = TRY(UpsertPlain(*this, TRY(PlainRows(staged, rows, options)), key));
    WarnOfLackedColumns(lacked, changed.rows.removed, ContextOf(staged));
    return changed;
  });
}

}  // namespace bergy
