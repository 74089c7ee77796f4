// Which of some Arrow fields is which of a table's.
// Both functions give, for each target, the position of its source or -1.
#pragma once

#include <span>
#include <vector>

#include "columns/batches.h"
#include "schema/types.h"

namespace bergy {

// For writing: refuses a source without a target, and a required target with neither a source nor a default.
// `prefix` is the path of their struct, with its dot.
Result<std::vector<int>> MatchByName(const arrow::FieldVector& sources, std::span<const Field> targets,
                                     const std::string& prefix);

std::vector<int> MatchById(const arrow::FieldVector& sources, std::span<const Field> targets);

}  // namespace bergy
