// The standard table properties: their defaults, and the values that they may have.
#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "bergy/options.h"

namespace bergy {

// How much a manifest records about a column.
struct MetricsMode {
  bool counts = true;
  bool bounds = true;
  int truncate = 16;  // 0 keeps bounds whole.
};

// "none", "counts", "truncate(N)" or "full".
Result<MetricsMode> ParseMetricsMode(std::string_view text);

// Refuses a value that a standard property cannot have. Other keys may hold anything.
Status ValidateProperty(std::string_view key, std::string_view value);

// For an unknown key, "; did you mean X?" if it is a slip away from a standard one.
std::string MisspeltKeyHint(std::string_view key);

// Each gives the table's value, checked, or else Java's default. The key must be a standard one.
// Words are in lower case; a property with no default gives an empty word.
Result<std::string> WordProperty(const Properties& properties, std::string_view key);
Result<int64_t> LongProperty(const Properties& properties, std::string_view key);
Result<bool> BoolProperty(const Properties& properties, std::string_view key);

}  // namespace bergy
