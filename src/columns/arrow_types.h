// Iceberg's types as Arrow's, and back.
//
// Each Iceberg type has one plain Arrow type, which is what the library's streams carry. A reader may
// also leave a flat column compact: strings as a dictionary, and decimals in 32 or 64 bits.
#pragma once

#include <arrow/type_fwd.h>

#include <span>

#include "schema/name_mapping.h"
#include "schema/types.h"

namespace bergy {

std::shared_ptr<arrow::DataType> PlainArrowType(const Type& type);
std::shared_ptr<arrow::Schema> PlainArrowSchema(std::span<const Field> fields);

// The Iceberg type that holds every value of the Arrow field. Nested fields are optional and have no ids.
Result<Type> TypeFromArrow(const arrow::Field& field);

// Whether a column of this Arrow type is a plain or compact form of the flat Iceberg type.
bool IsCompactFormOf(const arrow::DataType& arrow_type, const Type& type);

// PlainArrowSchema with the fields' ids, as a data file's reader describes its columns.
std::shared_ptr<arrow::Schema> ArrowSchemaWithIds(std::span<const Field> fields);

// The type under any dictionary encoding or extension.
const arrow::DataType& BareType(const arrow::DataType& type);

// The name of the extension type that the field has, or is marked with. May be empty.
std::string ExtensionOf(const arrow::Field& field);
std::shared_ptr<arrow::Field> MarkedAs(const arrow::Field& field, const char* extension);
inline constexpr const char* kJsonExtension = "arrow.json";

// The id that a data file gave the field, or -1.
int FieldIdOf(const arrow::Field& field);
// Those of the flat fields, at any depth, in order.
std::vector<int> LeafIdsOf(const arrow::FieldVector& fields);
// Gives the fields that have no id the one that the mapping has for their name.
arrow::FieldVector WithMappedIds(const arrow::FieldVector& fields, const NameMapping& mapping);

}  // namespace bergy
