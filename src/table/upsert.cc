// Replacing rows by key.
#include <arrow/array.h>
#include <arrow/record_batch.h>
#include "base/text.h"
#include "base/tokens.h"
#include "columns/arrow_types.h"
#include "columns/cells.h"
#include "columns/key_columns.h"
#include "table/row_choice.h"
#include "table/row_operations.h"
#include "write/spill.h"

namespace bergy {
namespace {

// The keys of the new rows, each with the last row that has it. Kept for as long as conflicts are checked.
struct NewKeys {
  NewKeys(KeyColumns key_columns, const Context& context) : columns(std::move(key_columns)), space(context) {}

  // For each row of a batch that starts with the key's columns.
  Result<std::vector<bool>> AreAmong(const arrow::RecordBatch& batch) const {
    std::vector<bool> found(batch.num_rows());
    TRY(TRY(columns.keys().Over(batch)).ForEach([&](int64_t row, const std::string& key) -> Status {
      found[row] = TRY(rows.Find(key)) != KeyTable::kAbsent;
      return {};
    }));
    return found;
  }

  // `number` counts the new rows from 1.
  Status CheckIsOnly(int64_t number, const RowKeys::OfBatch& keys, int64_t row,
                     const std::string& key) const {
    const int64_t last = TRY(rows.Find(key));
    if (last == number) return {};
    return Invalid("rows {} and {} both have the key {}, so it is not clear which is meant", number, last,
                   columns.Describe(keys, row));
  }

  KeyColumns columns;
  KeyTableSpace space;
  KeyTable rows{space};
};

// Goes over the new rows twice, with the table's scan between, so they are set aside on disk.
class Upserter {
 public:
  Upserter(RowChange& change, const std::vector<int>& ids, KeyColumns columns, RowKeys in_rows)
      : change_(change),
        in_rows_(std::move(in_rows)),
        keys_(std::make_shared<NewKeys>(std::move(columns), change.scan().context)),
        spill_(change.scan().context.spill_folder, PlainArrowSchema(change.scan().version.schema->fields)) {
    for (const int id : ids)
      bounds_.emplace_back(*FindField(change.scan().version.schema->fields, id)->field,
                           change.scan().table->spec());
  }

  Result<Changed> Run(BatchStream rows) {
    const SpilledRun run =
        TRY(spill_.Write(Mapped(std::move(rows), [&](const BatchPtr& batch) { return NoteKeys(batch); })));
    TRY(keys_->rows.Finish());
    TRY(RemoveOldRows());
    rows_seen_ = 0;
    return change_.Finish(
        Mapped(spill_.Read(run), [&](const BatchPtr& batch) { return WithRowIds(*batch); }));
  }

 private:
  Result<BatchPtr> NoteKeys(const BatchPtr& batch) {
    const RowKeys::OfBatch keys = TRY(in_rows_.Over(*batch));
    TRY(keys.ForEach([&](int64_t row, const std::string& key) {
      const PartitionValues values = keys.Values(row);
      for (size_t i = 0; i < bounds_.size(); ++i) bounds_[i].Add(values[i]);
      return keys_->rows.Raise(key, ++rows_seen_);
    }));
    return batch;
  }

  Status RemoveOldRows() {
    const RowChoice choice{FilterOfAll(bounds_), keys_->columns.columns(),
                           std::bind_front(&NewKeys::AreAmong, keys_)};
    if (!change_.has_lineage()) return RemoveChosen(change_, choice);
    TRY(RemoveChosen(change_, choice, {LineageColumns()[0]}, std::bind_front(&Upserter::NoteRowIds, this)));
    return row_ids_.Finish();
  }

  // Of old rows, whose `_row_id` follows their key's columns.
  Status NoteRowIds(const arrow::RecordBatch& batch, const std::vector<bool>& picked) {
    const auto& ids =
        static_cast<const arrow::Int64Array&>(*batch.columns()[keys_->columns.columns().size()]);
    return TRY(keys_->columns.keys().Over(batch)).ForEach([&](int64_t row, const std::string& key) {
      return picked[row] && ids.IsValid(row) ? row_ids_.Raise(key, ids.Value(row)) : Status();
    });
  }

