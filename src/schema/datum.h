// One value of any type, nested too. For metadata and other work that goes row by row.
#pragma once

#include <optional>
#include <vector>

#include "schema/value.h"

namespace bergy {

// NOLINTBEGIN(google-explicit-constructor): rows are written as lists of plain values.
struct Datum {
  Value value;
  // A struct's members, a list's elements, or a map's keys and values in turn.
  std::vector<Datum> children;
  bool is_nested = false;

  Datum() = default;
  Datum(Value primitive) : value(std::move(primitive)) {}
  Datum(bool flag) : value(flag) {}
  Datum(int number) : value(int64_t{number}) {}
  Datum(int64_t number) : value(number) {}
  Datum(std::string text) : value(std::move(text)) {}
  Datum(const char* text) : value(std::string(text)) {}
  template <typename T>
  Datum(const std::optional<T>& maybe) : Datum(maybe ? Datum(*maybe) : Datum()) {}

  static Datum Nested(std::vector<Datum> members = {}) {
    Datum datum;
    datum.children = std::move(members);
    datum.is_nested = true;
    return datum;
  }

  bool is_null() const { return !is_nested && IsNull(value); }
};
// NOLINTEND(google-explicit-constructor)

}  // namespace bergy
