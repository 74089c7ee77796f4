// Flat Parquet columns straight into compact arrays, twice as fast as Arrow's reader makes plain ones.
#pragma once

#include <parquet/file_reader.h>

#include "columns/batches.h"

namespace bergy {

// Gives exactly so many more rows. May throw, as the Parquet library does.
using FlatDecoder = std::move_only_function<Result<ArrayPtr>(int64_t rows)>;

// False for a column that is left to Arrow's reader.
bool HasFlatDecoder(const parquet::ColumnDescriptor& column);
FlatDecoder MakeFlatDecoder(parquet::RowGroupReader& row_group, int leaf);

}  // namespace bergy
