#include "maintain/z_order.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <random>
#include "base/text.h"
#include "columns/cells.h"
#include "write/sort.h"

namespace bergy {
namespace {

constexpr size_t kRankBits = 14;
constexpr size_t kSampleSize = size_t{1} << kRankBits;

// Of one column.
struct Ranking {
  RowKeys keys;
  std::vector<std::string> sample;  // Sorted.

  static std::string KeyAt(const RowKeys::OfBatch& batch, int64_t row) {
    constexpr size_t kLongestKey = 64;
    std::string key;
    batch.Append(row, key);
    return key.substr(0, kLongestKey);
  }

  size_t RankOf(const std::string& key) const {
    return (std::ranges::lower_bound(sample, key) - sample.begin()) * kSampleSize / (sample.size() + 1);
  }
};

Result<Ranking> Rank(const SortField& column, ScanSpec spec, const std::vector<ScanTask>& tasks) {
  const Schema& schema = *spec.version.schema;
  Ranking ranking{TRY(RowKeys::Make({&column, 1}, schema))};
  spec.columns = {OnlyPathTo(schema.fields, *FindField(schema.fields, column.source_id))};
  const RowKeys alone = TRY(RowKeys::Make({&column, 1}, {.fields = spec.columns}));
  BatchStream rows = TRY(ReadRows(spec, {tasks}));
  std::mt19937_64 dice(tasks.size());
  size_t seen = 0;
  while (const BatchPtr batch = TRY(rows())) {
    const RowKeys::OfBatch keys = TRY(alone.Over(*batch));
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      if (++seen <= kSampleSize) {
        ranking.sample.push_back(Ranking::KeyAt(keys, row));
      } else if (const size_t slot = dice() % seen; slot < kSampleSize) {
        ranking.sample[slot] = Ranking::KeyAt(keys, row);
      }
    }
  }
  std::ranges::sort(ranking.sample);
  return ranking;
}

Result<BatchPtr> WithZValues(const arrow::RecordBatch& batch, std::span<const Ranking> rankings) {
  std::vector<std::string> values(batch.num_rows(),
                                  std::string(((rankings.size() * kRankBits) + 7) / 8, '\0'));
  for (size_t column = 0; column < rankings.size(); ++column) {
    const RowKeys::OfBatch keys = TRY(rankings[column].keys.Over(batch));
    for (int64_t row = 0; row < batch.num_rows(); ++row) {
      const size_t rank = rankings[column].RankOf(Ranking::KeyAt(keys, row));
      for (size_t bit = 0; bit < kRankBits; ++bit) {
        const size_t at = (bit * rankings.size()) + column;
        char& byte = values[row][at / 8];
        byte = static_cast<char>(byte | (((rank >> (kRankBits - 1 - bit)) & 1U) << (7 - (at % 8))));
      }
    }
  }
  ColumnBuilder builder = TRY(ColumnBuilder::Make({TypeId::kBinary}));
  for (std::string& value : values) TRY(builder.Append(std::move(value)));
  std::vector<ArrayPtr> columns = batch.columns();
  columns.insert(columns.begin(), TRY(builder.Finish()));
  return MakeBatch(batch.num_rows(), std::move(columns));
}

}  // namespace

Result<std::vector<SortField>> ParseZOrder(std::string_view text, const Schema& schema) {
  const size_t open = text.find('(');
  if (open == std::string_view::npos || !EqualsIgnoreCase(Trim(text.substr(0, open)), "zorder")) return {};
  const std::string_view inside = Trim(text.substr(open + 1));
  std::vector<SortField> columns = inside.ends_with(')')
                                       ? TRY(ParseSortFields(inside.substr(0, inside.size() - 1), schema))
                                       : std::vector<SortField>();
  if (columns.empty()) return Invalid("zorder takes a list of columns, and cannot be mixed with other terms");
  return columns;
}

Result<BatchStream> InZOrder(BatchStream rows, std::span<const SortField> columns, const ScanSpec& spec,
                             const std::vector<ScanTask>& tasks) {
  std::vector<Ranking> rankings;
  for (const SortField& column : columns) rankings.push_back(TRY(Rank(column, spec, tasks)));
  const auto by_value = std::make_shared<const RowKeys>(
      TRY(RowKeys::Make(std::array{SortField{1}}, {.fields = {{1, "z", {TypeId::kBinary}}}})));
  rows = Mapped(std::move(rows), [rankings = std::move(rankings)](const BatchPtr& batch) {
    return WithZValues(*batch, rankings);
  });
  return Mapped(TRY(SortedRows(std::move(rows), *by_value, spec.context)), [by_value](const BatchPtr& batch) {
    return SomeColumns(*batch, 1, batch->num_columns() - 1);
  });
}

}  // namespace bergy
