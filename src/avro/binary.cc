#include "avro/binary.h"

#include <cstring>

#include "base/limits.h"
#include "base/text.h"
#include "schema/convert.h"
#include "schema/variant.h"

namespace bergy {
namespace {

using AvroKind = AvroType::Kind;

// About what a column needs for one.
int64_t BytesOfNull(const Type& type) {
  int64_t bytes = std::max<int64_t>(type.length, sizeof(int64_t));
  if (type.id != TypeId::kStruct) return bytes;
  for (const Field& member : type.fields) bytes += BytesOfNull(member.type);
  return bytes;
}

Status PutPrimitive(std::string& out, const Value& value, const Field& field) {
  const Type& type = field.type;
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    PutLong(out, *integer);
  } else if (const auto* unscaled = std::get_if<Int128>(&value)) {
    const std::string bytes = DecimalToBytes(*unscaled, DecimalBytes(type.precision));
    // A partition value may not fit: truncating a negative decimal takes it away from zero.
    if (DecimalFromBytes(bytes) != *unscaled)
      return Invalid("field {} is a {} and cannot hold {}", field.name, ToString(type),
                     FormatValue(value, type));
    out += bytes;
  } else if (std::holds_alternative<std::string>(value) && type.id != TypeId::kUuid &&
             type.id != TypeId::kFixed) {
    PutBytes(out, std::get<std::string>(value));
  } else {
    out += ValueToBytes(value, type);
  }
  return {};
}

Status PutField(std::string& out, const Datum& datum, const Field& field) {
  const Type& type = field.type;
  if (type.id == TypeId::kUnknown) return {};
  if (!field.required) PutLong(out, datum.is_null() ? 0 : 1);
  if (datum.is_null()) return field.required ? Internal("Avro field {} needs a value", field.name) : Status();
  if (type.id == TypeId::kStruct) return PutRecord(out, datum, type.fields);
  if (type.id == TypeId::kVariant) return PutRecord(out, datum, VariantParts());
  if (!IsNested(type.id)) return PutPrimitive(out, datum.value, field);
  const size_t per_item = type.fields.size();
  if (!datum.children.empty()) PutLong(out, static_cast<int64_t>(datum.children.size() / per_item));
  for (size_t i = 0; i < datum.children.size(); ++i)
    TRY(PutField(out, datum.children[i], type.fields[i % per_item]));
  PutLong(out, 0);
  return {};
}

}  // namespace

Value AvroDecoder::ValueAs(const AvroType& type, const Type& wanted) {
  if (type.kind == AvroKind::kNull) return {};
  if (IsInteger(wanted.id) || IsDateOrTimestamp(wanted.id) || wanted.id == TypeId::kTime)
    return Integer(type);
  std::optional<Value> value;
  if (wanted.id == TypeId::kBoolean) {
    if (type.kind == AvroKind::kBoolean) value = ValueFromBytes(Fixed(1), wanted);
  } else if (IsFloating(wanted.id)) {
    if (type.kind == AvroKind::kFloat) value = ValueFromBytes(Fixed(4), wanted);
    if (type.kind == AvroKind::kDouble) value = ValueFromBytes(Fixed(8), wanted);
  } else if (wanted.id == TypeId::kUuid && type.kind == AvroKind::kString) {
    if (Result<Value> uuid = ParseValue(Bytes(), wanted)) value = *std::move(uuid);
  } else {
    value = ValueFromBytes(Text(type), wanted);
  }
  if (!value) Fail();
  return std::move(value).value_or(Value());
}

// A growing column is held twice while it moves.
AvroAllowance::AvroAllowance(int64_t limit) : memory_limit(limit), bytes_left(MostInflated(0, limit) / 2) {}

Datum AvroDecoder::ReadDatum(const AvroType& type, const Type& as, AvroAllowance& allowance) {
  // A struct takes no bytes of its own, and a growing vector has room for twice its items.
  const size_t fitting = std::min<size_t>(2 * remaining(), allowance.memory_limit / (2 * sizeof(Datum)));
  allowance.values_left = static_cast<int64_t>(std::max(kMaxAvroValues, fitting));
  Datum datum = ReadNested(type, as, allowance);
  if (allowance.is_spent()) Fail();
  return datum;
}

