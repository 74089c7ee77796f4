// Deletes that name rows by their file and position: delete files and deletion vectors.
#pragma once

#include <unordered_map>
#include "base/once.h"
#include "columns/batches.h"
#include "datafile/positions.h"
#include "scan/scan_spec.h"

namespace bergy {

// Errors name the file.
Result<Positions> LoadDeletionVector(Storage& storage, const DataFile& file);

// Safe to use from several threads at once.
class PositionDeletes {
 public:
  // `file.referenced_data_file` is set if all its rows are about one data file.
  PositionDeletes(DataFile file, int64_t sequence_number)
      : file_(std::move(file)), sequence_number_(sequence_number) {}

  const DataFile& file() const { return file_; }
  int64_t sequence_number() const { return sequence_number_; }

  // Adds those of one data file, whose path must be spelt exactly as the deletes have it.
  Status AddTo(Positions& positions, const std::string& data_path, const ScanSpec& spec) const;

  // All those of a file that is not a vector.
  using ByPath = std::unordered_map<std::string, Positions>;
  Result<ByPath> Load(const ScanSpec& spec) const;

 private:
  DataFile file_;
  int64_t sequence_number_;
  Once<ByPath> loaded_;  // Only of a file that several data files need.
};

}  // namespace bergy
