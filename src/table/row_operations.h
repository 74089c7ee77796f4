// Transaction's changes of rows, for rows that are the table's plain columns already.
#pragma once

#include "table/row_change.h"

namespace bergy {

// The rows of a caller's stream as the table's plain columns. The reader must outlive the result.
Result<BatchStream> PlainRows(const Table& table, arrow::RecordBatchReader& rows,
                              const AppendOptions& options);

// A program may have made the new rows from the old ones, so even with no filter a later commit conflicts.
Status RemoveMatching(RowChange& change, const Filter& filter);
// `partitions` are keys in the current spec, as PartitionKey makes them for spec 0.
Status ReplacePartitions(RowChange& change, std::set<std::string> partitions);

Result<Changed> AppendPlain(Transaction& transaction, BatchStream rows);
Result<Changed> OverwritePlain(Transaction& transaction, BatchStream rows, const Filter& filter);
Result<Changed> OverwritePartitionsPlain(Transaction& transaction, BatchStream rows);
Result<Changed> UpsertPlain(Transaction& transaction, BatchStream rows, const std::vector<std::string>& key);

// The columns that an input with these names leaves out.
std::set<std::string> ColumnsLacked(std::span<const Field> columns, std::span<const std::string> given);
// An upsert replaces whole rows, which surprises whoever meant to correct a few columns.
void WarnOfLackedColumns(const std::set<std::string>& lacked, int64_t rows_replaced, const Context& context);

// Counts the rows. Fails where UpsertPlain would, at a key that is repeated.
Result<int64_t> CountWithDistinctKeys(BatchStream rows, const Schema& schema,
                                      const std::vector<std::string>& key, const Context& context);

// The ids of these columns, or if there are none of the identifier fields.
Result<std::vector<int>> KeyIdsOf(const Schema& schema, const std::vector<std::string>& key);

}  // namespace bergy
