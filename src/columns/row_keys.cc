#include "columns/row_keys.h"

#include <bit>
#include <cmath>

#include "columns/cells.h"

namespace bergy {

Result<RowKeys> RowKeys::Make(std::span<const SortField> fields, const Schema& schema) {
  RowKeys keys;
  for (const SortField& field : fields) {
    Part& part = keys.parts_.emplace_back(field);
    if (field.transform.kind == Transform::Kind::kVoid) continue;
    const std::optional<FieldPath> source = FindField(schema.fields, field.source_id);
    if (!source)
      return Invalid("the table is partitioned or sorted by column {}, which it no longer has",
                     field.source_id);
    if (source->repeated || !AppliesTo(field.transform, source->field->type)) {
      return Unsupported("cannot write with the transform {} of column {}", ToString(field.transform),
                         source->name);
    }
    part.type = source->field->type;
    part.positions = source->positions;
  }
  return keys;
}

Result<RowKeys> RowKeys::OfColumns(std::span<const int> ids, const Schema& schema) {
  std::vector<SortField> terms;
  for (const int id : ids) terms.push_back({id});
  return Make(terms, schema);
}

Result<RowKeys> RowKeys::OfPartitions(const PartitionSpec& spec, const Schema& schema) {
  std::vector<SortField> terms;
  for (const PartitionField& field : spec.fields) terms.push_back({field.source_id, field.transform});
  return Make(terms, schema);
}

Result<RowKeys::OfBatch> RowKeys::Over(const arrow::RecordBatch& batch) const {
  OfBatch over;
  over.keys_ = this;
  over.rows_ = batch.num_rows();
  for (const Part& part : parts_) {
    const ArrayPtr& column =
        over.columns_.emplace_back(part.positions.empty() ? nullptr : TRY(ColumnAt(batch, part.positions)));
    const bool is_plain = (part.type.id == TypeId::kLong || IsTimestamp(part.type.id)) &&
                          part.field.transform.kind == Transform::Kind::kIdentity && !part.field.descending &&
                          column->null_count() == 0;
    over.plain_numbers_.push_back(is_plain ? column->data()->GetValues<int64_t>(1) : nullptr);
  }
  return over;
}

Value RowKeys::OfBatch::Transformed(size_t part, int64_t row) const {
  if (!columns_[part]) return {};
  const Part& how = keys_->parts_[part];
  Value value = ValueAt(*columns_[part], row);
  if (how.field.transform.kind == Transform::Kind::kIdentity) return value;
  return ApplyTransform(how.field.transform, value, how.type);
}

void RowKeys::OfBatch::Append(int64_t row, std::string& key) const {
  for (size_t part = 0; part < columns_.size(); ++part) {
    const SortField& field = keys_->parts_[part].field;
    // Most keys are one of these.
    if (const int64_t* numbers = plain_numbers_[part]) {
      key += field.nulls_first ? '\1' : '\0';
      AppendSortKey(numbers[row], key);
      continue;
    }
    Value value = Transformed(part, row);
    if (keys_->are_zeros_equal_ && value == Value(0.0)) value = 0.0;
    key += IsNull(value) == field.nulls_first ? '\0' : '\1';
    if (IsNull(value)) continue;
    const size_t start = key.size();
    AppendSortKey(value, key);
    for (size_t i = start; field.descending && i < key.size(); ++i) key[i] = static_cast<char>(~key[i]);
  }
}

const int32_t* RowKeys::OfBatch::OnlyInts() const {
  if (columns_.size() != 1 || !columns_[0] || columns_[0]->null_count() > 0) return nullptr;
  const TypeId type = keys_->parts_[0].type.id;
  return type == TypeId::kInt || type == TypeId::kDate ? columns_[0]->data()->GetValues<int32_t>(1) : nullptr;
}

PartitionValues RowKeys::OfBatch::Values(int64_t row) const {
  PartitionValues values;
  for (size_t part = 0; part < columns_.size(); ++part) values.push_back(Transformed(part, row));
  return values;
}

}  // namespace bergy
