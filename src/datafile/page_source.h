// The pages of a Parquet file, read, checked and inflated, for the Parquet library to decode.
//
// The library's own source cannot skip pages, copies its buffer again for each small one, and takes ten times
// as long over their CRCs.
#pragma once

#include <parquet/file_reader.h>

#include <map>

#include "datafile/file_reader.h"

namespace bergy {

// Some pages of a column that is not repeated.
struct ChosenPages {
  std::vector<ByteRange> bytes;    // With the dictionary.
  std::vector<int64_t> page_rows;  // Of each data page.
  RowRanges wanted;                // Counted as if the column had only these pages.
};

int64_t StartOfChunk(const parquet::ColumnChunkMetaData& chunk);
// Where a chunk's pages are, as far as that is in the file.
ByteRange BytesOfChunk(const parquet::ColumnChunkMetaData& chunk, const InputFile& input);

// Gives row groups and nothing else. The leaves in `chosen` have only those pages, so they are for a reader
// of one row group. It and all that comes of it may throw, as the library does.
std::unique_ptr<parquet::ParquetFileReader> ReaderOfPages(std::shared_ptr<const InputFile> input,
                                                          std::shared_ptr<parquet::FileMetaData> metadata,
                                                          int64_t memory_limit,
                                                          std::map<int, ChosenPages> chosen = {});

}  // namespace bergy
