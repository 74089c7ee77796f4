// One commit's deleted and inserted rows, set against each other.
#pragma once

#include "base/context.h"
#include "columns/batches.h"
#include "columns/row_keys.h"

namespace bergy {

enum class ChangeType : uint8_t { kDelete, kInsert, kUpdateBefore, kUpdateAfter };

// Adds `_change_type` after the batch's columns.
Result<BatchPtr> WithChangeType(const arrow::RecordBatch& rows, std::span<const ChangeType> types);

// Leaves out each row that is on both sides. Where `key` is not null, a deleted and an inserted row that
// alone have their key become an update. Only the first `width` columns count and are returned, with
// `_change_type`; the key may be among the others.
Result<BatchStream> NetChanges(BatchStream deleted, BatchStream inserted, size_t width, const RowKeys* key,
                               const Context& context);

}  // namespace bergy
