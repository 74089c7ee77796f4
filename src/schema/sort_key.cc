#include "schema/sort_key.h"

#include <cmath>

namespace bergy {

void AppendSortKey(const Value& value, std::string& key) {
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    AppendSortKey(*integer, key);
  } else if (const auto* real = std::get_if<double>(&value)) {
    const auto bits =
        std::bit_cast<int64_t>(std::isnan(*real) ? std::numeric_limits<double>::quiet_NaN() : *real);
    AppendSortKey(bits < 0 ? -1 - (bits - INT64_MIN) : bits, key);
  } else if (const auto* unscaled = std::get_if<Int128>(&value)) {
    AppendSortKey(static_cast<int64_t>(static_cast<Uint128>(*unscaled) >> 64U), key);
    AppendSortKey(static_cast<int64_t>(static_cast<uint64_t>(*unscaled) ^ (uint64_t{1} << 63U)), key);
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

void AppendDatumKey(const Datum& datum, std::string& key) {
  key += datum.is_null() ? '\0' : '\1';
  if (datum.is_null()) return;
  AppendSortKey(datum.is_nested ? Value(std::ssize(datum.children)) : datum.value, key);
  for (const Datum& child : datum.children) AppendDatumKey(child, key);
}

std::string PartitionKey(int spec_id, const PartitionValues& values) {
  std::string key;
  AppendSortKey(int64_t{spec_id}, key);
  for (const Value& value : values) AppendDatumKey(value, key);
  return key;
}

}  // namespace bergy
