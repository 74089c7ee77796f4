// Iceberg's types as Arrow's, and back.
//
// Each Iceberg type has one plain Arrow type, which is what the library's streams carry. A reader may
// also leave a flat column compact: strings as a dictionary, and decimals in 32 or 64 bits.
#pragma once

#include <arrow/type_fwd.h>

#include <span>

#include "schema/types.h"

namespace bergy {

std::shared_ptr<arrow::DataType> PlainArrowType(const Type& type);
std::shared_ptr<arrow::Schema> PlainArrowSchema(std::span<const Field> fields);

// The Iceberg type that holds every value of the Arrow field. Nested fields are optional and have no ids.
Result<Type> TypeFromArrow(const arrow::Field& field);

// Whether a column of this Arrow type is a plain or compact form of the flat Iceberg type.
bool IsCompactFormOf(const arrow::DataType& arrow_type, const Type& type);

// Refuses a column that has, at any depth, a type that bergy cannot hold in memory yet.
Status CheckSupported(std::span<const Field> fields);

// The id that a data file gave the field, or -1.
int FieldIdOf(const arrow::Field& field);

}  // namespace bergy
