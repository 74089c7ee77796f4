#include <format>

#include "cli/output.h"

namespace bergy::cli {
namespace {

struct LoadArguments {
  std::string table;
  std::vector<std::string> files;
  std::vector<std::string> properties;

  LoadOptions options;
};

Status RunLoad(Invocation& call, LoadArguments& arguments) {
  for (std::string& column : arguments.options.key) column = CLI::detail::trim_copy(column);
  arguments.options.properties = PropertiesOf(arguments.properties);
  const Result<LoadResult> loaded =
      LoadFiles(call.warehouse, arguments.table, arguments.files, arguments.options);
  if (!loaded) return std::unexpected(loaded.error());
  const std::optional<SnapshotInfo> snapshot =
      loaded->rows + loaded->rows_removed > 0 ? loaded->table.CurrentSnapshot() : std::nullopt;
  std::string summary = std::format("loaded {} into {}{}", Counted(loaded->rows, "row"),
                                    loaded->created ? "new table " : "", loaded->table.name());
  if (loaded->rows_removed > 0) summary += ", in place of " + Counted(loaded->rows_removed, "row");
  if (snapshot)
    summary += std::format(": {}, snapshot {}", Counted(loaded->data_files, "data file"), snapshot->id);
  call.committed.push_back(summary);
  call.terminal.Say(summary);
  if (call.wants_prose()) return {};
  return PrintRecord(call, {{"table", loaded->table.name()},
                            {"created", loaded->created},
                            {"rows", loaded->rows},
                            {"rows_removed", loaded->rows_removed},
                            {"data_files", loaded->data_files},
                            {"snapshot_id", snapshot ? Cell(snapshot->id) : Cell()}});
}

}  // namespace

Command AddLoadCommand(CLI::App& app) {
  const auto arguments = std::make_shared<LoadArguments>();
  LoadOptions& options = arguments->options;
  CLI::App* load = app.add_subcommand("load", "Put Parquet, CSV or JSON files into a table, in one commit");
  load->footer(
      "The table and its namespace are created if they are missing. No value is rounded or cut.\n\n"
      "Example:\n  bergy load db.events 2024/*.csv --partition-by 'day(ts)' --sort-by 'ts, id'");
  load->add_option("TABLE", arguments->table, "Such as db.events")->required();
  load->add_option("FILE", arguments->files, "Files, folders or patterns; - is standard input")->required();
  load->add_option("--partition-by", options.partition_by, "Such as 'day(ts), bucket(16, id)'");
  load->add_option("--sort-by", options.sort_by, "Such as 'ts DESC, id'");
  load->add_option("--property", arguments->properties, "A table property")
      ->check(KeyValue())
      ->allow_extra_args(false)
      ->type_name("KEY=VALUE");
  CLI::Option* overwrite = load->add_flag("--overwrite", options.overwrite, "Replace all the table's rows");
  load->add_option("--key", options.key,
                   "Upsert: replace the rows that have the same values of these columns")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->excludes(overwrite)
      ->type_name("COLS");
  load->add_flag("--evolve", options.evolve, "Add the columns that the table lacks, and widen narrow ones");
  load->add_option("--timezone", options.timezone, "Of times that have none (default UTC)");
  load->add_option("--input-format", options.format, "Default: by content and name")
      ->check(CLI::IsMember({"parquet", "csv", "tsv", "json", "jsonl"}))
      ->type_name("");
  load->add_option("--encoding", options.encoding, "Of text, such as windows-1252 (default UTF-8)");
  load->add_option("--delimiter", options.delimiter,
                   "Of CSV: one character, or tab (default: by the header)");
  load->add_option("--skip-lines", options.skip_lines, "Of CSV: how many lines are above the header")
      ->check(CLI::NonNegativeNumber.description(""));
  load->add_option("--null", options.null_texts, "Of CSV: a cell that means null, such as NA")
      ->allow_extra_args(false);
  return {load, [arguments](Invocation& call) { return RunLoad(call, *arguments); }};
}

}  // namespace bergy::cli
