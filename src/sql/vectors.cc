#include "sql/vectors.h"

#include <arrow/util/bit_util.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include "columns/arrow_types.h"

namespace bergy {
namespace {

using duck::TypeCode;

constexpr auto kTypeCodes = std::to_array<std::pair<TypeId, TypeCode>>({
    {TypeId::kBoolean, TypeCode::kBoolean},
    {TypeId::kInt, TypeCode::kInteger},
    {TypeId::kLong, TypeCode::kBigInt},
    {TypeId::kFloat, TypeCode::kFloat},
    {TypeId::kDouble, TypeCode::kDouble},
    {TypeId::kDate, TypeCode::kDate},
    {TypeId::kTime, TypeCode::kTime},
    {TypeId::kTimestamp, TypeCode::kTimestamp},
    {TypeId::kTimestampTz, TypeCode::kTimestampTz},
    {TypeId::kTimestampNs, TypeCode::kTimestampNs},
    {TypeId::kTimestampTzNs, TypeCode::kTimestampNs},
    {TypeId::kString, TypeCode::kVarchar},
    {TypeId::kUuid, TypeCode::kUuid},
    {TypeId::kBinary, TypeCode::kBlob},
});

int DuckDecimalBytes(int precision) {
  if (precision > 18) return 16;
  if (precision > 9) return 8;
  return precision > 4 ? 4 : 2;
}

std::vector<duck::Owned<duck::LogicalType>> ChildrenOf(duck::LogicalType* type) {
  std::vector<duck::Owned<duck::LogicalType>> children;
  const TypeCode code = duck::duckdb_get_type_id(type);
  if (code == TypeCode::kList) children.emplace_back(duck::duckdb_list_type_child_type(type));
  if (code == TypeCode::kArray) children.emplace_back(duck::duckdb_array_type_child_type(type));
  if (code == TypeCode::kMap) {
    children.emplace_back(duck::duckdb_map_type_key_type(type));
    children.emplace_back(duck::duckdb_map_type_value_type(type));
  }
  for (size_t i = 0; code == TypeCode::kStruct && i < duck::duckdb_struct_type_child_count(type); ++i) {
    children.emplace_back(duck::duckdb_struct_type_child_type(type, i));
  }
  return children;
}

bool IsJson(duck::LogicalType* type) {
  const std::unique_ptr<char, void (*)(void*)> alias(duck::duckdb_logical_type_get_alias(type),
                                                     duck::duckdb_free);
  return alias && std::string_view(alias.get()) == "JSON";
}

DuckString DuckStringOf(std::string_view text) {
  DuckString string{static_cast<uint32_t>(text.size()), {}};
  if (text.size() <= string.content.size()) {
    std::ranges::copy(text, string.content.begin());
  } else {
    const char* address = text.data();
    std::memcpy(string.content.data(), address, 4);
    std::memcpy(&string.content[4], static_cast<const void*>(&address), sizeof address);
  }
  return string;
}

template <typename Strings>
void FillStrings(DuckString* out, const arrow::Array& array, int64_t first, int64_t count) {
  for (int64_t i = 0; i < count; ++i)
    out[i] = DuckStringOf(static_cast<const Strings&>(array).GetView(first + i));
}

// Little-endian integers of one width into another.
void CopyIntegers(void* out, size_t out_width, const uint8_t* in, size_t in_width, size_t count) {
  auto* target = static_cast<uint8_t*>(out);
  if (out_width == in_width) {
    std::memcpy(target, in, count * in_width);
    return;
  }
  // Most decimals that are plain, and not compact.
  if (out_width < in_width && out_width == sizeof(int64_t)) {
    for (size_t i = 0; i < count; ++i)
      std::memcpy(target + (i * sizeof(int64_t)), in + (i * in_width), sizeof(int64_t));
    return;
  }
  for (size_t i = 0; i < count; ++i, in += in_width, target += out_width) {
    Int128 number = in[in_width - 1] < 0x80 ? 0 : -1;
    std::memcpy(&number, in, in_width);
    std::memcpy(target, &number, out_width);
  }
}

void MarkNulls(duck::Vector* vector, const arrow::Array& array, int64_t first, int64_t count) {
  if (array.null_count() == 0) return;
  duck::duckdb_vector_ensure_validity_writable(vector);
  uint64_t* validity = duck::duckdb_vector_get_validity(vector);
  auto* const bits = reinterpret_cast<uint8_t*>(validity);
  if (array.null_bitmap_data() == nullptr) return arrow::bit_util::SetBitsTo(bits, 0, count, false);
  arrow::internal::CopyBitmap(array.null_bitmap_data(), array.offset() + first, count, bits, 0);
}

template <typename Cell>
Cell CellIn(duck::Vector* vector, uint64_t row) {
  Cell cell{};
  std::memcpy(&cell, static_cast<const char*>(duck::duckdb_vector_get_data(vector)) + (row * sizeof cell),
              sizeof cell);
  return cell;
}

}  // namespace

duck::Owned<duck::LogicalType> LogicalTypeOf(const Type& type) {
  std::vector<duck::Owned<duck::LogicalType>> owned;
  std::vector<duck::LogicalType*> children;
  std::vector<const char*> names;
  for (const Field& field : type.fields) {
    children.push_back(owned.emplace_back(LogicalTypeOf(field.type)).get());
    names.push_back(field.name.c_str());
  }
  switch (type.id) {
    case TypeId::kDecimal:
      return Own(duck::duckdb_create_decimal_type(std::max(type.precision, type.scale), type.scale));
    case TypeId::kStruct:
      // DuckDB has no empty struct. It would drop the column, and those after it would take its place.
      if (children.empty()) return LogicalTypeOf({TypeId::kBoolean});
      return Own(duck::duckdb_create_struct_type(children.data(), names.data(), children.size()));
    case TypeId::kUnknown: return LogicalTypeOf({TypeId::kInt});
    case TypeId::kVariant: {
      auto json = LogicalTypeOf({TypeId::kString});
      duck::duckdb_logical_type_set_alias(json.get(), "JSON");
      return json;
    }
    case TypeId::kList: return Own(duck::duckdb_create_list_type(children[0]));
    case TypeId::kMap: return Own(duck::duckdb_create_map_type(children[0], children[1]));
    default: break;
  }
  const auto* const known = std::ranges::find(kTypeCodes, type.id, &std::pair<TypeId, TypeCode>::first);
  return Own(duck::duckdb_create_logical_type(known == kTypeCodes.end() ? TypeCode::kBlob : known->second));
}

Type FlatTypeOf(duck::LogicalType* type) {
  const TypeCode code = duck::duckdb_get_type_id(type);
  if (code == TypeCode::kDecimal)
    return DecimalType(duck::duckdb_decimal_width(type), duck::duckdb_decimal_scale(type));
  const auto* const known = std::ranges::find(kTypeCodes, code, &std::pair<TypeId, TypeCode>::second);
  return {known == kTypeCodes.end() ? TypeId::kUnknown : known->first};
}

std::string_view UnexportableTypeIn(duck::LogicalType* type) {
  switch (duck::duckdb_get_type_id(type)) {
    case TypeCode::kInvalid: return "VARIANT or GEOMETRY";
    case TypeCode::kUnion: return "UNION";
    case TypeCode::kBit: return "BIT";
    case TypeCode::kTimeTz: return "TIMETZ";
    case TypeCode::kUnsignedHugeInt: return "UHUGEINT";
    case TypeCode::kBigNumber: return "BIGNUM";
    default: break;
  }
  for (const auto& child : ChildrenOf(type)) {
    if (const std::string_view name = UnexportableTypeIn(child.get()); !name.empty()) return name;
  }
  return {};
}

std::shared_ptr<arrow::Field> WithJsonMarked(const std::shared_ptr<arrow::Field>& field,
                                             duck::LogicalType* logical) {
  if (IsJson(logical)) return MarkedAs(*field, kJsonExtension);
  const arrow::DataType& type = *field->type();
  const auto children = ChildrenOf(logical);
  arrow::FieldVector marked = type.id() == arrow::Type::MAP ? type.field(0)->type()->fields() : type.fields();
  for (size_t i = 0; i < children.size(); ++i) marked.at(i) = WithJsonMarked(marked.at(i), children[i].get());
  if (type.id() == arrow::Type::MAP)
    return field->WithType(std::make_shared<arrow::MapType>(marked[0], marked[1]));
  if (type.id() == arrow::Type::LIST) return field->WithType(arrow::list(marked[0]));
  return type.id() == arrow::Type::STRUCT ? field->WithType(arrow::struct_(marked)) : field;
}

void RestoreStringTypes(Type& type, duck::LogicalType* logical) {
  if (IsJson(logical)) type = {TypeId::kVariant};
  if (duck::duckdb_get_type_id(logical) == TypeCode::kUuid) type = {TypeId::kUuid};
  const auto children = ChildrenOf(logical);
  for (size_t i = 0; i < children.size(); ++i) RestoreStringTypes(type.fields.at(i).type, children[i].get());
}

VectorFiller::VectorFiller(Type type) : type_(std::move(type)) {
  if (type_.id == TypeId::kMap) {
    children_.emplace_back(StructType(type_.fields));
    return;
  }
  for (const Field& field : type_.fields) children_.emplace_back(field.type);
}

void VectorFiller::Fill(duck::Vector* vector, const arrow::Array& array, int64_t first, int64_t count) {
  if (count == 0) return;
  MarkNulls(vector, array, first, count);
  if (type_.id == TypeId::kStruct) {
    // DuckDB needs the members of a null struct to be null.
    const std::shared_ptr<arrow::Array> part = array.Slice(first, count);
    for (int i = 0; i < std::ssize(children_); ++i) {
      const auto member = static_cast<const arrow::StructArray&>(*part).GetFlattenedField(i);
      if (!member.ok()) throw std::bad_alloc();
      children_[i].Fill(duck::duckdb_struct_vector_get_child(vector, i), **member, 0, count);
    }
  } else if (IsNested(type_.id)) {
    FillList(vector, static_cast<const arrow::ListArray&>(array), first, count);
  } else {
    FillValues(vector, array, first, count);
  }
}

void VectorFiller::FillList(duck::Vector* vector, const arrow::ListArray& list, int64_t first,
                            int64_t count) {
  struct Entry {
    uint64_t offset;
    uint64_t length;
  };
  auto* entries = static_cast<Entry*>(duck::duckdb_vector_get_data(vector));
  const int64_t start = list.value_offset(first);
  const int64_t elements = list.value_offset(first + count) - start;
  for (int64_t i = 0; i < count; ++i) {
    entries[i] = {static_cast<uint64_t>(list.value_offset(first + i) - start),
                  static_cast<uint64_t>(list.value_length(first + i))};
  }
  if (duck::duckdb_list_vector_reserve(vector, elements) != 0) throw std::bad_alloc();
  duck::duckdb_list_vector_set_size(vector, elements);
  children_[0].Fill(duck::duckdb_list_vector_get_child(vector), *list.values(), start, elements);
}

void VectorFiller::FillValues(duck::Vector* vector, const arrow::Array& array, int64_t first, int64_t count) {
  void* const out = duck::duckdb_vector_get_data(vector);
  if (array.type_id() == arrow::Type::DICTIONARY) {
    FillFromDictionary(static_cast<DuckString*>(out), array, first, count);
  } else if (arrow::is_binary_like(array.type_id())) {
    FillStrings<arrow::BinaryArray>(static_cast<DuckString*>(out), array, first, count);
  } else if (type_.id == TypeId::kFixed) {
    FillStrings<arrow::FixedSizeBinaryArray>(static_cast<DuckString*>(out), array, first, count);
  } else if (type_.id == TypeId::kBoolean) {
    for (int64_t i = 0; i < count; ++i)
      static_cast<bool*>(out)[i] = static_cast<const arrow::BooleanArray&>(array).Value(first + i);
  } else if (type_.id == TypeId::kUuid) {
    for (int64_t i = 0; i < count; ++i) {
      const Uint128 number =
          DecimalFromBytes(static_cast<const arrow::FixedSizeBinaryArray&>(array).GetView(first + i)) ^
          kUuidSignBit;
      std::memcpy(static_cast<char*>(out) + (i * sizeof number), &number, sizeof number);
    }
  } else if (type_.id != TypeId::kUnknown) {
    const int width = array.type()->byte_width();
    const int out_width =
        type_.id == TypeId::kDecimal ? DuckDecimalBytes(std::max(type_.precision, type_.scale)) : width;
    CopyIntegers(out, out_width, array.data()->GetValues<uint8_t>(1, (array.offset() + first) * width), width,
                 count);
  }
}

void VectorFiller::FillFromDictionary(DuckString* out, const arrow::Array& array, int64_t first,
                                      int64_t count) {
  if (dictionary_ != array.data()->dictionary) {
    dictionary_ = array.data()->dictionary;
    // Nulls have index 0, even if the dictionary is empty.
    dictionary_strings_.assign(std::max<int64_t>(dictionary_->length, 1), {});
    FillStrings<arrow::BinaryArray>(dictionary_strings_.data(), *arrow::MakeArray(dictionary_), 0,
                                    dictionary_->length);
  }
  const int32_t* indices = array.data()->GetValues<int32_t>(1) + first;
  const DuckString* strings = dictionary_strings_.data();
  for (int64_t i = 0; i < count; ++i) out[i] = strings[indices[i]];
}

Value ValueIn(duck::Vector* vector, const Type& type, uint64_t row) {
  const uint64_t* validity = duck::duckdb_vector_get_validity(vector);
  if (validity != nullptr && ((validity[row / 64] >> (row % 64)) & 1U) == 0) return {};
  switch (type.id) {
    case TypeId::kBoolean: return CellIn<bool>(vector, row);
    case TypeId::kInt:
    case TypeId::kDate: return int64_t{CellIn<int32_t>(vector, row)};
    case TypeId::kFloat: return double{CellIn<float>(vector, row)};
    case TypeId::kDouble: return CellIn<double>(vector, row);
    case TypeId::kUuid:
      return DecimalToBytes(static_cast<Int128>(CellIn<Uint128>(vector, row) ^ kUuidSignBit), 16);
    case TypeId::kDecimal: {
      const size_t width = DuckDecimalBytes(type.precision);
      Int128 unscaled = 0;
      CopyIntegers(&unscaled, sizeof unscaled,
                   static_cast<const uint8_t*>(duck::duckdb_vector_get_data(vector)) + (row * width), width,
                   1);
      return unscaled;
    }
    case TypeId::kString:
    case TypeId::kBinary: {
      const auto string = CellIn<DuckString>(vector, row);
      const char* address = string.content.data();
      if (string.length > string.content.size())
        std::memcpy(static_cast<void*>(&address), &string.content[4], sizeof address);
      return std::string(address, string.length);
    }
    default: return CellIn<int64_t>(vector, row);
  }
}

}  // namespace bergy
