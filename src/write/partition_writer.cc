#include "write/partition_writer.h"

#include <algorithm>

#include <arrow/record_batch.h>
#include "base/hash.h"
#include "base/world.h"
#include "metadata/folders.h"
#include "storage/location.h"

namespace bergy {

Result<std::unique_ptr<FileFactory>> FileFactory::Make(const TableMetadata& table, Ledger& ledger,
                                                       const BatchPtr& sample) {
  std::unique_ptr<FileFactory> factory(new FileFactory(table, ledger));
  factory->partition_fields_ = PartitionFields(table, table.spec());
  factory->format_ = TRY(WordProperty(table.properties, "write.format.default"));
  factory->make_writer_ = TRY(WritersFor(factory->format_, table.schema().fields, table.properties, sample));
  factory->metrics_ = TRY(MetricsModes::Of(table));
  factory->target_bytes_ = TRY(LongProperty(table.properties, "write.target-file-size-bytes"));
  factory->hashed_paths_ = TRY(BoolProperty(table.properties, "write.object-storage.enabled"));
  factory->partitioned_paths_ = !factory->hashed_paths_ ||
                                TRY(BoolProperty(table.properties, "write.object-storage.partitioned-paths"));
  factory->write_id_ = RandomUuid();
  return factory;
}

std::string FileFactory::NextPath(const PartitionValues& partition) {
  std::string path = std::format("{}-{:05}.{}", write_id_, ++file_count_, format_);
  if (partitioned_paths_ && !partition.empty())
    path = JoinPath(PartitionFolder(table_.spec(), partition_fields_, partition), path);
  if (hashed_paths_) {
    // Java's layout: twenty bits of a hash, which spread the files over an object store's prefixes.
    const std::string bits = std::format("{:020b}", Murmur3(path) & 0xFFFFFU);
    path = std::format("{}/{}/{}/{}{}{}", bits.substr(0, 4), bits.substr(4, 4), bits.substr(8, 4),
                       bits.substr(12), partitioned_paths_ ? '/' : '-', path);
  }
  return ledger_.storage().Resolve(JoinPath(DataFolder(table_), path));
}

Status PartitionWriter::Write(const arrow::RecordBatch& batch, int threads, int64_t memory_limit) {
  for (int64_t done = 0; done < batch.num_rows();) {
    if (!file_) {
      path_ = factory_.NextPath(partition_);
      file_ = TRY(factory_.make_writer_(TRY(factory_.ledger_.Create(path_))));
    }
    const BatchPtr slice = batch.Slice(done, RowsThatFit(batch, factory_.target_bytes_ - file_->size()));
    TRY(file_->Write(*slice, threads));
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
