#include "sql/filter_probe.h"

#include "base/text.h"
#include "sql/plan_aggregate.h"

namespace bergy {
namespace {

// With others on, some plans cannot be serialized.
constexpr std::string_view kDisableOptimizers =
    "SET disabled_optimizers = "
    "'empty_result_pullup,regex_range,in_clause,join_order,deliminator,unnest_rewriter,unused_columns,"
    "statistics_propagation,common_subexpressions,common_aggregate,column_lifetime,limit_pushdown,"
    "row_group_pruner,top_n,top_n_window_elimination,build_side_probe_side,compressed_materialization,"
    "duplicate_groups,reorder_filter,sampling_pushdown,join_filter_pushdown,extension,materialized_cte,"
    "sum_rewriter,late_materialization,common_subplan,join_elimination,window_self_join'";

// A scan with the projections and filters that sit directly on it.
struct ScanChain {
  size_t source = 0;
  PlanColumns columns;  // Of the topmost so far.
  std::vector<Expr> conditions;
  std::vector<Expr> sufficient;
  // The node above, and its outputs if it wants only extremes.
  const Json* reader = nullptr;
  std::optional<std::vector<Extreme>> extremes;
};

class PlanWalker {
 public:
  PlanWalker(const std::deque<ScanSource>& sources, const TimeZone& zone)
      : sources_(sources), zone_(zone), uses_(sources.size()) {}

  // For each source, each place where the plan reads it.
  std::vector<std::vector<ScanChain>> Walk(const Json& plan) && {
    EndChain(Visit(plan), nullptr);
    return std::move(uses_);
  }

  // Nothing unless the node ends a chain.
  std::optional<ScanChain> Visit(const Json& node) {
    const std::string& type = node["type"].text;
    const std::vector<Json>& children = node["children"].items;
    if (type == "LOGICAL_GET" && node["name"].text == kScanFunction) return StartChain(node);
    const bool is_filter = type == "LOGICAL_FILTER" && node["projection_map"].items.empty();
    if (children.size() != 1 || (!is_filter && type != "LOGICAL_PROJECTION")) {
      for (const Json& child : children) EndChain(Visit(child), &node);
      return std::nullopt;
    }
    std::optional<ScanChain> chain = Visit(children[0]);
    if (!chain) return chain;
    PlanColumns projected;
    for (const Json& expression : node["expressions"].items) {
      if (is_filter) {
        chain->conditions.push_back(ImpliedCondition(expression, chain->columns, zone_));
        chain->sufficient.push_back(SufficientCondition(expression, chain->columns, zone_));
      } else {
        projected.push_back(ColumnOf(expression, chain->columns));
      }
    }
    if (!is_filter) chain->columns = std::move(projected);
    return chain;
  }

 private:
  std::optional<ScanChain> StartChain(const Json& get) const {
    const std::vector<Json>& parameters = get["parameters"].items;
    const size_t source =
        parameters.empty() ? SIZE_MAX : ParseNumber<size_t>(parameters[0]["value"].text).value_or(SIZE_MAX);
    if (source >= sources_.size()) return std::nullopt;
    ScanChain chain{source};
    if (!get["projection_ids"].items.empty()) return chain;
    const std::vector<Field>& fields = sources_[source].spec.columns;
    for (const Json& column : get["column_indexes"].items) {
      const size_t index = ParseNumber<size_t>(column["index"].text).value_or(0) - 1;
      const bool is_known = index < fields.size() && column["child_indexes"].items.empty();
      chain.columns.push_back(is_known ? std::optional<PlanColumn>({{fields[index].name}, fields[index].type})
                                       : std::nullopt);
    }
    return chain;
  }

  void EndChain(std::optional<ScanChain> chain, const Json* reader) {
    if (!chain) return;
    chain->reader = reader;
    if (reader != nullptr) chain->extremes = ExtremesOf(*reader, chain->columns);
    uses_[chain->source].push_back(*std::move(chain));
  }

