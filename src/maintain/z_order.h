// An order that keeps rows together which are close in several columns at once.
#pragma once

#include "columns/row_keys.h"
#include "scan/table_scan.h"

namespace bergy {

// The columns of "zorder(x, y)", or none for any other text.
Result<std::vector<SortField>> ParseZOrder(std::string_view text, const Schema& schema);

// `rows` are those of the tasks, and start with the columns of the spec's schema. Values count by their rank
// in a sample, so that each column weighs the same whatever its type and range.
Result<BatchStream> InZOrder(BatchStream rows, std::span<const SortField> columns, const ScanSpec& spec,
                             const std::vector<ScanTask>& tasks);

}  // namespace bergy
