#include "columns/row_keys.h"

#include <bit>
#include <cmath>

#include "columns/cells.h"

namespace bergy {
namespace {

constexpr uint64_t kSignBit = uint64_t{1} << 63U;

void AppendBigEndian(uint64_t bits, std::string& key) {
  bits = std::byteswap(bits);
  key.append(reinterpret_cast<const char*>(&bits), sizeof bits);
}

// No encoding is a prefix of another, so keys can be joined, and inverted to sort the other way.
void AppendAscending(const Value& value, std::string& key) {
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    AppendBigEndian(static_cast<uint64_t>(*integer) ^ kSignBit, key);
  } else if (const auto* real = std::get_if<double>(&value)) {
    const auto bits =
        std::bit_cast<uint64_t>(std::isnan(*real) ? std::numeric_limits<double>::quiet_NaN() : *real);
    AppendBigEndian((bits & kSignBit) != 0 ? ~bits : bits | kSignBit, key);
  } else if (const auto* unscaled = std::get_if<Int128>(&value)) {
    AppendBigEndian(static_cast<uint64_t>(static_cast<Uint128>(*unscaled) >> 64U) ^ kSignBit, key);
    AppendBigEndian(static_cast<uint64_t>(*unscaled), key);
  } else if (const auto* bytes = std::get_if<std::string>(&value)) {
    for (const char byte : *bytes) {
      key += byte;
      if (byte == '\0') key += '\xFF';
    }
    key.append(2, '\0');
  } else {
    key += std::get<bool>(value) ? '\1' : '\0';
  }
}

}  // namespace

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

Result<RowKeys::OfBatch> RowKeys::Over(const arrow::RecordBatch& batch) const {
  OfBatch over;
  over.keys_ = this;
  for (const Part& part : parts_)
    over.columns_.push_back(part.positions.empty() ? nullptr : TRY(ColumnAt(batch, part.positions)));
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
    const Value value = Transformed(part, row);
    key += IsNull(value) == field.nulls_first ? '\0' : '\1';
    if (IsNull(value)) continue;
    const size_t start = key.size();
    AppendAscending(value, key);
    for (size_t i = start; field.descending && i < key.size(); ++i) key[i] = static_cast<char>(~key[i]);
  }
}

PartitionValues RowKeys::OfBatch::Values(int64_t row) const {
  PartitionValues values;
  for (size_t part = 0; part < columns_.size(); ++part) values.push_back(Transformed(part, row));
  return values;
}

std::string PartitionKey(int spec_id, const PartitionValues& values) {
  std::string key;
  AppendBigEndian(spec_id, key);
  for (const Value& value : values) {
    key += IsNull(value) ? '\0' : '\1';
    if (!IsNull(value)) AppendAscending(value, key);
  }
  return key;
}

}  // namespace bergy
