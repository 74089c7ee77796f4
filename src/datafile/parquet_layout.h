// How a table's rows are to be laid out in Parquet: the file's schema and the writer's settings.
#pragma once

#include <parquet/properties.h>
#include <parquet/schema.h>

#include "bergy/options.h"
#include "columns/batches.h"
#include "schema/types.h"

namespace bergy {

struct ParquetLayout {
  std::vector<Field> fields;
  std::vector<FieldPath> leaves;  // In the file's order. They point into `fields`.
  std::shared_ptr<parquet::schema::GroupNode> schema;
  std::shared_ptr<parquet::WriterProperties> properties;
  int64_t row_group_bytes = 0;
  int64_t row_group_rows = 0;
};

// By the table's write.parquet.* properties. `sample`, which may be null, is some of the plain rows to
// come, and shows which columns repeat enough to be worth a dictionary.
Result<std::shared_ptr<const ParquetLayout>> MakeParquetLayout(std::vector<Field> fields,
                                                               const Properties& properties,
                                                               const BatchPtr& sample);

}  // namespace bergy