  Result<BatchPtr> WithRowIds(const arrow::RecordBatch& batch) {
    const RowKeys::OfBatch keys = TRY(in_rows_.Over(batch));
    ColumnBuilder ids = TRY(ColumnBuilder::Make({TypeId::kLong}));
    TRY(keys.ForEach([&](int64_t row, const std::string& key) -> Status {
      TRY(keys_->CheckIsOnly(++rows_seen_, keys, row, key));
      const int64_t id = TRY(row_ids_.Find(key));
      return ids.Append(id == KeyTable::kAbsent ? Datum() : id);
    }));
    std::vector<ArrayPtr> columns = batch.columns();
    if (change_.has_lineage()) columns.push_back(TRY(ids.Finish()));
    return MakeBatch(batch.num_rows(), std::move(columns));
  }

  RowChange& change_;
  RowKeys in_rows_;  // Over whole rows.
  std::shared_ptr<NewKeys> keys_;
  KeyTable row_ids_{keys_->space};
  std::vector<KeyBounds> bounds_;
  Spill spill_;
  int64_t rows_seen_ = 0;
};

}  // namespace

Result<std::vector<int>> KeyIdsOf(const Schema& schema, const std::vector<std::string>& key) {
  if (key.empty() && schema.identifier_field_ids.empty())
    return Invalid("no key is given, and the table has no identifier fields");
  std::vector<int> ids = key.empty() ? schema.identifier_field_ids : std::vector<int>();
  for (const std::string& name : key) {
    const bool is_top_level = FindByName(schema.fields, name).has_value();
    ids.push_back(TRY(At("key", ResolveColumn(schema.fields,
                                              is_top_level ? std::vector{name} : TRY(ParseDottedName(name)))))
                      .field->id);
  }
  return ids;
}

Result<int64_t> CountWithDistinctKeys(BatchStream rows, const Schema& schema,
                                      const std::vector<std::string>& key, const Context& context) {
  const std::vector<int> ids = TRY(KeyIdsOf(schema, key));
  NewKeys seen(TRY(KeyColumns::Make(ids, schema)), context);
  const RowKeys in_rows = TRY(RowKeys::OfColumns(ids, schema));
  Spill spill(context.spill_folder, PlainArrowSchema(schema.fields));
  int64_t count = 0;
  const SpilledRun run =
      TRY(spill.Write(Mapped(std::move(rows), [&](const BatchPtr& batch) -> Result<BatchPtr> {
        TRY(TRY(in_rows.Over(*batch)).ForEach([&](int64_t, const std::string& each) {
          return seen.rows.Raise(each, ++count);
        }));
        return batch;
      })));
  TRY(seen.rows.Finish());
  count = 0;
  for (BatchStream again = spill.Read(run); const BatchPtr batch = TRY(again());) {
    const RowKeys::OfBatch keys = TRY(in_rows.Over(*batch));
    TRY(keys.ForEach(
        [&](int64_t row, const std::string& each) { return seen.CheckIsOnly(++count, keys, row, each); }));
  }
  return count;
}

std::set<std::string> ColumnsLacked(std::span<const Field> columns, std::span<const std::string> given) {
  std::set<std::string> lacked(std::from_range, FieldNames(columns));
  for (const std::string& name : given) {
    if (const std::optional<size_t> column = FindByName(columns, name)) lacked.erase(columns[*column].name);
  }
  return lacked;
}

void WarnOfLackedColumns(const std::set<std::string>& lacked, int64_t rows_replaced, const Context& context) {
  if (lacked.empty() || rows_replaced == 0) return;
  context.Warn(std::format(
      "the input lacks {} {}, now null or the default in {} that it replaced; MERGE in SQL changes only the "
      "columns that it names",
      lacked.size() == 1 ? "column" : "columns", Join(std::vector(lacked.begin(), lacked.end()), ", "),
      Counted(rows_replaced, "row")));
}

Result<Changed> UpsertPlain(Transaction& transaction, BatchStream rows, const std::vector<std::string>& key) {
  const std::unique_ptr<RowChange> change = TRY(RowChange::Start(transaction, "merge"));
  // Else two upserts of a new key would both add it.
  change->RequireSerializable();
  const Schema& schema = *change->scan().version.schema;
  const std::vector<int> ids = TRY(KeyIdsOf(schema, key));
  KeyColumns columns = TRY(KeyColumns::Make(ids, schema));
  RowKeys in_rows = TRY(RowKeys::OfColumns(ids, schema));
  return Upserter(*change, ids, std::move(columns), std::move(in_rows)).Run(std::move(rows));
}

}  // namespace bergy
