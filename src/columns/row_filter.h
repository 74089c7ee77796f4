// A filter applied to rows.
#pragma once

#include "columns/batches.h"
#include "expr/expr.h"

namespace bergy {

// The rows that the filter keeps. `fields` describe the batch's plain columns, which hold all it names.
Result<BatchPtr> FilterRows(const BatchPtr& batch, std::span<const Field> fields, const Filter& filter);

}  // namespace bergy
