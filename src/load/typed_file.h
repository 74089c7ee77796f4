// A file that declares its columns' types: Parquet, ORC, Avro or Arrow.
#pragma once

#include "columns/batches.h"
#include "load/input_files.h"

namespace bergy {

struct TypedFile {
  // Rows that one thread can read while others read the parts after it.
  struct Part {
    BatchStream rows;  // Empty at the end.
    int64_t first_row = 0;
    int64_t bytes_before = 0;  // About where in the file it is.
  };

  std::shared_ptr<const arrow::Schema> schema;
  std::move_only_function<Result<Part>()> next;
};

Result<TypedFile> OpenTypedFile(const Input& input);

}  // namespace bergy
