#include "ingest/keyed_changes.h"

#include <algorithm>
#include <ranges>

#include "columns/cells.h"
#include "columns/gather.h"
#include "table/row_choice.h"

namespace bergy {
namespace {

struct LastChange {
  KeyHash key;
  int64_t order = 0;
  RowRef key_row;  // Among the batches of keys, which are two for each Changes: its rows', and its deletes'.
  int64_t row_id = -1;

  bool is_delete() const { return key_row.chunk % 2 == 1; }
};

// One for each key, sorted by it.
Result<std::vector<LastChange>> LastChanges(std::span<const Changes> changes,
                                            std::span<const BatchPtr> key_batches, const KeyColumns& key) {
  std::vector<LastChange> all;
  for (uint32_t part = 0; part < changes.size(); ++part) {
    const std::array hashes = {TRY(HashKeys(key, *key_batches[2UL * part])),
                               TRY(HashKeys(key, *key_batches[(2UL * part) + 1]))};
    std::array<uint32_t, 2> next{};
    for (size_t i = 0; i < hashes[0].size() + hashes[1].size(); ++i) {
      const uint32_t side = !changes[part].is_delete.empty() && changes[part].is_delete[i] ? 1 : 0;
      const uint32_t row = next[side]++;
      all.push_back({hashes[side][row], std::ssize(all), {(2 * part) + side, row}});
    }
  }
  std::ranges::sort(all, {}, [](const LastChange& each) { return std::pair(each.key, -each.order); });
  all.erase(std::ranges::unique(all, {}, &LastChange::key).begin(), all.end());
  return all;
}

Result<Filter> FilterOfKeys(std::span<const BatchPtr> key_batches, const KeyColumns& key,
                            const PartitionSpec& spec) {
  std::vector<KeyBounds> bounds;
  for (const Field& column : key.columns()) bounds.emplace_back(column, spec);
  for (const BatchPtr& batch : key_batches) {
    for (int column = 0; column < batch->num_columns(); ++column) {
      const ArrayPtr values = batch->column(column);
      for (int64_t row = 0; row < values->length(); ++row) bounds[column].Add(ValueAt(*values, row));
    }
  }
  return FilterOfAll(bounds);
}

Status RemoveByIndex(RowChange& change, KeyIndex& index, const Filter& region,
                     std::vector<LastChange>& last) {
  const auto keys = std::make_shared<const std::vector<KeyHash>>(
      std::from_range, last | std::views::transform(&LastChange::key));
  // Else two writers of a new key would both add it.
  change.RequireSerializable();
  change.RequireDeletes();
  DependOn(change, {region, index.key().columns(),
                    [keys, key = index.key()](const arrow::RecordBatch& batch) -> Result<std::vector<bool>> {
                      std::vector<bool> picked;
                      for (const KeyHash& hash : TRY(HashKeys(key, batch)))
                        picked.push_back(std::ranges::binary_search(*keys, hash));
                      return picked;
                    }});
  ScanSpec scan = change.scan();
  scan.filter = region;
  return index.Find(std::move(scan), *keys,
                    [&](size_t key, const std::string& path, int64_t position, int64_t row_id) {
                      change.RemoveRow(path, position);
                      last[key].row_id = std::max(last[key].row_id, row_id);
                    });
}

// A part at a time, so that the batch is not in memory twice.
BatchStream InParts(std::span<const LastChange> chosen,
                    std::function<Result<BatchPtr>(std::span<const LastChange>)> make) {
  return [chosen, make = std::move(make)]() mutable -> Result<BatchPtr> {
    constexpr size_t kPartRows = 8192;
    const auto part = chosen.first(std::min(chosen.size(), kPartRows));
    chosen = chosen.subspan(part.size());
    return part.empty() ? nullptr : make(part);
  };
}

BatchStream KeysOf(std::span<const LastChange> last, std::span<const BatchPtr> key_batches) {
  return InParts(last, [gatherer = BatchGatherer(key_batches)](std::span<const LastChange> part) {
    return gatherer.Gather(std::ranges::to<std::vector>(part | std::views::transform(&LastChange::key_row)));
  });
}

BatchStream RowsOf(std::span<const LastChange> kept, std::span<const Changes> changes, bool with_row_ids) {
  const auto batches = std::ranges::to<std::vector>(changes | std::views::transform(&Changes::rows));
  return InParts(kept,
                 [gatherer = BatchGatherer(batches),
                  with_row_ids](std::span<const LastChange> part) -> Result<BatchPtr> {
                   std::vector<RowRef> rows;
                   ColumnBuilder ids = TRY(ColumnBuilder::Make({TypeId::kLong}));
                   for (const LastChange& each : part) {
                     rows.push_back({each.key_row.chunk / 2, each.key_row.row});
                     if (with_row_ids) TRY(ids.Append(each.row_id < 0 ? Datum() : each.row_id));
                   }
                   std::vector<ArrayPtr> columns = TRY(gatherer.Gather(rows))->columns();
                   if (with_row_ids) columns.push_back(TRY(ids.Finish()));
                   return MakeBatch(std::ssize(part), std::move(columns));
                 });
}

}  // namespace

BatchPtr KeyOfRows(const arrow::RecordBatch& rows, std::span<const Field> fields,
                   std::span<const Field> key) {
  std::vector<ArrayPtr> columns;
  for (const Field& column : key)
    columns.push_back(
        rows.column(static_cast<int>(std::ranges::find(fields, column.id, &Field::id) - fields.begin())));
  return MakeBatch(rows.num_rows(), std::move(columns));
}

Result<Changed> KeyedWriter::Apply(Transaction& transaction, const std::vector<Field>& key,
                                   std::span<const Changes> changes) {
  const Schema schema = transaction.schema();
  const auto ids = std::ranges::to<std::vector>(key | std::views::transform(&Field::id));
  const KeyColumns columns = TRY(KeyColumns::Make(ids, schema));
  std::vector<BatchPtr> key_batches;
  for (const Changes& each : changes) {
    key_batches.push_back(KeyOfRows(*each.rows, schema.fields, key));
    key_batches.push_back(each.deleted_keys ? each.deleted_keys : key_batches.back()->Slice(0, 0));
  }
  std::vector<LastChange> last = TRY(LastChanges(changes, key_batches, columns));
  if (last.empty()) return Changed();

  if (writes_equality_deletes_) TRY(PrepareForEqualityDeletes(transaction));
  const std::unique_ptr<RowChange> change =
      TRY(RowChange::Start(transaction, writes_equality_deletes_ ? "append" : "merge"));
  if (writes_equality_deletes_) {
    TRY(change->RemoveKeys(ids, KeysOf(last, key_batches)));
  } else {
    // A key column that was widened or replaced may hash otherwise.
    if (!index_ || index_->key().columns() != columns.columns())
      index_.emplace(columns, change->scan().context);
    TRY(RemoveByIndex(*change, *index_, TRY(FilterOfKeys(key_batches, columns, change->scan().table->spec())),
                      last));
  }
  std::erase_if(last, [](const LastChange& each) { return each.is_delete(); });
  std::ranges::sort(last, {}, &LastChange::order);
  return change->Finish(RowsOf(last, changes, change->has_lineage()));
}

}  // namespace bergy
