#include "base/text.h"
#include "columns/cells.h"
#include "sql/query.h"
#include "sql/statements.h"

namespace bergy {
namespace {

Result<std::vector<std::string>> DescribeSource(const ScanSource& source, bool has_run) {
  std::vector<std::string> lines = {"Scan of " + source.label};
  if (source.metadata_table) return lines;
  const ScanSpec& spec = source.spec;
  if (spec.version.snapshot != nullptr) lines[0] += std::format(" at snapshot {}", spec.version.snapshot->id);
  lines.push_back(
      std::format("  {:<22}{}", "filter",
                  spec.filter.op == Op::kTrue ? "none" : ToString(spec.filter, *spec.version.schema)));
  const PlanSummary plan =
      has_run && source.last_scan ? source.last_scan->summary() : TRY(At(source.label, PlanScan(spec, {})));
  for (const std::string& line : DescribePlan(plan)) lines.push_back("  " + line);
  if (source.folded)
    lines.push_back(
        std::format("  {:<22}answers for {}", "metadata alone", Counted(source.folded->files(), "file")));
  return lines;
}

}  // namespace

Outcome Explain(Session& session, TokenCursor& cursor) {
  const bool analyze = cursor.Accept("ANALYZE");
  if (!cursor.Accept("EXTENDED")) cursor.Accept("FORMATTED");
  if (!SeesQuery(cursor)) return cursor.Unexpected("a query to explain");
  const BoundQuery query = TRY(BindQuery(session, cursor.TakeRest()));
  const ReaderPtr rows = TRY(RunBoundQuery(session, query, analyze ? "EXPLAIN ANALYZE " : "EXPLAIN ")).rows;
  std::string engine_plan;
  while (const BatchPtr batch = TRY(FromArrow(rows->Next()))) {
    for (int64_t row = 0; row < batch->num_rows(); ++row)
      engine_plan += FormatValue(ValueAt(*batch->columns().back(), row), {TypeId::kString});
  }

  std::vector<std::vector<Datum>> lines;
  for (const ScanSource& source : session.engine->scans().sources) {
    for (const std::string& line : TRY(DescribeSource(source, analyze))) lines.push_back({line});
  }
  for (const std::string& line : Split(Trim(engine_plan), '\n')) {
    // DuckDB repeats the query, which by now is not what the user typed.
    if (!line.starts_with("EXPLAIN ANALYZE")) lines.push_back({line});
  }
  return TextRows({"plan"}, lines);
}

}  // namespace bergy
