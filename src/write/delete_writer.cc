#include "write/delete_writer.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include "base/hash.h"
#include "columns/cells.h"
#include "columns/hidden_columns.h"
#include "metadata/properties.h"
#include "schema/sort_key.h"

namespace bergy {

Properties DeleteFileProperties(const Properties& properties) {
  constexpr std::string_view kPrefix = "write.delete.";
  Properties result = properties;
  for (const auto& [key, value] : properties) {
    if (key.starts_with(kPrefix)) result["write." + key.substr(kPrefix.size())] = value;
  }
  return result;
}

Result<bool> WritesDeletesPerFile(const TableMetadata& table) {
  return TRY(WordProperty(table.properties, "write.delete.granularity")) == "file";
}

Result<DeleteWriter> DeleteWriter::Make(const TableMetadata& table, Ledger& ledger) {
  DeleteWriter writer(ledger, TRY(FilePaths::Make(table, ledger.storage())));
  writer.writes_vectors_ = WritesVectors(table);
  writer.is_per_file_ = TRY(WritesDeletesPerFile(table));
  writer.target_bytes_ = TRY(LongProperty(table.properties, "write.delete.target-file-size-bytes"));
  const Properties properties = DeleteFileProperties(table.properties);
  writer.format_ = TRY(WordProperty(properties, "write.format.default"));
  if (!writer.writes_vectors_)
    writer.make_writer_ = TRY(WritersFor(writer.format_, PositionDeleteFields(), properties, nullptr));
  return writer;
}

Status DeleteWriter::Add(const DataFile& data, Positions positions) {
  return writes_vectors_ ? AddVector(data, std::move(positions)) : AddRows(data, positions);
}

Status DeleteWriter::AddVector(const DataFile& data, Positions positions) {
  const std::string blob = positions.ToDeletionVector();
  const int64_t offset = puffin_.Add(
      {.type = kVectorBlobType,
       .properties = {{kVectorDataFileKey, data.path}, {"cardinality", std::to_string(positions.count())}},
       .field_ids = {kPositionColumnId}},
      blob);
  open_.push_back({.content = FileContent::kPositionDeletes,
                   .format = "PUFFIN",
                   .spec_id = data.spec_id,
                   .partition = data.partition,
                   .record_count = positions.count(),
                   .referenced_data_file = data.path,
                   .content_offset = offset,
                   .content_size = std::ssize(blob),
                   .seal = FileSeal{.footer = Checksum(blob)}});
  return puffin_.size() < target_bytes_ ? Status() : ClosePuffin();
}

Status DeleteWriter::ClosePuffin() {
  if (open_.empty()) return {};
  const std::string bytes = std::exchange(puffin_, {}).Finish();
  const std::string path = paths_->Next(open_[0].spec_id, {}, "-deletes.puffin");
  TRY(ledger_.Write(path, bytes));
  const uint64_t whole = Checksum(bytes);
  for (DataFile& vector : std::exchange(open_, {})) {
    std::tie(vector.path, vector.size, vector.seal->whole) = std::tuple(path, std::ssize(bytes), whole);
    finished_.push_back(std::move(vector));
  }
  return {};
}

Status DeleteWriter::AddRows(const DataFile& data, const Positions& positions) {
  if (rows_ &&
      (is_per_file_ || rows_->size() >= target_bytes_ ||
       PartitionKey(data.spec_id, data.partition) != PartitionKey(open_[0].spec_id, open_[0].partition)))
    TRY(CloseRows());
  if (rows_) {
    open_[0].referenced_data_file.reset();
  } else {
    open_ = {{.path = paths_->Next(data.spec_id, data.partition, "-deletes." + format_),
              .spec_id = data.spec_id,
              .partition = data.partition,
              .referenced_data_file = data.path}};
    rows_ = TRY(make_writer_(TRY(ledger_.Create(open_[0].path))));
  }
  constexpr size_t kBatchRows = 8192;
  for (std::vector<int64_t> some = positions.Between(0, INT64_MAX, kBatchRows); !some.empty();
       some = positions.Between(some.back() + 1, INT64_MAX, kBatchRows)) {
    const ArrayPtr numbers = std::make_shared<arrow::Int64Array>(std::ssize(some), arrow::Buffer::Wrap(some));
    TRY(rows_->Write(*MakeBatch(std::ssize(some),
                                {TRY(RepeatValue(data.path, {TypeId::kString}, std::ssize(some))), numbers}),
                     1));
  }
  return {};
}

// The bounds of the paths stay whole, since they say which data files the deletes are about.
Status DeleteWriter::CloseRows() {
  if (!rows_) return {};
  DataFile file = TRY(std::exchange(rows_, nullptr)->Close());
  file.content = FileContent::kPositionDeletes;
  std::tie(file.path, file.spec_id, file.partition, file.referenced_data_file) =
      std::tie(open_[0].path, open_[0].spec_id, open_[0].partition, open_[0].referenced_data_file);
  finished_.push_back(std::move(file));
  return {};
}

Result<std::vector<DataFile>> DeleteWriter::Finish() && {
  TRY(writes_vectors_ ? ClosePuffin() : CloseRows());
  return std::move(finished_);
}

}  // namespace bergy
