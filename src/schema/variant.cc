#include "schema/variant.h"
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <map>
#include "base/limits.h"
#include "base/text.h"
#include "schema/convert.h"

namespace bergy {
namespace {

// The low two bits of a value's first byte.
constexpr unsigned kShortStringBits = 1;
constexpr unsigned kObjectBits = 2;
constexpr unsigned kArrayBits = 3;

constexpr int kSized = -1;  // Four bytes of length, then so many more.

struct PrimitiveForm {
  TypeId type;
  int bytes;  // A decimal's are its scale and then its digits.
};

// By the number in a primitive's first byte. 1 is true and 2 is false.
constexpr auto kPrimitiveForms = std::to_array<PrimitiveForm>(
    {{TypeId::kUnknown, 0},       {TypeId::kBoolean, 0},     {TypeId::kBoolean, 0},
     {TypeId::kLong, 1},          {TypeId::kLong, 2},        {TypeId::kLong, 4},
     {TypeId::kLong, 8},          {TypeId::kDouble, 8},      {TypeId::kDecimal, 5},
     {TypeId::kDecimal, 9},       {TypeId::kDecimal, 17},    {TypeId::kDate, 4},
     {TypeId::kTimestampTz, 8},   {TypeId::kTimestamp, 8},   {TypeId::kFloat, 4},
     {TypeId::kBinary, kSized},   {TypeId::kString, kSized}, {TypeId::kTime, 8},
     {TypeId::kTimestampTzNs, 8}, {TypeId::kTimestampNs, 8}, {TypeId::kUuid, 16}});

Failure DamagedVariant() { return Corrupt("a variant is damaged"); }

Result<std::string_view> TakeBytes(std::string_view& bytes, size_t count) {
  if (count > bytes.size()) return DamagedVariant();
  return std::exchange(bytes, bytes.substr(count)).substr(0, count);
}

size_t UnsignedAt(std::string_view table, size_t index, size_t width) {
  size_t number = 0;
  std::memcpy(&number, &table[index * width], width);
  return number;
}

Result<size_t> TakeUnsigned(std::string_view& bytes, size_t width) {
  return UnsignedAt(TRY(TakeBytes(bytes, width)), 0, width);
}

void PutLittleEndian(std::string& out, Int128 number, size_t width) {
  out.append(reinterpret_cast<const char*>(&number), width);
}

class VariantDecoder {
 public:
  static Result<Variant> Decode(std::string_view metadata, std::string_view value) {
    const size_t header = TRY(TakeUnsigned(metadata, 1));
    if ((header & 0x0FU) != 1)
      return Unsupported("version {} of the variant encoding is not supported", header & 0x0FU);
    VariantDecoder decoder;
    decoder.width_ = (header >> 6U) + 1;
    decoder.key_count_ = TRY(TakeUnsigned(metadata, decoder.width_));
    decoder.key_offsets_ = TRY(TakeBytes(metadata, (decoder.key_count_ + 1) * decoder.width_));
    decoder.key_bytes_ = metadata;
    decoder.bytes_left_ = value.size();
    return decoder.Read(value, 0);
  }

 private:
  Result<Variant> Read(std::string_view bytes, int depth) {
    const std::string_view start = bytes;
    const size_t header = TRY(TakeUnsigned(bytes, 1));
    const size_t detail = header >> 2U;
    if ((header & 3U) >= kObjectBits) return ReadNested(bytes, (header & 3U) == kObjectBits, detail, depth);
    const bool is_short = (header & 3U) == kShortStringBits;
    if (!is_short && detail >= kPrimitiveForms.size())
      return Unsupported("a variant has the unknown type {}", detail);
    const PrimitiveForm form =
        is_short ? PrimitiveForm{TypeId::kString, static_cast<int>(detail)} : kPrimitiveForms[detail];
    const std::string_view content =
        TRY(TakeBytes(bytes, form.bytes == kSized ? TRY(TakeUnsigned(bytes, 4)) : form.bytes));
    if (form.type == TypeId::kString && !IsValidUtf8(content)) return DamagedVariant();
    if (form.type == TypeId::kDecimal && static_cast<uint8_t>(content[0]) > kMaxDecimalPrecision)
      return DamagedVariant();
    TRY(Spend(start.size() - bytes.size()));
    return Variant{.primitive = std::string(start.substr(0, start.size() - bytes.size()))};
  }

