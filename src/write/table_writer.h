// A stream of rows into a table's data files: partitioned, sorted, and within the memory limit.
#pragma once

#include "base/context.h"
#include "columns/batches.h"
#include "metadata/data_file.h"
#include "metadata/table_metadata.h"
#include "storage/ledger.h"
#include "write/partition_writer.h"

namespace bergy {

// `rows` are the plain columns of the table's schema. `on_file` is called for each finished file, one
// at a time, so that a write of many files need not hold them all.
//
// Rows are buffered. When the buffer is full, a partition with a large share of it goes straight to its
// file, and the rest are spilled, to be written one partition at a time at the end. So a partition
// gets as few files as the target size allows, however the rows arrive. With a sort order everything
// is spilled in sorted runs, and merged.
//
// With `on_rows`, the rows have one more column, which is not written.
Status WriteDataFiles(const TableMetadata& table, BatchStream rows, Ledger& ledger, const Context& context,
                      const std::function<Status(DataFile)>& on_file, const RowPlaced& on_rows = nullptr);

}  // namespace bergy
