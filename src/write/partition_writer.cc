#include "write/partition_writer.h"

#include <algorithm>

#include <arrow/record_batch.h>

namespace bergy {

Result<std::unique_ptr<FileFactory>> FileFactory::Make(const TableMetadata& table, Ledger& ledger,
                                                       const BatchPtr& sample, RowPlaced on_rows) {
  std::unique_ptr<FileFactory> factory(
      new FileFactory(table, ledger, TRY(FilePaths::Make(table, ledger.storage()))));
  factory->format_ = TRY(WordProperty(table.properties, "write.format.default"));
  factory->make_writer_ = TRY(WritersFor(factory->format_, table.schema().fields, table.properties, sample));
  factory->metrics_ = TRY(MetricsModes::Of(table));
  factory->target_bytes_ = TRY(LongProperty(table.properties, "write.target-file-size-bytes"));
  factory->on_rows_ = std::move(on_rows);
  return factory;
}

Status PartitionWriter::Write(const arrow::RecordBatch& batch, int threads, int64_t memory_limit) {
  for (int64_t done = 0; done < batch.num_rows();) {
    if (!file_) {
      path_ = factory_.paths_->Next(factory_.table_.default_spec_id, partition_, "." + factory_.format_);
      file_ = TRY(factory_.make_writer_(TRY(factory_.ledger_.Create(path_))));
    }
    const BatchPtr slice = batch.Slice(done, RowsThatFit(batch, factory_.target_bytes_ - file_->size()));
    TRY(file_->Write(factory_.on_rows_ ? *SomeColumns(*slice, 0, slice->num_columns() - 1) : *slice,
                     threads));
    if (factory_.on_rows_) TRY(factory_.on_rows_(path_, rows_in_file_, *slice->columns().back()));
    rows_in_file_ += slice->num_rows();
    done += slice->num_rows();
    if (file_->size() >= factory_.target_bytes_) {
      TRY(CloseFile());
    } else if (file_->memory() >= memory_limit) {
      TRY(file_->FreeMemory());
    }
  }
  return {};
}

Status PartitionWriter::CloseFile() {
  if (!file_) return {};
  DataFile file = TRY(std::exchange(file_, nullptr)->Close());
  rows_in_file_ = 0;
  file.path = path_;
  file.spec_id = factory_.table_.default_spec_id;
  file.partition = partition_;
  file.sort_order_id = factory_.table_.default_sort_order_id;
  factory_.metrics_.Apply(file.metrics);
  finished_.push_back(std::move(file));
  return {};
}

Result<std::vector<DataFile>> PartitionWriter::Finish() {
  TRY(CloseFile());
  return std::move(finished_);
}

}  // namespace bergy
