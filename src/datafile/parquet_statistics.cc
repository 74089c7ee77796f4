#include "datafile/parquet_statistics.h"

#include <parquet/bloom_filter.h>
#include <parquet/statistics.h>

#include <algorithm>

namespace bergy {
namespace {

// Whether the column's stored values are those of the type as they are, with no change of unit or sign.
bool StoresValuesOf(const parquet::ColumnDescriptor& column, const Type& type) {
  using Unit = parquet::LogicalType::TimeUnit;
  const parquet::LogicalType& logical = *column.logical_type();
  const parquet::Type::type physical = column.physical_type();
  if (type.id == TypeId::kDecimal || logical.is_decimal()) {
    return type.id == TypeId::kDecimal && logical.is_decimal() && column.type_scale() == type.scale;
  }
  if (IsTimestamp(type.id)) {
    return logical.is_timestamp() && static_cast<const parquet::TimestampLogicalType&>(logical).time_unit() ==
                                         (IsNanos(type.id) ? Unit::NANOS : Unit::MICROS);
  }
  if (IsInteger(type.id)) {
    return (physical == parquet::Type::INT32 || physical == parquet::Type::INT64) &&
           column.sort_order() == parquet::SortOrder::SIGNED;
  }
  if (IsFloating(type.id)) return physical == parquet::Type::FLOAT || physical == parquet::Type::DOUBLE;
  switch (type.id) {
    case TypeId::kBoolean: return physical == parquet::Type::BOOLEAN;
    case TypeId::kDate: return physical == parquet::Type::INT32;
    case TypeId::kTime:
      return logical.is_time() &&
             static_cast<const parquet::TimeLogicalType&>(logical).time_unit() == Unit::MICROS;
    case TypeId::kString:
    case TypeId::kBinary: return physical == parquet::Type::BYTE_ARRAY;
    default: return IsBytes(type.id) && physical == parquet::Type::FIXED_LEN_BYTE_ARRAY;
  }
}

std::optional<Value> BoundOf(const std::string& plain, const parquet::ColumnDescriptor& column,
                             const Type& type) {
  const bool is_integer =
      column.physical_type() == parquet::Type::INT32 || column.physical_type() == parquet::Type::INT64;
  if (type.id != TypeId::kDecimal || !is_integer) return ValueFromBytes(plain, type);
  return DecimalFromBytes(std::string(plain.rbegin(), plain.rend()));
}

struct ChunkFacts {
  ColumnRange range;
  std::optional<int64_t> nulls;
};

ChunkFacts FactsOf(const parquet::RowGroupMetaData& row_group, int leaf, const Type& type) {
  ChunkFacts facts;
  const auto chunk = row_group.ColumnChunk(leaf);
  const std::shared_ptr<parquet::Statistics> statistics =
      chunk->is_stats_set() ? chunk->statistics() : nullptr;
  if (!statistics) return facts;
  if (statistics->HasNullCount()) facts.nulls = statistics->null_count();
  if (statistics->HasMinMax())
    facts.range = RangeBetween(statistics->EncodeMin(), statistics->EncodeMax(),
                               *row_group.schema()->Column(leaf), type);
  facts.range.may_have_null = facts.nulls != 0;
  facts.range.may_have_nan = facts.range.may_have_value = facts.nulls != chunk->num_values();
  return facts;
}

// Nothing for a value that cannot be looked up. Floats are left out: 0 and -0 are equal but hash apart.
std::optional<uint64_t> BloomHash(const parquet::BloomFilter& bloom, const parquet::ColumnDescriptor& column,
                                  const Value& value) {
  std::optional<Int128> number;
  if (const auto* integer = std::get_if<int64_t>(&value)) number = *integer;
  if (const auto* unscaled = std::get_if<Int128>(&value)) number = *unscaled;
  if (number && column.physical_type() == parquet::Type::INT32)
    return bloom.Hash(static_cast<int32_t>(*number));
  if (number && column.physical_type() == parquet::Type::INT64)
    return bloom.Hash(static_cast<int64_t>(*number));
  if (number && column.physical_type() == parquet::Type::FIXED_LEN_BYTE_ARRAY) {
    return bloom.Hash(parquet::ByteArray(DecimalToBytes(*number, column.type_length())));
  }
  if (const auto* bytes = std::get_if<std::string>(&value)) return bloom.Hash(parquet::ByteArray(*bytes));
  return std::nullopt;
}

ColumnMetrics MetricsOfLeaf(const parquet::FileMetaData& footer, int leaf, const FieldPath& path) {
  const Type& type = path.field->type;
  int64_t size = 0;
  int64_t values = 0;
  std::optional<int64_t> nulls = 0;
  std::vector<Value> bounds;
  bool bounded = true;
  for (int index = 0; index < footer.num_row_groups(); ++index) {
    const auto row_group = footer.RowGroup(index);
    size += row_group->ColumnChunk(leaf)->total_compressed_size();
    values += row_group->ColumnChunk(leaf)->num_values();
    const auto [range, chunk_nulls] = FactsOf(*row_group, leaf, type);
    nulls = nulls && chunk_nulls ? std::optional(*nulls + *chunk_nulls) : std::nullopt;
    if (range.lower && range.upper && !IsNan(*range.lower) && !IsNan(*range.upper)) {
      bounds.insert(bounds.end(), {*range.lower, *range.upper});
    } else {
      bounded &= !range.may_have_value;
    }
  }
  // Inside a list or map, counts would be of elements and empty lists mixed, so Java leaves them out too.
  if (path.repeated) return {path.field->id, size};
  ColumnMetrics metrics{path.field->id, size, values, nulls};
  if (bounded && !bounds.empty()) {
    metrics.lower = ValueToBytes(std::ranges::min(bounds, IsBelowInBounds), type);
    metrics.upper = ValueToBytes(std::ranges::max(bounds, IsBelowInBounds), type);
  }
  return metrics;
}

}  // namespace

ColumnRange RangeBetween(const std::string& min, const std::string& max,
                         const parquet::ColumnDescriptor& column, const Type& type) {
  if (!StoresValuesOf(column, type)) return {};
  return {BoundOf(min, column, type), BoundOf(max, column, type)};
}

Match EvaluateRowGroup(const Filter& filter, const ParquetFile& file, int row_group) {
  const auto group = file.metadata().RowGroup(row_group);
  return EvaluateWith(filter, [&](const Filter& predicate) {
    const std::optional<int> leaf = file.LeafWithId(predicate.field_id);
    return leaf && !IsNested(predicate.type.id)
               ? Evaluate(predicate, FactsOf(*group, *leaf, predicate.type).range)
               : Match::kSome;
  });
}

Result<bool> BloomFiltersExclude(const Filter& filter, const ParquetFile& file, int row_group) {
  const parquet::SchemaDescriptor& schema = *file.metadata().schema();
  Status status;
  const Match match = EvaluateWith(filter, [&](const Filter& predicate) {
    const std::optional<int> leaf =
        predicate.op == Op::kIn ? file.LeafWithId(predicate.field_id) : std::nullopt;
    if (!leaf || !StoresValuesOf(*schema.Column(*leaf), predicate.type)) return Match::kSome;
    const auto bloom = file.ReadBloomFilter(row_group, *leaf);
    if (!bloom) status = Failure(bloom.error());
    if (!bloom || !*bloom) return Match::kSome;
    return Evaluate(predicate, {.may_contain = [&](const Value& value) {
                      const std::optional<uint64_t> hash = BloomHash(**bloom, *schema.Column(*leaf), value);
                      return !hash || (*bloom)->FindHash(*hash);
                    }});
  });
  TRY(status);
  return match == Match::kNone;
}

std::vector<ColumnMetrics> MetricsFromFooter(const parquet::FileMetaData& footer,
                                             std::span<const int> leaf_ids, std::span<const Field> fields) {
  std::vector<ColumnMetrics> metrics;
  for (int leaf = 0; leaf < footer.num_columns(); ++leaf) {
    const std::optional<FieldPath> path =
        leaf_ids[leaf] < 0 ? std::nullopt : FindField(fields, leaf_ids[leaf]);
    if (path && !IsNested(path->field->type.id)) metrics.push_back(MetricsOfLeaf(footer, leaf, *path));
  }
  std::ranges::sort(metrics, {}, &ColumnMetrics::field_id);
  return metrics;
}

}  // namespace bergy
