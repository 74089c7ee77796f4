// What a Parquet footer says of its columns: for skipping row groups, and for a manifest's metrics.
#pragma once

#include "datafile/parquet_file.h"
#include "expr/evaluate.h"

namespace bergy {

// From the bounds in a chunk's or a page's statistics.
ColumnRange RangeBetween(const std::string& min, const std::string& max,
                         const parquet::ColumnDescriptor& column, const Type& type);

// By a row group's bounds and null counts.
Match EvaluateRowGroup(const Filter& filter, const ParquetFile& file, int row_group);
// True if the row group's bloom filters show that no row matches.
Result<bool> BloomFiltersExclude(const Filter& filter, const ParquetFile& file, int row_group);

// Sizes, counts and whole bounds of the leaf columns that are in `fields`. NaNs are not counted.
std::vector<ColumnMetrics> MetricsFromFooter(const parquet::FileMetaData& footer,
                                             std::span<const int> leaf_ids, std::span<const Field> fields);

}  // namespace bergy
