// The ORC library's column vectors to and from plain arrays.
#pragma once

#include "columns/batches.h"
#include "schema/number_text.h"

namespace orc {
struct ColumnVectorBatch;
}

namespace bergy {

// `type` is what FieldFromOrc gave for the vector's.
Result<ArrayPtr> ArrayFromOrc(const orc::ColumnVectorBatch& vector, const Type& type, int64_t rows,
                              Rounding times);

// The vector is of the type that OrcSchemaOf gave, and points into the array afterwards.
Status FillOrcVector(orc::ColumnVectorBatch& vector, const arrow::Array& array, const Field& field);

}  // namespace bergy
