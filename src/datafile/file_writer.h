// Writing one data or delete file, in any of the three formats.
#pragma once

#include "bergy/options.h"
#include "columns/batches.h"
#include "metadata/data_file.h"
#include "storage/storage.h"

namespace bergy {

// For one thread at a time.
class FileWriter {
 public:
  virtual ~FileWriter() = default;

  // Adds plain rows, encoding them on up to `threads` threads.
  virtual Status Write(const arrow::RecordBatch& batch, int threads) = 0;
  // Ends the open row group early.
  virtual Status FreeMemory() = 0;
  // The file's format, size, rows, split offsets, seal and whole metrics.
  virtual Result<DataFile> Close() = 0;

  // Estimates: of the memory that it takes, and of the file if it were closed now.
  virtual int64_t memory() const = 0;
  virtual int64_t size() const = 0;
};

// Safe to call from several threads at once.
using FileWriterMaker =
    std::function<Result<std::unique_ptr<FileWriter>>(std::unique_ptr<OutputFile> output)>;

// `format` is "parquet", "orc" or "avro", and is set up by the table's write.FORMAT.* properties. `sample`,
// which may be null, is some of the rows to come.
Result<FileWriterMaker> WritersFor(std::string_view format, const std::vector<Field>& fields,
                                   const Properties& properties, const BatchPtr& sample);

// How many of a batch's rows surely fit in so many bytes, since rows only shrink as they are encoded.
// Never just a few.
int64_t RowsThatFit(const arrow::RecordBatch& batch, int64_t bytes);

}  // namespace bergy
