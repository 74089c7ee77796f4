#include <algorithm>
#include <format>

#include "cli/load_options.h"
#include "cli/output.h"

namespace bergy::cli {
namespace {

struct LoadArguments {
  std::string table;
  std::vector<std::string> files;
  bool dry_run = false;

  LoadOptions options;
};

Status PrintPreview(Invocation& call, const LoadArguments& arguments, const LoadPreview& preview) {
  const std::string& table = arguments.table;
  std::vector<std::string> files;
  std::vector<std::string> columns;
  std::vector<std::vector<Cell>> cells;
  for (const auto& [name, how] : preview.files)
    files.push_back(JsonObject().Add("file", name).Add("read_as", how).text());
  for (const Field& field : preview.schema.fields) {
    columns.push_back(JsonObject().Add("name", field.name).Add("type", ToString(field.type)).text());
    cells.push_back({field.name, ToString(field.type)});
  }
  if (call.wants_json()) {
    return call.terminal.Print(JsonObject()
                                   .Add("table", table)
                                   .Add("creates", preview.creates)
                                   .Add("rows", preview.rows)
                                   .AddJson("files", JsonArray(files))
                                   .AddJson("columns", JsonArray(columns))
                                   .text() +
                               '\n');
  }
  if (call.wants_prose()) {
    std::string text;
    for (const auto& [name, how] : preview.files) text += std::format("{}: {}\n", name, how);
    text += std::format("would load {} into {}{}{}\n", Counted(preview.rows, "row"),
                        preview.creates ? "new table " : "", table,
                        arguments.options.overwrite && !preview.creates ? ", in place of all its rows" : "");
    if (Status printed = call.terminal.Print(text); !printed) return printed;
    call.format = TextFormat::kTable;
  }
  return PrintCells(call, {"column", "type"}, cells);
}

Status RunLoad(Invocation& call, const LoadArguments& arguments) {
  if (arguments.dry_run) {
    return PreviewLoad(call.warehouse, arguments.table, arguments.files, arguments.options)
        .and_then([&](const LoadPreview& preview) { return PrintPreview(call, arguments, preview); });
  }
  const Result<LoadResult> loaded =
      LoadFiles(call.warehouse, arguments.table, arguments.files, arguments.options);
  if (!loaded) return std::unexpected(loaded.error());
  const std::vector<RefInfo> refs = loaded->table.Refs();
  const auto head = std::ranges::find(refs, loaded->branch, &RefInfo::name);
  const bool has_snapshot = loaded->rows + loaded->rows_removed > 0 && head != refs.end();
  std::string summary = std::format("loaded {} into {}{}", Counted(loaded->rows, "row"),
                                    loaded->created ? "new table " : "", loaded->table.name());
  if (loaded->branch != "main") summary += " on branch " + loaded->branch;
  if (loaded->rows_removed > 0) summary += ", in place of " + Counted(loaded->rows_removed, "row");
  if (has_snapshot)
    summary += std::format(": {}, snapshot {}", Counted(loaded->data_files, "data file"), head->snapshot_id);
  call.committed.push_back(summary);
  call.terminal.Say(summary);
  if (call.wants_prose()) return {};
  return PrintRecord(call, {{"table", loaded->table.name()},
                            {"created", loaded->created},
                            {"rows", loaded->rows},
                            {"rows_removed", loaded->rows_removed},
                            {"data_files", loaded->data_files},
                            {"snapshot_id", has_snapshot ? Cell(head->snapshot_id) : Cell()}});
}

}  // namespace

Command AddLoadCommand(CLI::App& app) {
  const auto arguments = std::make_shared<LoadArguments>();
  LoadOptions& options = arguments->options;
  CLI::App* load = app.add_subcommand("load", "Put files into a table, in one commit");
  load->footer(
      "Takes Parquet, ORC, Avro, Arrow, CSV, TSV and JSON.\nThe table and its namespace are created if they "
      "are missing. No value is rounded or cut.\n\n"
      "Example:\n  bergy load db.events 2024/*.csv --partition-by 'day(ts)' --sort-by 'ts, id'");
  load->add_option("TABLE", arguments->table, "Such as db.events")->required();
  load->add_option("FILE", arguments->files, "Files, folders or patterns; - is standard input")->required();
  AddLoadOptions(*load, options);
  load->add_option("--skip-footer", options.skip_footer, "Of CSV: how many rows at the end to leave out")
      ->check(CLI::Range(0, 1000).description(""))
      ->type_name("N");
  load->add_flag("--overwrite", options.overwrite, "Replace all the table's rows")->excludes("--key");
  load->add_flag("--dry-run", arguments->dry_run,
                 "Check every row, show what was inferred, and change nothing");
  return {load, [arguments](Invocation& call) { return RunLoad(call, *arguments); }};
}

}  // namespace bergy::cli
