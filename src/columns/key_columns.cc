#include "columns/key_columns.h"

#include "base/text.h"

namespace bergy {
namespace {

constexpr size_t kMostListedKeys = 1000;
constexpr size_t kMostKeyRanges = 100;

}  // namespace

Result<KeyColumns> KeyColumns::Make(const std::vector<int>& ids, const Schema& schema) {
  KeyColumns key;
  key.ids_ = ids;
  for (const int id : ids) {
    const std::optional<FieldPath> path = FindField(schema.fields, id);
    if (!path) return Invalid("the key has column {}, which is not in the schema", id);
    if (!CanBeKey(*path))
      return Invalid("column {} cannot be a key: it must be primitive, and in no list or map", path->name);
    key.columns_.push_back(OnlyPathTo(schema.fields, *path));
  }
  key.keys_ = TRY(RowKeys::OfColumns(ids, {.fields = key.columns_}));
  return key;
}

std::string KeyColumns::Describe(const RowKeys::OfBatch& keys, int64_t row) const {
  const PartitionValues values = keys.Values(row);
  std::vector<std::string> parts;
  for (size_t i = 0; i < ids_.size(); ++i) {
    const Type type = FindField(columns_, ids_[i])->field->type;
    parts.push_back(ToString(
        IsNull(values[i]) ? Filter{Op::kIsNull, ids_[i], type} : Filter{Op::kIn, ids_[i], type, {values[i]}},
        {.fields = columns_}));
  }
  return Join(parts, ", ");
}

KeyBounds::KeyBounds(const Field& column, const PartitionSpec& spec) : id_(column.id), type_(column.type) {
  for (const PartitionField& field : spec.fields) {
    const bool keeps_order =
        field.transform.is_temporal() || field.transform.kind == Transform::Kind::kTruncate;
    if (field.source_id == id_ && keeps_order) partitioning_ = field.transform;
  }
}

void KeyBounds::Add(const Value& value) {
  has_null_ |= IsNull(value);
  if (IsNull(value)) return;
  if (values_.size() <= kMostListedKeys) values_.insert(value);
  auto& [lower, upper] =
      ranges_.try_emplace(ApplyTransform(partitioning_, value, type_), value, value).first->second;
  if (Compare(value, lower) < 0) lower = value;
  if (Compare(value, upper) > 0) upper = value;
  if (ranges_.size() <= kMostKeyRanges) return;
  // The least integers wrap around when truncated, so the first and last partitions need not hold the ends.
  Range all(value, value);
  for (const auto& [partition, range] : ranges_) {
    if (Compare(range.first, all.first) < 0) all.first = range.first;
    if (Compare(range.second, all.second) > 0) all.second = range.second;
  }
  ranges_ = {{Value(), std::move(all)}};
  partitioning_ = {Transform::Kind::kVoid};
}

Filter KeyBounds::ToFilter() const {
  std::vector<Filter> parts;
  if (has_null_) parts.push_back(Predicate(Op::kIsNull, {}));
  if (values_.size() > kMostListedKeys) {
    for (const auto& [partition, range] : ranges_)
      parts.push_back(Connect<Filter>(Op::kAnd, {Predicate(Op::kGreaterOrEqual, {range.first}),
                                                 Predicate(Op::kLessOrEqual, {range.second})}));
  } else if (!values_.empty()) {
    parts.push_back(Predicate(Op::kIn, {values_.begin(), values_.end()}));
  }
  return Connect(Op::kOr, std::move(parts));
}

Filter FilterOfAll(std::span<const KeyBounds> bounds) {
  std::vector<Filter> parts;
  for (const KeyBounds& column : bounds) parts.push_back(column.ToFilter());
  return Connect(Op::kAnd, std::move(parts));
}

}  // namespace bergy
