#include "datafile/avro_reader.h"

#include "avro/binary.h"
#include "avro/container.h"
#include "base/hash.h"
#include "columns/arrow_types.h"
#include "columns/cells.h"

namespace bergy {
namespace {

// A column that Iceberg has no type for is an error only if it is read.
using AvroColumns = std::vector<Result<Field>>;

class AvroCursor {
 public:
  static Result<AvroCursor> Open(const std::shared_ptr<InputFile>& input, int64_t memory_limit) {
    AvroCursor cursor;
    cursor.memory_limit_ = memory_limit;
    cursor.avro_ = TRY(AvroReader::Open(
        input->size(),
        [input, checksum = cursor.checksum_](int64_t offset, int64_t length) -> Result<std::string> {
          std::string bytes = TRY(ReadRange(*input, offset, length));
          checksum->Add(bytes);
          return bytes;
        },
        memory_limit));
    if (cursor.avro_.schema().kind != AvroType::Kind::kRecord)
      return Corrupt("the Avro file does not hold records");
    return cursor;
  }

  const std::vector<AvroType>& columns() const { return avro_.schema().children; }
  int64_t rows_seen() const { return avro_.records_seen(); }

  // `wanted` has a field for each of the file's columns, or null for one to skip.
  Result<BatchPtr> Next(const std::vector<const Field*>& wanted, const std::optional<FileSeal>& seal) {
    constexpr int64_t kBlocksPerBatch = 8;
    constexpr int64_t kRowsPerBatch = 1 << 16;
    const AvroChunk chunk =
        avro_.AtEnd() ? AvroChunk() : TRY(avro_.NextChunk(kBlocksPerBatch, kRowsPerBatch));
    if (avro_.AtEnd() && seal && checksum_->value() != seal->whole)
      return Corrupt("the Avro file fails its checksum");
    if (chunk.bytes.empty()) return nullptr;
    std::vector<ColumnBuilder> builders;
    for (const Field* field : wanted) {
      if (field != nullptr) builders.push_back(TRY(ColumnBuilder::Make(field->type)));
    }
    AvroAllowance allowance(memory_limit_);
    TRY(ReadRecords(avro_, chunk, [&](AvroDecoder& decoder, int64_t) -> Status {
      auto builder = builders.begin();
      for (size_t i = 0; i < wanted.size(); ++i) {
        if (wanted[i] == nullptr) {
          decoder.Skip(columns()[i]);
        } else if (const Datum datum = decoder.ReadDatum(columns()[i], wanted[i]->type, allowance);
                   decoder.ok()) {
          TRY(builder++->Append(datum));
        } else if (allowance.is_spent()) {
          return Unsupported(
              "the values of column {} would take too much memory; if the file is sound, raise the memory "
              "limit",
              wanted[i]->name);
        }
      }
      return {};
    }));
    std::vector<ArrayPtr> arrays;
    for (ColumnBuilder& builder : builders) arrays.push_back(TRY(builder.Finish()));
    return MakeBatch(avro_.records_seen() - chunk.first_record, std::move(arrays));
  }

 private:
  AvroReader avro_;
  int64_t memory_limit_ = 0;
  std::shared_ptr<RunningChecksum> checksum_ = std::make_shared<RunningChecksum>();
};

class AvroFile final : public FileReader {
 public:
  AvroFile(std::shared_ptr<InputFile> input, const std::optional<FileSeal>& seal, int64_t memory_limit,
           const std::vector<AvroType>& columns)
      : input_(std::move(input)), seal_(seal), memory_limit_(memory_limit) {
    std::vector<Field> fields;
    for (const AvroType& column : columns)
      fields.push_back(
          columns_.emplace_back(FieldFromAvro(column)).value_or(Field{column.field_id, column.name}));
    SetSchema(ArrowSchemaWithIds(fields));
    AddRowGroup({.bytes = input_->size()});
  }

  Result<BatchStream> ReadRowGroup(int /*row_group*/, const std::vector<int>& columns) const override {
    std::vector<const Field*> wanted(columns_.size());
    for (const int column : columns) {
      if (!columns_[column]) return Failure(columns_[column].error());
      wanted[column] = &*columns_[column];
    }
    return [this, keep_alive = shared_from_this(), wanted,
            cursor = TRY(AvroCursor::Open(input_, memory_limit_))]() mutable -> Result<BatchPtr> {
      BatchPtr batch = TRY(cursor.Next(wanted, seal_));
      if (!batch) TRY(CheckRowCount(cursor.rows_seen()));
      return batch;
    };
  }

 private:
  std::shared_ptr<InputFile> input_;
  std::optional<FileSeal> seal_;
  int64_t memory_limit_;
  AvroColumns columns_;
};

}  // namespace

Result<std::shared_ptr<FileReader>> OpenAvroReader(std::shared_ptr<InputFile> input,
                                                   const std::optional<FileSeal>& seal,
                                                   int64_t memory_limit) {
  const AvroCursor header = TRY(AvroCursor::Open(input, memory_limit));
  return std::make_shared<AvroFile>(std::move(input), seal, memory_limit, header.columns());
}

}  // namespace bergy
