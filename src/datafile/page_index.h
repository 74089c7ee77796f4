// Parquet's page index: which rows of a row group a filter may keep, and the pages that hold them.
#pragma once

#include "datafile/page_source.h"
#include "datafile/parquet_file.h"

namespace bergy {

// Both may throw, as the Parquet library does.

Result<RowRanges> RowsByPageBounds(const Filter& filter, const ParquetFile& file, int row_group);

// For each of the leaves; nothing for one without an index.
Result<std::map<int, ChosenPages>> ChoosePages(const ParquetFile& file, int row_group,
                                               std::span<const int> leaves, const RowRanges& wanted);

}  // namespace bergy