Datum AvroDecoder::ReadNested(const AvroType& type, const Type& as, AvroAllowance& allowance) {
  --allowance.values_left;
  if (allowance.is_spent()) Fail();
  const AvroType& stored = Branch(type);
  if (!ok_) return {};
  if (stored.kind == AvroKind::kNull) {
    allowance.bytes_left -= BytesOfNull(as);
    return {};
  }
  if (stored.kind == AvroKind::kEnum) {
    const auto index = static_cast<uint64_t>(Long());
    if (index >= stored.children.size()) Fail();
    if (!ok_) return {};
    allowance.bytes_left -= std::ssize(stored.children[index].name);
    return stored.children[index].name;
  }
  if (!IsNested(as.id)) {
    Value value = ValueAs(stored, as);
    auto* const integer = std::get_if<int64_t>(&value);
    if (integer != nullptr && __builtin_mul_overflow(*integer, stored.ticks_scale, integer)) Fail();
    if (as.id == TypeId::kString && ok_ && !IsValidUtf8(std::get<std::string>(value))) Fail();
    return value;
  }
  if (as.id == TypeId::kStruct) {
    Datum record = Datum::Nested();
    for (size_t i = 0; i < as.fields.size(); ++i)
      record.children.push_back(ReadNested(stored.children[i], as.fields[i].type, allowance));
    return record;
  }
  Datum items = Datum::Nested();
  const AvroType& item = stored.children[0];
  while (int64_t count = ItemCount()) {
    for (; count > 0 && ok_; --count) {
      const bool is_pair = as.id == TypeId::kMap && stored.kind == AvroKind::kArray;
      if (as.id == TypeId::kMap)
        items.children.push_back(ReadNested(is_pair ? item.children[0] : AvroType{AvroKind::kString},
                                            as.fields[0].type, allowance));
      if (as.id == TypeId::kMap && items.children.back().is_null()) Fail();
      items.children.push_back(
          ReadNested(is_pair ? item.children[1] : item, as.fields.back().type, allowance));
    }
  }
  return items;
}

void AvroDecoder::SkipLongs(int64_t count) {
  // Each number ends at a byte whose top bit is clear. The multiplication adds those bits up.
  constexpr uint64_t kLowBits = 0x0101010101010101;
  while (count >= 8 && remaining() >= 8) {
    uint64_t word = 0;
    std::memcpy(&word, at_, sizeof word);
    count -= static_cast<int64_t>((((~word >> 7U) & kLowBits) * kLowBits) >> 56U);
    at_ += 8;
  }
  for (; count > 0 && at_ != end_; ++at_) count -= static_cast<uint8_t>(*at_) < 0x80 ? 1 : 0;
  if (count > 0) Fail();
}

void AvroDecoder::SkipItems(const AvroType& item, int64_t count) {
  // Most of a manifest is maps from a field id to a count or a bound, so those have their own loops.
  const bool is_pair =
      item.kind == AvroKind::kRecord && item.children.size() == 2 && item.children[0].is_integer();
  if (is_pair && item.children[1].is_integer()) {
    SkipLongs(2 * count);
  } else if (is_pair && item.children[1].kind == AvroKind::kBytes) {
    AvroDecoder local = *this;  // Stays in registers.
    for (; count > 0; --count) {
      local.Long();
      local.Bytes();
    }
    *this = local;
  } else {
    // If one item takes no bytes, none does.
    for (size_t before = remaining() + 1; count > 0 && ok_ && remaining() < before; --count) {
      before = remaining();
      Skip(item);
    }
  }
}

void AvroDecoder::Skip(const AvroType& type) {
  switch (type.kind) {
    case AvroKind::kNull: break;
    case AvroKind::kBoolean: Fixed(1); break;
    case AvroKind::kFloat: Fixed(4); break;
    case AvroKind::kDouble: Fixed(8); break;
    case AvroKind::kFixed: Fixed(type.size); break;
    case AvroKind::kInt:
    case AvroKind::kLong:
    case AvroKind::kEnum: Long(); break;
    case AvroKind::kBytes:
    case AvroKind::kString: Bytes(); break;
    case AvroKind::kRecord:
      for (const AvroType& field : type.children) Skip(field);
      break;
    case AvroKind::kArray:
      while (const int64_t count = ItemCount()) SkipItems(type.children[0], count);
      break;
    case AvroKind::kMap:
      while (int64_t count = ItemCount()) {
        for (; count > 0 && ok_; --count) {
          Bytes();
          Skip(type.children[0]);
        }
      }
      break;
    case AvroKind::kUnion:
      if (const AvroType& branch = Branch(type); ok_) Skip(branch);
      break;
  }
}

void PutLong(std::string& out, int64_t number) {
  uint64_t bits = (static_cast<uint64_t>(number) << 1U) ^ (number < 0 ? ~uint64_t{0} : 0);
  for (; bits >= 0x80; bits >>= 7U) out += static_cast<char>(bits | 0x80U);
  out += static_cast<char>(bits);
}

void PutBytes(std::string& out, std::string_view bytes) {
  PutLong(out, std::ssize(bytes));
  out += bytes;
}

Status PutRecord(std::string& out, const Datum& record, std::span<const Field> fields) {
  if (record.children.size() != fields.size())
    return Internal("an Avro record has the wrong number of fields");
  for (size_t i = 0; i < fields.size(); ++i) TRY(PutField(out, record.children[i], fields[i]));
  return {};
}

}  // namespace bergy
