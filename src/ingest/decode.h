// A batch of records as rows of a table, with the bad ones picked out.
#pragma once

#include "bergy/ingest.h"
#include "ingest/batch.h"
#include "ingest/rejects.h"

namespace bergy {

struct Decoded {
  Batch batch;  // The records that this is of: all, or as many of the first as could be taken.
  std::optional<Schema> needed;  // What the table must be united with first.
  RowShape shape;                // The table after that.
  std::vector<Changes> changes;
  std::vector<BadRecord> rejected;
  std::optional<BadRecord> stopper;  // Without a file for rejects: the bad record right after the batch.
};

// For a table that is not there yet, as `load` would infer them. There are none if no record has a row.
Result<Schema> ColumnsOfFirstBatch(const Batch& batch, const IngestOptions& options, const Context& context);

// The rows take about `most_memory` at most.
Result<Decoded> Decode(const Batch& batch, const Table& table, const IngestOptions& options,
                       int64_t most_memory);
// The same where there is no table, and no record has a row.
Result<Decoded> DecodeWithoutTable(const Batch& batch, const IngestOptions& options, const Context& context);

// Fails if the options' key does not fit the columns.
Result<RowShape> ShapeOf(const Schema& schema, const IngestOptions& options);

}  // namespace bergy
