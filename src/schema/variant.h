// Variants: values shaped like JSON with more types, in Parquet's binary encoding.
#pragma once

#include "base/json.h"
#include "schema/datum.h"

namespace bergy {

struct Variant {
  enum class Kind : uint8_t { kPrimitive, kArray, kObject };

  Kind kind = Kind::kPrimitive;
  std::string primitive = std::string(1, '\0');  // Encoded. The default is the variant's own null.
  std::vector<Variant> items;                    // Of an array, or the values of an object.
  std::vector<std::string> keys;
};

// How every file format and Arrow hold a variant: a struct of two required binaries, which have no ids.
const std::vector<Field>& VariantParts();

Result<Variant> DecodeVariant(std::string_view metadata, std::string_view value);
// From a struct of VariantParts.
Result<Variant> DecodeVariant(const Datum& parts);
// As a struct of VariantParts. Fails for an object that has a key twice.
Result<Datum> EncodeVariant(const Variant& variant);

Variant VariantOf(const Value& value, const Type& type);
// A struct or a map becomes an object, and a list an array.
Result<Variant> VariantOfDatum(const Datum& datum, const Type& type);
// Fails for a number that no decimal or double holds exactly.
Result<Variant> VariantFromJson(const Json& json);
// Times are ISO 8601 in UTC, and bytes are hexadecimal.
Json ToJson(const Variant& variant);
// Whether it has only what JSON has too, so that ToJson turns nothing into a string.
bool IsPlainJson(const Variant& variant);

}  // namespace bergy
