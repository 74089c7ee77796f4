// Where a write's new data and delete files go.
#pragma once

#include <atomic>
#include "metadata/table_metadata.h"
#include "storage/storage.h"

namespace bergy {

// Safe to use from several threads at once.
class FilePaths {
 public:
  // The table and the storage must outlive this.
  static Result<std::unique_ptr<FilePaths>> Make(const TableMetadata& table, const Storage& storage);

  // `ending` is such as ".parquet". No partition values mean the data folder itself.
  std::string Next(int spec_id, const PartitionValues& partition, const std::string& ending);

 private:
  FilePaths(const TableMetadata& table, const Storage& storage) : table_(table), storage_(storage) {}

  const TableMetadata& table_;
  const Storage& storage_;
  bool hashed_paths_ = false;
  bool partitioned_paths_ = true;
  std::string write_id_;
  std::atomic<int> file_count_ = 0;
};

}  // namespace bergy
