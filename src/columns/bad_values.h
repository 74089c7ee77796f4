// Values that an Arrow array can hold and a table cannot.
#pragma once

#include <optional>
#include <string>

#include "columns/batches.h"
#include "schema/types.h"

namespace bergy {

// The first of its kind.
struct BadValue {
  int64_t row = 0;
  std::string problem;
};

// `parent` is the struct, if there is one, whose nulls are not this array's.
std::optional<BadValue> FindNull(const arrow::Array& array, const arrow::Array* parent);

// The rest take plain arrays.

// DuckDB's infinite dates and its 24:00 are numbers that other engines cannot read as times.
std::optional<BadValue> FindUnrealTime(const arrow::Array& array, TypeId type);

// `offsets` cut the keys into maps, and have one more for the end.
std::optional<BadValue> FindRepeatedMapKey(std::span<const int32_t> offsets, const arrow::Array& keys,
                                           const Type& type);

// Whether values that claim to be of their type surely are. Arrow checks neither digits nor UTF-8.
bool IsSurelyValid(const arrow::Array& array, const Type& type);

}  // namespace bergy
