// Avro schemas: read from a file's header, or made from Iceberg's fields.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "schema/types.h"

namespace bergy {

struct AvroType {
  enum class Kind : uint8_t {
    kNull,
    kBoolean,
    kInt,
    kLong,
    kFloat,
    kDouble,
    kBytes,
    kString,
    kFixed,
    kEnum,
    kRecord,
    kArray,
    kMap,
    kUnion,
  };

  Kind kind = Kind::kNull;
  int size = 0;  // Of a fixed.
  // What a logical type makes of it: a date, a decimal, a map, a variant. Unknown if there is none.
  Type logical;
  int64_t ticks_scale = 1;   // What a time must be multiplied by to be of that type.
  std::string connect_name;  // The logical type by Kafka Connect, such as "io.debezium.time.Date".
  // A record's fields, a union's branches, an enum's symbols, or the one item type of an array or map.
  std::vector<AvroType> children;

  // As a field of a record, or the items of an array or map.
  std::string name;
  int field_id = -1;
  int key_id = -1;  // Of a map.

  bool is_integer() const { return kind == Kind::kInt || kind == Kind::kLong; }
};

Result<AvroType> ParseAvroSchema(std::string_view json);

// The Iceberg field that holds these values. An id that the file lacks is -1.
Result<Field> FieldFromAvro(const AvroType& type);

// The schema of a record of these fields, with Iceberg's ids. Optional fields are unions with null first.
std::string AvroSchemaOf(std::string_view record_name, std::span<const Field> fields);

// Avro allows only letters, digits and "_" in names. Escapes the rest as Java does.
std::string AvroName(std::string_view name);

}  // namespace bergy