  const std::deque<ScanSource>& sources_;
  const TimeZone& zone_;
  std::vector<std::vector<ScanChain>> uses_;
};

// A predicate that cannot be bound, such as one on a hidden column, becomes `unsure`.
Filter BindWhatCan(const Expr& expr, const Schema& schema, Op unsure) {
  if (expr.children.empty()) return Bind(expr, schema).value_or(Filter{unsure});
  std::vector<Filter> parts;
  for (const Expr& child : expr.children) parts.push_back(BindWhatCan(child, schema, unsure));
  return Connect(expr.op, std::move(parts));
}

Filter SufficientFilter(const ScanChain& chain, const ScanSource& source) {
  return BindWhatCan(Connect(Op::kAnd, chain.sufficient), *source.spec.version.schema, Op::kFalse);
}

// Rows that stand in for whole files meet DuckDB's own filter, and must pass it as those files' rows would.
bool CanFoldFiles(const ScanSource& source, const ScanChain& only_use) {
  return only_use.extremes && !source.is_target && !source.files.only && !source.files.skips &&
         source.spec.filter == SufficientFilter(only_use, source) && JudgesColumnsApart(source.spec.filter);
}

// Null if DuckDB cannot give one.
Result<Json> ProbePlan(Engine& engine, const std::string& query) {
  const Result<std::optional<std::string>> text =
      engine.Run(std::string(kDisableOptimizers)).and_then([&](const auto&) {
        return engine.Run(
            std::format("SELECT json_serialize_plan({}, optimize := true)", Quote(query, '\'')));
      });
  const Json plan = ParseJson(text.value_or("").value_or("")).value_or(Json());
  const bool succeeded = plan["plans"].items.size() == 1;
  if (!succeeded) TRY(engine.Restart());  // A failure may have spoilt the transaction.
  TRY(engine.Run("RESET disabled_optimizers"));
  return succeeded ? plan["plans"].items[0] : Json();
}

}  // namespace

Result<Filter> SurelyKeptBy(Engine& engine, const std::string& query, const TimeZone& zone) {
  const std::deque<ScanSource>& sources = engine.scans().sources;
  std::optional<ScanChain> chain = PlanWalker(sources, zone).Visit(TRY(ProbePlan(engine, query)));
  if (!chain || chain->source + 1 != sources.size()) return Filter{Op::kFalse};
  return SufficientFilter(*chain, sources.back());
}

Result<std::optional<CountedRows>> PushFiltersDown(Engine& engine, const std::string& query,
                                                   const TimeZone& zone) {
  std::deque<ScanSource>& sources = engine.scans().sources;
  const Json plan = TRY(ProbePlan(engine, query));
  const std::vector<std::vector<ScanChain>> uses = PlanWalker(sources, zone).Walk(plan);
  std::optional<CountedRows> counted;
  for (size_t i = 0; i < sources.size(); ++i) {
    if (uses[i].empty() || sources[i].metadata_table) continue;
    // An inlined CTE reads one source in several places, and each needs its rows.
    std::vector<Expr> conditions;
    for (const ScanChain& use : uses[i]) conditions.push_back(Connect(Op::kAnd, use.conditions));
    ScanSpec& spec = sources[i].spec;
    spec.filter = Connect<Filter>(Op::kAnd, {spec.filter, BindWhatCan(Connect(Op::kOr, std::move(conditions)),
                                                                      *spec.version.schema, Op::kTrue)});
    const ScanChain& use = uses[i][0];
    if (uses[i].size() > 1 || !CanFoldFiles(sources[i], use)) continue;
    sources[i].use = std::ranges::contains(*use.extremes, Extreme::kCountOfRows) ? RowUse::kExtremesAndCount
                                                                                 : RowUse::kExtremes;
    if (auto columns = CountsInResult(plan, *use.reader, *use.extremes)) counted = {i, *std::move(columns)};
  }
  return counted;
}

}  // namespace bergy
