// The field ids of files that have only names, as the property schema.name-mapping.default gives them.
#pragma once

#include "schema/types.h"

namespace bergy {

inline constexpr std::string_view kNameMappingKey = "schema.name-mapping.default";

struct MappedField {
  std::optional<int> id;
  std::vector<std::string> names;   // A dot in one is just a dot.
  std::vector<MappedField> fields;  // A list's is "element", and a map's are "key" and "value".
};

using NameMapping = std::vector<MappedField>;

Result<NameMapping> ParseNameMapping(std::string_view json);
std::string ToString(const NameMapping& mapping);

// Null if there is none.
const MappedField* FindMapped(const NameMapping& mapping, std::string_view name);

// Adds the fields' present names. A name that stands for another id keeps it: old files still use it, and
// a new column must not show a dropped one's values.
void ExtendMapping(NameMapping& mapping, std::span<const Field> fields);

// Whether it has one of the fields under another parent, which no change of schema could have caused.
bool Contradicts(const NameMapping& mapping, std::span<const Field> fields);

}  // namespace bergy
