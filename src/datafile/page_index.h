// Parquet's page index: which rows of a row group a filter may keep, and the pages that hold them.
#pragma once

#include "datafile/parquet_file.h"

namespace bergy {

// All of these may throw, as the Parquet library does.

Result<RowRanges> RowsByPageBounds(const Filter& filter, const ParquetFile& file, int row_group);

// Some pages of a column that is not repeated.
struct ChosenPages {
  std::vector<ByteRange> bytes;    // With the dictionary.
  std::vector<int64_t> page_rows;  // Of each data page.
  RowRanges wanted;                // Counted as if the column had only these pages.
};

// For each of the leaves; nothing for one without an index.
Result<std::map<int, ChosenPages>> ChoosePages(const ParquetFile& file, int row_group,
                                               std::span<const int> leaves, const RowRanges& wanted);

// Like `whole`, but those leaves have only their chosen pages.
std::shared_ptr<parquet::RowGroupReader> WithChosenPages(std::shared_ptr<parquet::RowGroupReader> whole,
                                                         std::map<int, ChosenPages> pages,
                                                         std::shared_ptr<arrow::io::RandomAccessFile> source,
                                                         const parquet::ReaderProperties& properties);

}  // namespace bergy
