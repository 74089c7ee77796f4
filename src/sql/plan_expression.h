// DuckDB's bound expressions, in the JSON of its plans, as bergy's filters.
#pragma once

#include "base/json.h"
#include "expr/expr.h"

namespace bergy {

struct PlanColumn {
  std::vector<std::string> path;
  Type type;
};

// What each output of a plan's node is, if it is simply a column of the table.
using PlanColumns = std::vector<std::optional<PlanColumn>>;

std::optional<PlanColumn> ColumnOf(const Json& expression, const PlanColumns& inputs);

// A filter that keeps at least the rows that the expression keeps.
Expr ImpliedCondition(const Json& expression, const PlanColumns& inputs, const TimeZone& zone);
// One that keeps at most those.
Expr SufficientCondition(const Json& expression, const PlanColumns& inputs, const TimeZone& zone);

}  // namespace bergy
