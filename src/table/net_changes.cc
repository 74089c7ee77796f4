#include "table/net_changes.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include "base/hash.h"
#include "columns/cells.h"
#include "write/sort.h"

namespace bergy {
namespace {

// A row's sort key is its own key, a digest of its content, and a byte for its side. So a key's rows come
// together, and among them equal rows, the deleted first.
constexpr size_t kDigestBytes = 16;

Result<BatchPtr> WithSortKeys(const arrow::RecordBatch& batch, size_t width, const RowKeys* key,
                              ChangeType side) {
  const RowKeys::OfBatch keys = key != nullptr ? TRY(key->Over(batch)) : RowKeys::OfBatch();
  ColumnBuilder sort_keys = TRY(ColumnBuilder::Make({TypeId::kBinary}));
  std::string content;
  for (int64_t row = 0; row < batch.num_rows(); ++row) {
    content.clear();
    for (const ArrayPtr& column : std::span(batch.columns()).first(width))
      AppendDatumKey(DatumAt(*column, row), content);
    std::string sort_key;
    keys.Append(row, sort_key);
    for (const uint64_t seed : {1, 2}) AppendSortKey(static_cast<int64_t>(Checksum(content, seed)), sort_key);
    TRY(sort_keys.Append(sort_key + static_cast<char>(side)));
  }
  std::vector<ArrayPtr> columns = SomeColumns(batch, 0, width)->columns();
  columns.insert(columns.begin(), TRY(sort_keys.Finish()));
  return MakeBatch(batch.num_rows(), std::move(columns));
}

class Netter {
 public:
  Netter(std::shared_ptr<const RowKeys> order, BatchStream sorted, bool pairs_updates)
      : order_(std::move(order)), sorted_(std::move(sorted)), pairs_updates_(pairs_updates) {}

  Result<BatchPtr> operator()() {
    while (sorted_ && ready_.empty()) {
      const BatchPtr batch = TRY(sorted_());
      for (uint32_t row = 0; batch && row < batch->num_rows(); ++row) Take({batch, row});
      if (!batch) {
        EndGroup();
        sorted_ = nullptr;
      }
    }
    return ready_.empty() ? nullptr : Gathered(std::exchange(ready_, {}));
  }

 private:
  struct Row {
    BatchPtr batch;
    uint32_t row;
    std::string_view sort_key = static_cast<const arrow::BinaryArray&>(*batch->columns()[0]).GetView(row);
    ChangeType type = static_cast<ChangeType>(sort_key.back());

    std::string_view without(size_t bytes) const { return sort_key.substr(0, sort_key.size() - bytes); }
  };

  void Take(Row next) {
    const size_t beyond_key = pairs_updates_ ? kDigestBytes + 1 : 1;
    if (!group_.empty() && group_.back().without(beyond_key) != next.without(beyond_key)) EndGroup();
    if (!group_.empty() && group_.back().type != next.type && group_.back().without(1) == next.without(1)) {
      group_.pop_back();
    } else {
      group_.push_back(std::move(next));
    }
  }

  void EndGroup() {
    std::ranges::stable_sort(group_, {}, &Row::type);
    if (pairs_updates_ && group_.size() == 2 && group_[0].type != group_[1].type) {
      group_[0].type = ChangeType::kUpdateBefore;
      group_[1].type = ChangeType::kUpdateAfter;
    }
    ready_.append_range(std::exchange(group_, {}));
  }

  static Result<BatchPtr> Gathered(const std::vector<Row>& rows) {
    std::vector<BatchPtr> batches;
    std::vector<RowRef> refs;
    std::vector<ChangeType> types;
    for (const Row& row : rows) {
      if (batches.empty() || batches.back() != row.batch) batches.push_back(row.batch);
      refs.push_back({static_cast<uint32_t>(batches.size() - 1), row.row});
      types.push_back(row.type);
    }
    const BatchPtr gathered = TRY(BatchGatherer(batches).Gather(refs));
    return WithChangeType(*SomeColumns(*gathered, 1, gathered->num_columns() - 1), types);
  }

  std::shared_ptr<const RowKeys> order_;
  BatchStream sorted_;
  bool pairs_updates_;
  std::vector<Row> group_;  // Of one key, less the rows that have cancelled out.
  std::vector<Row> ready_;
};

}  // namespace

Result<BatchPtr> WithChangeType(const arrow::RecordBatch& rows, std::span<const ChangeType> types) {
  constexpr std::array kNames = {"DELETE", "INSERT", "UPDATE_BEFORE", "UPDATE_AFTER"};
  ColumnBuilder names = TRY(ColumnBuilder::Make({TypeId::kString}));
  for (const ChangeType type : types) TRY(names.Append(kNames.at(static_cast<size_t>(type))));
  std::vector<ArrayPtr> columns = rows.columns();
  columns.push_back(TRY(names.Finish()));
  return MakeBatch(rows.num_rows(), std::move(columns));
}

Result<BatchStream> NetChanges(BatchStream deleted, BatchStream inserted, size_t width, const RowKeys* key,
                               const Context& context) {
  const auto keyed = [&](BatchStream rows, ChangeType side) {
    return Mapped(std::move(rows),
                  [=](const BatchPtr& batch) { return WithSortKeys(*batch, width, key, side); });
  };
  const auto order = std::make_shared<const RowKeys>(
      TRY(RowKeys::Make(std::array{SortField{1}}, {.fields = {{1, "key", {TypeId::kBinary}}}})));
  BatchStream both = FollowedBy(keyed(std::move(deleted), ChangeType::kDelete),
                                [&] { return keyed(std::move(inserted), ChangeType::kInsert); });
  return Netter(order, TRY(SortedRows(std::move(both), *order, context)), key != nullptr);
}

}  // namespace bergy
