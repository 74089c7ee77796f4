#include "sql/plan_aggregate.h"

#include <algorithm>

#include "base/text.h"

namespace bergy {
namespace {

std::optional<Extreme> ExtremeOf(const Json& call, const PlanColumns& inputs) {
  if (!call["filter"].is_null() || call["aggregate_type"].text != "NON_DISTINCT") return std::nullopt;
  const std::string& name = call["name"].text;
  const std::vector<Json>& arguments = call["children"].items;
  if (name == "count_star") return Extreme::kCountOfRows;
  if (arguments.size() != 1) return std::nullopt;
  if (name == "count" && arguments[0]["value"]["is_null"].text == "false") return Extreme::kCountOfRows;
  const bool is_extreme = (name == "min" || name == "max") && ColumnOf(arguments[0], inputs);
  return is_extreme ? std::optional(Extreme::kLeastOrGreatest) : std::nullopt;
}

}  // namespace

std::optional<std::vector<Extreme>> ExtremesOf(const Json& node, const PlanColumns& inputs) {
  if (node["type"].text != "LOGICAL_AGGREGATE_AND_GROUP_BY" || !node["groups"].items.empty() ||
      !node["grouping_sets"].items.empty())
    return std::nullopt;
  std::vector<Extreme> outputs;
  for (const Json& call : node["expressions"].items) {
    const std::optional<Extreme> extreme = ExtremeOf(call, inputs);
    if (!extreme) return std::nullopt;
    outputs.push_back(*extreme);
  }
  return outputs;
}

std::optional<std::vector<int>> CountsInResult(const Json& root, const Json& aggregate,
                                               std::span<const Extreme> outputs) {
  const std::vector<Json>& children = root["children"].items;
  if (children.size() != 1) return std::nullopt;
  if (root["type"].text == "LOGICAL_LIMIT") return CountsInResult(children[0], aggregate, outputs);
  if (root["type"].text != "LOGICAL_PROJECTION" || children.data() != &aggregate) return std::nullopt;
  const std::vector<Json>& columns = root["expressions"].items;
  std::vector<int> counts;
  for (int i = 0; i < std::ssize(columns); ++i) {
    const size_t output = ParseNumber<size_t>(columns[i]["index"].text).value_or(SIZE_MAX);
    if (columns[i]["expression_class"].text != "BOUND_REF" || output >= outputs.size()) return std::nullopt;
    if (outputs[output] == Extreme::kCountOfRows) counts.push_back(i);
  }
  return counts;
}

bool JudgesColumnsApart(const Filter& filter) {
  return filter.op == Op::kAnd ? std::ranges::all_of(filter.children, JudgesColumnsApart)
                               : FieldIdsOf(filter).size() <= 1;
}

}  // namespace bergy
