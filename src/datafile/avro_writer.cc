#include "datafile/avro_writer.h"

#include <arrow/record_batch.h>
#include "avro/binary.h"
#include "avro/container.h"
#include "base/limits.h"
#include "columns/cells.h"
#include "datafile/metrics_collector.h"
#include "datafile/sealed_output.h"
#include "metadata/properties.h"
#include "schema/schema_json.h"

namespace bergy {
namespace {

class AvroFileWriter final : public FileWriter {
 public:
  AvroFileWriter(std::unique_ptr<OutputFile> output, const std::vector<Field>& fields, Codec codec)
      : output_(std::move(output)), fields_(fields), avro_(codec), metrics_(fields) {
    output_.Write(avro_.Header(AvroSchemaOf("table", fields),
                               {{"iceberg.schema", ToString(ToJson(Schema{.fields = fields}))}}));
  }

  Status Write(const arrow::RecordBatch& batch, int /*threads*/) override {
    Datum row = Datum::Nested(std::vector<Datum>(fields_.size()));
    std::string record;
    for (int64_t i = 0; i < batch.num_rows(); ++i) {
      for (size_t column = 0; column < fields_.size(); ++column)
        row.children[column] = DatumAt(*batch.columns()[column], i);
      record.clear();
      TRY(PutRecord(record, row, fields_));
      TRY(avro_.Add(record));
    }
    output_.Write(avro_.TakeBlocks());
    TRY(metrics_.Add(batch));
    return output_.status();
  }

  Status FreeMemory() override { return {}; }

  Result<DataFile> Close() override {
    TRY(avro_.EndBlock());
    output_.Write(avro_.TakeBlocks());
    DataFile file{.format = "AVRO", .record_count = metrics_.rows(), .metrics = metrics_.Metrics()};
    TRY(output_.Close(file));
    return file;
  }

  // It holds one small block at most.
  int64_t memory() const override { return 0; }
  int64_t size() const override { return output_.size(); }

 private:
  SealedOutput output_;
  std::vector<Field> fields_;
  AvroWriter avro_;
  MetricsCollector metrics_;
};

}  // namespace

Result<FileWriterMaker> AvroWriters(const std::vector<Field>& fields, const Properties& properties) {
  for (const FieldPath& path : AllFields(fields)) {
    if (path.field->type.length > kMaxAvroFixedBytes)
      return Unsupported("column {}: a fixed in an Avro file may have {} bytes at most", path.name,
                         kMaxAvroFixedBytes);
  }
  const std::string name = TRY(WordProperty(properties, "write.avro.compression-codec"));
  Codec codec = Codec::kNone;
  if (name == "gzip") codec = Codec::kDeflate;
  if (name == "zstd") codec = Codec::kZstd;
  if (name == "snappy") codec = Codec::kSnappy;
  return [fields, codec](std::unique_ptr<OutputFile> output) {
    return std::make_unique<AvroFileWriter>(std::move(output), fields, codec);
  };
}

}  // namespace bergy
