// The rows of the files being loaded, as a table's plain columns.
#pragma once

#include <mutex>
#include <set>

#include "bergy/load.h"
#include "columns/batches.h"
#include "load/input_files.h"

namespace bergy {

// The table's columns that some of an upsert's input leaves out. Safe to use from several threads at once.
class LackedColumns {
 public:
  void Note(std::span<const Field> columns, std::span<const std::string> given);
  std::set<std::string> names() const;

 private:
  mutable std::mutex mutex_;
  std::set<std::string> names_;
};

// In the files' order, decoded on all cores. Errors name the file, the row or line, and the column.
// `on_file` is told of each file once it has been read.
Result<BatchStream> ReadInputs(std::vector<Input> inputs, std::vector<Field> fields,
                               const LoadOptions& options, const Context& context,
                               std::function<void(FileReading)> on_file = nullptr,
                               std::shared_ptr<LackedColumns> lacked = nullptr);

}  // namespace bergy
