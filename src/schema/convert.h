// Values to and from text, and from one type to another.
#pragma once

#include <string>
#include <string_view>

#include "schema/calendar.h"
#include "schema/number_text.h"
#include "schema/value.h"

namespace bergy {

struct ConversionRules {
  Rounding rounding = Rounding::kRefuse;  // Times that may be rounded go down.
  TimeZone zone;                          // Of times without one, where they meet times with one.
  bool text_is_hex = false;  // Text for a binary column spells its bytes, rather than being them.
};

// Spaces around a value do not count, unless it is a string or bytes.
Result<Value> ParseValue(std::string_view text, const Type& type, const ConversionRules& rules = {});

// ISO 8601 for times, hexadecimal for bytes, and "null".
std::string FormatValue(const Value& value, const Type& type, const TimeZone& zone = {});

// Whether any value of one primitive type could be converted to the other.
bool IsConvertible(TypeId from, TypeId to);

// The types must be convertible. Fails if this value does not fit.
Result<Value> ConvertValue(const Value& value, const Type& from, const Type& to,
                           const ConversionRules& rules);

}  // namespace bergy
