// Iceberg's types and schemas. All are plain values.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/result.h"

namespace bergy {

enum class TypeId : std::uint8_t {
  kBoolean,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kDecimal,
  kDate,
  kTime,
  kTimestamp,
  kTimestampTz,
  kTimestampNs,
  kTimestampTzNs,
  kString,
  kUuid,
  kFixed,
  kBinary,
  kUnknown,
  kVariant,
  kGeometry,
  kGeography,
  kStruct,
  kList,
  kMap,
};

struct Field;

struct Type {
  TypeId id = TypeId::kUnknown;
  int precision = 0;       // Of a decimal.
  int scale = 0;           // Of a decimal.
  int length = 0;          // Of a fixed.
  std::string parameters;  // Of a geometry or geography: the text between its parentheses.
  // A struct's members, a list's "element", or a map's "key" and "value".
  std::vector<Field> fields;

  bool operator==(const Type&) const;
};

struct Field {
  int id = 0;  // A column's identity, which outlives its name. Assigned when a table is created.
  std::string name;
  Type type;
  bool required = false;
  std::string doc;
  // Both are JSON, as in table metadata, or empty for none.
  std::string initial_default;  // For rows from before the column was added. Format 3 only.
  std::string write_default;    // For new rows that leave it out.

  bool operator==(const Field&) const = default;
};

inline bool Type::operator==(const Type&) const = default;

struct Schema {
  int id = 0;
  std::vector<Field> fields;
  std::vector<int> identifier_field_ids;

  bool operator==(const Schema&) const = default;
};

Type PrimitiveType(TypeId id);
Type DecimalType(int precision, int scale);
Type FixedType(int length);
Type StructType(std::vector<Field> fields);
Type ListType(Type element, bool element_required = false);
Type MapType(Type key, Type value, bool value_required = false);

// Iceberg's name: "long", "decimal(9, 2)", "list<string>".
std::string ToString(const Type& type);

// Reads columns with those names of types, "id: long not null, tags: list<string>", or the spec's JSON.
Result<Schema> ParseSchema(std::string_view text);
std::string SchemaToJson(const Schema& schema);

}  // namespace bergy
