// Arrow's many forms of one type, brought to the plain one.
#pragma once

#include "columns/batches.h"
#include "schema/types.h"

namespace bergy {

// Takes off dictionary encoding and extension types.
Result<ArrayPtr> Unwrapped(const ArrayPtr& array);

// `type` must be what TypeFromArrow gives for the flat array, or one that it is a compact form of.
Result<ArrayPtr> ToPlain(const ArrayPtr& array, const Type& type);

// Any kind of list, or a map, with its elements packed end to end and none under a null.
struct PackedList {
  BufferPtr offsets;  // 32 bits each, from 0.
  ArrayPtr elements;
};
Result<PackedList> Pack(const arrow::Array& list);

// An array's validity from bit 0, or null if it has no nulls.
Result<BufferPtr> ValidityOf(const arrow::Array& array);

}  // namespace bergy
