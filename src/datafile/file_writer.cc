#include "datafile/file_writer.h"

#include "datafile/avro_writer.h"
#include "datafile/orc_writer.h"
#include "datafile/parquet_writer.h"

namespace bergy {

Result<FileWriterMaker> WritersFor(std::string_view format, const std::vector<Field>& fields,
                                   const Properties& properties, const BatchPtr& sample) {
  if (format == "orc") return OrcWriters(fields, properties);
  if (format == "avro") return AvroWriters(fields, properties);
  return [layout = TRY(MakeParquetLayout(fields, properties, sample))](std::unique_ptr<OutputFile> output) {
    return ParquetWriter::Open(std::move(output), layout);
  };
}

int64_t RowsThatFit(const arrow::RecordBatch& batch, int64_t bytes) {
  constexpr int64_t kLeastRows = 100;
  return std::max(bytes / (RowBytesOf(batch) + 1), kLeastRows);
}

}  // namespace bergy