  Result<Variant> ReadNested(std::string_view bytes, bool is_object, size_t detail, int depth) {
    if (depth > kMaxJsonDepth) return Unsupported("a variant nests deeper than {} levels", kMaxJsonDepth);
    const size_t offset_width = (detail & 3U) + 1;
    const size_t id_width = is_object ? ((detail >> 2U) & 3U) + 1 : 0;
    const size_t count = TRY(TakeUnsigned(bytes, (detail & (is_object ? 16U : 4U)) != 0 ? 4 : 1));
    const std::string_view ids = TRY(TakeBytes(bytes, count * id_width));
    const std::string_view offsets = TRY(TakeBytes(bytes, (count + 1) * offset_width));
    TRY(Spend(1));
    Variant nested{is_object ? Variant::Kind::kObject : Variant::Kind::kArray};
    for (size_t i = 0; i < count; ++i) {
      if (is_object) nested.keys.emplace_back(TRY(Key(UnsignedAt(ids, i, id_width))));
      nested.items.push_back(
          TRY(Read(bytes.substr(std::min(UnsignedAt(offsets, i, offset_width), bytes.size())), depth + 1)));
    }
    return nested;
  }

  Result<std::string_view> Key(size_t id) const {
    if (id >= key_count_) return DamagedVariant();
    const size_t start = UnsignedAt(key_offsets_, id, width_);
    const size_t end = UnsignedAt(key_offsets_, id + 1, width_);
    if (start > end || end > key_bytes_.size() || !IsValidUtf8(key_bytes_.substr(start, end - start)))
      return DamagedVariant();
    return key_bytes_.substr(start, end - start);
  }

  // Offsets that overlap could make a few bytes stand for billions of values.
  Status Spend(size_t bytes) {
    if (bytes > bytes_left_) return DamagedVariant();
    bytes_left_ -= bytes;
    return {};
  }

