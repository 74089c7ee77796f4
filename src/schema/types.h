// Questions about types and schemas.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "bergy/schema.h"

namespace bergy {

inline constexpr int kMaxDecimalPrecision = 38;

inline bool IsNested(TypeId id) { return id >= TypeId::kStruct; }
inline bool IsFloating(TypeId id) { return id == TypeId::kFloat || id == TypeId::kDouble; }
inline bool IsInteger(TypeId id) { return id == TypeId::kInt || id == TypeId::kLong; }
inline bool IsExactNumber(TypeId id) { return IsInteger(id) || id == TypeId::kDecimal; }
inline bool IsNumber(TypeId id) { return IsExactNumber(id) || IsFloating(id); }
inline bool IsTimestamp(TypeId id) { return id >= TypeId::kTimestamp && id <= TypeId::kTimestampTzNs; }
inline bool IsDateOrTimestamp(TypeId id) { return id == TypeId::kDate || IsTimestamp(id); }
inline bool HasZone(TypeId id) { return id == TypeId::kTimestampTz || id == TypeId::kTimestampTzNs; }
inline bool IsNanos(TypeId id) { return id == TypeId::kTimestampNs || id == TypeId::kTimestampTzNs; }
inline bool IsBytes(TypeId id) {
  return id == TypeId::kUuid || id == TypeId::kFixed || id == TypeId::kBinary;
}
inline int64_t TicksPerSecond(TypeId id) { return IsNanos(id) ? 1'000'000'000 : 1'000'000; }
inline bool IsGeospatial(TypeId id) { return id == TypeId::kGeometry || id == TypeId::kGeography; }
inline bool IsRepeated(TypeId id) { return id == TypeId::kList || id == TypeId::kMap; }

// The fewest bytes that hold any decimal of this precision.
int DecimalBytes(int precision);
// The first format version that has this type.
int FirstFormatVersion(TypeId id);

// Whether the spec lets a column of the one type become the other, with its files left as they are.
bool CanPromote(const Type& from, const Type& to, int format_version);

// Reads what ToString writes for a type that is not nested.
Result<Type> ParsePrimitiveType(std::string_view name);

// A field at any depth. Points into the schema.
struct FieldPath {
  const Field* field = nullptr;
  std::vector<int> positions;  // Of each step down from the schema's fields.
  std::string name;            // Dotted.
  bool repeated = false;       // Within a list or map.
  bool below_optional = false;
};

// Every field, parents before their children.
std::vector<FieldPath> AllFields(std::span<const Field> fields);
// Whether the type, or one within it, is this one.
bool HasType(const Type& type, TypeId id);
std::optional<FieldPath> FindField(std::span<const Field> fields, int id);
// The top-level field, with no member but those on the way to this one. It must be in no list or map.
Field OnlyPathTo(std::span<const Field> fields, const FieldPath& path);
// An exact match wins over one that ignores case.
std::optional<size_t> FindByName(std::span<const Field> fields, std::string_view name);
// Goes down through structs. Suggests the nearest name if there is no such column.
Result<FieldPath> ResolveColumn(std::span<const Field> fields, std::span<const std::string> path);
// "origin.`odd name`". The schema must have the field.
std::string QuotedPathOf(const Schema& schema, int field_id);
std::vector<std::string> FieldNames(std::span<const Field> fields);

// Numbers fields from `last_id` + 1 in Java's order: a struct's members before their children.
void AssignFieldIds(std::vector<Field>& fields, int& last_id);
int HighestFieldId(std::span<const Field> fields);

// Holds a schema that is about to be stored to the rules of its format version.
Status ValidateSchema(const Schema& schema, int format_version);

}  // namespace bergy
