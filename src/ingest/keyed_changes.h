// A batch's rows and deletes, applied by key.
#pragma once

#include "ingest/key_index.h"
#include "ingest/records.h"
#include "table/row_change.h"

namespace bergy {

// For one thread at a time. It keeps its index from batch to batch.
class KeyedWriter {
 public:
  explicit KeyedWriter(bool writes_equality_deletes) : writes_equality_deletes_(writes_equality_deletes) {}

  // Of each key's changes, the last counts. `key` are top-level columns of the transaction's schema.
  Result<Changed> Apply(Transaction& transaction, const std::vector<Field>& key,
                        std::span<const Changes> changes);

 private:
  bool writes_equality_deletes_;
  std::optional<KeyIndex> index_;
};

// The key's columns of a batch of the table's.
BatchPtr KeyOfRows(const arrow::RecordBatch& rows, std::span<const Field> fields, std::span<const Field> key);

}  // namespace bergy