  size_t width_ = 0;
  size_t key_count_ = 0;
  std::string_view key_offsets_;
  std::string_view key_bytes_;
  size_t bytes_left_ = 0;
};

using KeyIds = std::map<std::string_view, size_t>;

void CollectKeys(const Variant& variant, KeyIds& ids) {
  for (const std::string& key : variant.keys) ids[key];
  for (const Variant& item : variant.items) CollectKeys(item, ids);
}

size_t WidthFor(size_t number) { return std::max((std::bit_width(number) + 7) / 8, 1); }

Result<std::string> EncodeValue(const Variant& variant, const KeyIds& ids) {
  if (variant.kind == Variant::Kind::kPrimitive) return variant.primitive;
  const bool is_object = variant.kind == Variant::Kind::kObject;
  std::map<size_t, const Variant*> items;  // An object's go in the order of their keys.
  for (size_t i = 0; i < variant.items.size(); ++i) {
    if (!items.emplace(is_object ? ids.at(variant.keys[i]) : i, &variant.items[i]).second)
      return Invalid("key {} is in an object twice", Excerpt(variant.keys[i]));
  }
  std::string values;
  std::vector<size_t> offsets = {0};
  for (const auto& [id, item] : items) offsets.push_back((values += TRY(EncodeValue(*item, ids))).size());
  const size_t offset_width = WidthFor(values.size());
  const size_t id_width = is_object ? WidthFor(ids.size()) : 0;
  const size_t large = items.size() > 0xFF ? 1 : 0;
  const size_t detail =
      (offset_width - 1) | (is_object ? ((id_width - 1) << 2U) | (large << 4U) : large << 2U);
  std::string out(1, static_cast<char>((detail << 2U) | (is_object ? kObjectBits : kArrayBits)));
  PutLittleEndian(out, items.size(), large != 0 ? 4 : 1);
  for (const auto& [id, item] : items) PutLittleEndian(out, id, id_width);
  for (const size_t offset : offsets) PutLittleEndian(out, offset, offset_width);
  return out + values;
}

// The first form of the type that has so many bytes.
Variant PrimitiveVariant(TypeId type, std::string_view content) {
  const auto* const form = std::ranges::find_if(kPrimitiveForms, [&](const PrimitiveForm& each) {
    return each.type == type && (each.bytes == kSized || each.bytes == std::ssize(content));
  });
  std::string out(1, static_cast<char>((form - kPrimitiveForms.begin()) * 4));
  if (form->bytes == kSized) PutLittleEndian(out, content.size(), 4);
  return {.primitive = out.append(content)};
}

Result<Variant> NumberVariant(const std::string& text) {
  if (const auto integer = ParseNumber<int64_t>(text)) return VariantOf(*integer, {TypeId::kLong});
  // As in Spark, a number without an exponent is a decimal, and keeps its zeros.
  const auto scale = static_cast<int>(text.contains('.') ? text.size() - text.find('.') - 1 : 0);
  if (text.find_first_of("eE") == std::string::npos && scale <= kMaxDecimalPrecision) {
    const Type decimal = DecimalType(kMaxDecimalPrecision, scale);
    if (const Result<Value> exact = ParseValue(text, decimal)) return VariantOf(*exact, decimal);
  }
  return VariantOf(TRY(ParseValue(text, {TypeId::kDouble})), {TypeId::kDouble});
}

Json PrimitiveToJson(std::string_view encoded) {
  const auto header = static_cast<uint8_t>(encoded[0]);
  if ((header & 3U) == kShortStringBits) return Json::String(encoded.substr(1));
  const PrimitiveForm form = kPrimitiveForms[header >> 2U];
  const std::string_view content = encoded.substr(form.bytes == kSized ? 5 : 1);
  const auto signed_number = [](std::string_view bytes) {
    return DecimalFromBytes(std::string(bytes.rbegin(), bytes.rend()));
  };
  switch (form.type) {
    case TypeId::kUnknown: return {};
    case TypeId::kBoolean: return Json::Boolean(header >> 2U == 1);
    case TypeId::kLong: return Json::Number(static_cast<int64_t>(signed_number(content)));
    case TypeId::kDecimal:
      return {Json::Kind::kNumber, FormatDecimal(signed_number(content.substr(1)), content[0])};
    default: break;
  }
  const Value value = ValueFromBytes(content, {form.type}).value_or(Value());
  const bool is_number = IsFloating(form.type) && std::isfinite(std::get<double>(value));
  return {is_number ? Json::Kind::kNumber : Json::Kind::kString, FormatValue(value, {form.type})};
}

}  // namespace

const std::vector<Field>& VariantParts() {
  static const std::vector<Field> kParts = {{-1, "metadata", {TypeId::kBinary}, true},
                                            {-1, "value", {TypeId::kBinary}, true}};
  return kParts;
}

Result<Variant> DecodeVariant(std::string_view metadata, std::string_view value) {
  return VariantDecoder::Decode(metadata, value);
}

Result<Variant> DecodeVariant(const Datum& parts) {
  const auto* metadata = std::get_if<std::string>(&parts.children[0].value);
  const auto* value = std::get_if<std::string>(&parts.children[1].value);
  return metadata != nullptr && value != nullptr ? DecodeVariant(*metadata, *value) : DamagedVariant();
}

Result<Datum> EncodeVariant(const Variant& variant) {
  KeyIds ids;
  CollectKeys(variant, ids);
  std::string keys;
  std::vector<size_t> offsets = {0};
  for (auto& [key, id] : ids) {
    id = offsets.size() - 1;
    offsets.push_back((keys += key).size());
  }
  constexpr unsigned kVersionOneSorted = 0x11;
  const size_t width = WidthFor(std::max(keys.size(), ids.size()));
  std::string metadata(1, static_cast<char>(((width - 1) << 6U) | kVersionOneSorted));
  PutLittleEndian(metadata, ids.size(), width);
  for (const size_t offset : offsets) PutLittleEndian(metadata, offset, width);
  return Datum::Nested({metadata + keys, TRY(EncodeValue(variant, ids))});
}

Variant VariantOf(const Value& value, const Type& type) {
  if (IsNull(value)) return {};
  if (const auto* flag = std::get_if<bool>(&value)) return {.primitive = *flag ? "\x04" : "\x08"};
  std::string content;
  if (IsInteger(type.id)) {
    const int64_t number = std::get<int64_t>(value);
    PutLittleEndian(content, number, std::bit_ceil(DecimalToBytes(number).size()));
    return PrimitiveVariant(TypeId::kLong, content);
  }
  if (const auto* unscaled = std::get_if<Int128>(&value)) {
    const auto fits = [&](int digits) {
      return type.scale <= digits && *unscaled < PowerOfTen(digits) && *unscaled > -PowerOfTen(digits);
    };
    content += static_cast<char>(type.scale);
    PutLittleEndian(content, *unscaled, 16U >> ((fits(18) ? 1U : 0U) + (fits(9) ? 1U : 0U)));
    return PrimitiveVariant(type.id, content);
  }
  content = ValueToBytes(value, type);
  constexpr size_t kLongestShortString = 63;
  if (type.id == TypeId::kString && content.size() <= kLongestShortString)
    return {.primitive = static_cast<char>((content.size() << 2U) | kShortStringBits) + content};
  return PrimitiveVariant(type.id == TypeId::kFixed || IsGeospatial(type.id) ? TypeId::kBinary : type.id,
                          content);
}

Result<Variant> VariantOfDatum(const Datum& datum, const Type& type) {
  if (!datum.is_nested) return VariantOf(datum.value, type);
  if (type.id == TypeId::kVariant) return DecodeVariant(datum);
  Variant nested{type.id == TypeId::kList ? Variant::Kind::kArray : Variant::Kind::kObject};
  for (size_t i = 0; i < datum.children.size(); ++i) {
    const Field& field = type.fields[i % type.fields.size()];
    if (type.id == TypeId::kStruct) nested.keys.push_back(field.name);
    if (type.id != TypeId::kMap || i % 2 == 1) {
      nested.items.push_back(TRY(VariantOfDatum(datum.children[i], field.type)));
    } else if (datum.children[i].is_nested) {
      return Invalid("a map with nested keys cannot be a variant");
    } else {
      nested.keys.push_back(FormatValue(datum.children[i].value, field.type));
    }
  }
  return nested;
}

Result<Variant> VariantFromJson(const Json& json) {
  switch (json.kind) {
    case Json::Kind::kNull: return Variant();
    case Json::Kind::kBoolean: return VariantOf(json.text == "true", {TypeId::kBoolean});
    case Json::Kind::kNumber: return NumberVariant(json.text);
    case Json::Kind::kString: return VariantOf(json.text, {TypeId::kString});
    default: break;
  }
  Variant nested{.kind = json.kind == Json::Kind::kObject ? Variant::Kind::kObject : Variant::Kind::kArray,
                 .keys = json.keys};
  for (const Json& item : json.items) nested.items.push_back(TRY(VariantFromJson(item)));
  return nested;
}

Json ToJson(const Variant& variant) {
  if (variant.kind == Variant::Kind::kPrimitive) return PrimitiveToJson(variant.primitive);
  Json json{.kind = variant.kind == Variant::Kind::kObject ? Json::Kind::kObject : Json::Kind::kArray,
            .keys = variant.keys};
  for (const Variant& item : variant.items) json.items.push_back(ToJson(item));
  return json;
}

bool IsPlainJson(const Variant& variant) {
  if (variant.kind != Variant::Kind::kPrimitive) return std::ranges::all_of(variant.items, IsPlainJson);
  const auto header = static_cast<uint8_t>(variant.primitive[0]);
  const TypeId type =
      (header & 3U) == kShortStringBits ? TypeId::kString : kPrimitiveForms[header >> 2U].type;
  return type == TypeId::kString || type == TypeId::kUnknown || type == TypeId::kBoolean || IsNumber(type);
}

}  // namespace bergy
