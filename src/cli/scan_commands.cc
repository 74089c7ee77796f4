#include <arrow/record_batch.h>

#include <format>

#include "cli/output.h"

namespace bergy::cli {
namespace {

struct ScanArguments {
  std::string table;
  ScanOptions options;
  std::string output;
  bool list_files = false;
  bool row_groups = false;
};

void AddScanOptions(CLI::App& command, ScanArguments& arguments) {
  command
      .add_option("TABLE", arguments.table,
                  "Such as db.events, or the path of a table's folder or metadata file")
      ->required();
  command
      .add_option("--where", arguments.options.filter,
                  "Columns compared with literals, joined by AND, OR and NOT")
      ->type_name("EXPR");
  command.add_option("--at", arguments.options.at, "A snapshot id, a branch or tag, or a time")
      ->type_name("VERSION");
}

Status RunScan(Invocation& call, ScanArguments& arguments) {
  for (std::string& column : arguments.options.columns) column = CLI::detail::trim_copy(column);
  const auto rows = call.warehouse.LoadTable(arguments.table).and_then([&](const Table& table) {
    return table.Scan(arguments.options);
  });
  if (!rows) return std::unexpected(rows.error());
  return PrintOrSaveRows(call, **rows, arguments.output);
}

std::vector<std::pair<std::string, Cell>> PlanRecord(const PlanSummary& plan, bool row_groups) {
  std::vector<std::pair<std::string, Cell>> record = {{"snapshot_id", CellOf(plan.snapshot_id)},
                                                      {"files", plan.files},
                                                      {"records", plan.records},
                                                      {"bytes", plan.bytes},
                                                      {"delete_files", plan.delete_files.count},
                                                      {"manifests", plan.total_manifests}};
  const auto add = [&](std::string_view what, std::string_view level, const Skipped& skipped) {
    record.emplace_back(std::format("{}s_skipped_by_{}", what, level), skipped.count);
    record.emplace_back(std::format("{}_bytes_skipped_by_{}", what, level), skipped.bytes);
  };
  add("manifest", "summary", plan.manifests_by_partition);
  add("file", "summary", {plan.files_in_skipped_manifests, plan.bytes_in_skipped_manifests});
  add("file", "partition", plan.files_by_partition);
  add("file", "bounds", plan.files_by_bounds);
  record.emplace_back("requests", plan.requests);
  record.emplace_back("bytes_fetched", plan.bytes_fetched);
  if (!row_groups) return record;
  record.emplace_back("row_groups", plan.total_row_groups);
  add("row_group", "bounds", plan.row_groups_by_bounds);
  add("row_group", "bloom_filter", plan.row_groups_by_bloom_filter);
  record.emplace_back("rows_skipped_by_page_index", plan.rows_by_page_index);
  return record;
}

Status PrintPlan(Invocation& call, const Table& table, const ScanArguments& arguments) {
  const Result<PlanSummary> plan = table.Plan(arguments.options, {.row_groups = arguments.row_groups});
  if (!plan) return std::unexpected(plan.error());
  if (!call.wants_prose()) return PrintRecord(call, PlanRecord(*plan, arguments.row_groups));
  std::string text = table.name() + (plan->snapshot_id ? std::format(" at snapshot {}\n", *plan->snapshot_id)
                                                       : ", which has no snapshot\n");
  for (const std::string& line : DescribePlan(*plan)) text += "  " + line + '\n';
  if (!arguments.row_groups && plan->files > 0)
    text += "  (--row-groups opens these files to show what is skipped within them)\n";
  return call.terminal.Print(text);
}

Status RunPlan(Invocation& call, const ScanArguments& arguments) {
  const Result<Table> table = call.warehouse.LoadTable(arguments.table);
  if (!table) return std::unexpected(table.error());
  // Data formats have room for the list or the totals, not for both.
  if (!arguments.list_files || call.format == TextFormat::kTable) {
    if (const Status printed = PrintPlan(call, *table, arguments); !printed || !arguments.list_files)
      return printed;
  }
  const Result<int64_t> listed = table->PlanFiles(arguments.options).and_then([&](const auto& files) {
    return PrintRows(call, *files);
  });
  return listed || call.terminal.output_closed() ? Status() : std::unexpected(listed.error());
}

}  // namespace

Command AddScanCommand(CLI::App& app) {
  const auto arguments = std::make_shared<ScanArguments>();
  CLI::App* scan = app.add_subcommand("scan", "Print a table's rows, or write them to a file");
  scan->footer(
      "Example:\n  bergy scan db.events --where \"ts >= '2024-01-15' AND kind = 'click'\" --select id,ts -o "
      "clicks.parquet");
  AddScanOptions(*scan, *arguments);
  scan->add_option("--select", arguments->options.columns, "Columns, with commas between")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("COLS");
  scan->add_option("--limit", arguments->options.limit, "Stop after so many rows")
      ->check(CLI::Range(int64_t{0}, INT64_MAX).description(""))
      ->type_name("N");
  scan->add_option("-o,--output", arguments->output, "A .parquet, .csv, .json or .jsonl file")
      ->type_name("FILE");
  return {scan, [arguments](Invocation& call) { return RunScan(call, *arguments); }};
}

Command AddPlanCommand(CLI::App& app) {
  const auto arguments = std::make_shared<ScanArguments>();
  CLI::App* plan = app.add_subcommand("plan", "Show what a scan would skip and what it would read");
  plan->footer("Example:\n  bergy plan db.events --where \"ts >= '2024-01-15'\" --files");
  AddScanOptions(*plan, *arguments);
  plan->add_flag("--files", arguments->list_files, "List the files left to read");
  plan->add_flag("--row-groups", arguments->row_groups,
                 "Also open those files, to prune by row group, bloom filter and page");
  return {plan, [arguments](Invocation& call) { return RunPlan(call, *arguments); }};
}

}  // namespace bergy::cli
