// Variants as files hold them, shredded or not.
#pragma once

#include "columns/batches.h"
#include "schema/variant.h"

namespace bergy {

// Whether this is a struct as files hold variants in: a metadata, and a value, a typed_value or both.
bool HoldsVariants(const arrow::DataType& type);

// Gives the variant of a row that is not null.
using VariantSource = std::function<Result<Variant>(int64_t row)>;

// The column is one that HoldsVariants, and `source` describes it.
Result<VariantSource> StoredVariants(const ArrayPtr& array, const arrow::Field& source);

}  // namespace bergy
