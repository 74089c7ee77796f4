// Aggregates in DuckDB's plans that a table's metadata may be able to answer.
#pragma once

#include "sql/plan_expression.h"

namespace bergy {

enum class Extreme : uint8_t { kLeastOrGreatest, kCountOfRows };

// What each output of the node is, if it is an aggregate of no groups with only `min(column)`, `max(column)`
// and `count(*)`.
std::optional<std::vector<Extreme>> ExtremesOf(const Json& node, const PlanColumns& inputs);

// Which columns of a query's result are counts, if the result is just the `outputs` of that node of its plan.
std::optional<std::vector<int>> CountsInResult(const Json& root, const Json& aggregate,
                                               std::span<const Extreme> outputs);

// Whether the filter judges each column by itself, so that it also keeps a row put together from rows that
// it keeps.
bool JudgesColumnsApart(const Filter& filter);

}  // namespace bergy
