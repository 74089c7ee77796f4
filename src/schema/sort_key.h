// Values as bytes that compare as the values sort.
#pragma once

#include <bit>
#include <cstring>
#include "schema/datum.h"
#include "schema/layout.h"

namespace bergy {

// No encoding is a prefix of another, so keys can be joined, and inverted to sort the other way.
inline void AppendSortKey(int64_t number, std::string& key) {
  const uint64_t bits = std::byteswap(static_cast<uint64_t>(number) ^ (uint64_t{1} << 63U));
  key.append(reinterpret_cast<const char*>(&bits), sizeof bits);
}
// The value must not be null.
void AppendSortKey(const Value& value, std::string& key);
// Of any value, null or nested.
void AppendDatumKey(const Datum& datum, std::string& key);

// Its first 16 bytes, as a number that compares as they do.
inline Uint128 PrefixOfKey(std::string_view key) {
  Uint128 bits = 0;
  std::memcpy(&bits, key.data(), std::min(key.size(), sizeof bits));
  return std::byteswap(bits);
}

// Equal for two files only if they are in the same partition of the same spec.
std::string PartitionKey(int spec_id, const PartitionValues& values);

}  // namespace bergy
