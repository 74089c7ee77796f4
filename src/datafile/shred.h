// Plain Arrow columns into Parquet's leaf columns of levels and values.
#pragma once

#include <parquet/column_writer.h>

#include "columns/batches.h"
#include "schema/types.h"

namespace bergy {

// Writes one leaf of the batch, and returns how many NaNs it had. May throw, as the Parquet library does.
int64_t WriteLeaf(parquet::ColumnWriter& writer, const arrow::RecordBatch& batch,
                  std::span<const Field> fields, const FieldPath& leaf);

}  // namespace bergy
