#include "cli/output.h"

namespace bergy::cli {
namespace {

struct ChangesArguments {
  std::string table;
  ChangesOptions options;
  std::string output;
};

Status RunChanges(Invocation& call, ChangesArguments& arguments) {
  for (std::string& column : arguments.options.key) column = CLI::detail::trim_copy(column);
  const auto rows = call.warehouse.LoadTable(arguments.table).and_then([&](const Table& table) {
    return table.Changes(arguments.options);
  });
  if (!rows) return std::unexpected(rows.error());
  // An aligned table holds its first rows back.
  if (arguments.options.follow && call.format == TextFormat::kTable) call.format = TextFormat::kCsv;
  const Status printed = PrintOrSaveRows(call, **rows, arguments.output);
  return arguments.options.follow && call.cancel ? Status() : printed;
}

}  // namespace

Command AddChangesCommand(CLI::App& app) {
  const auto arguments = std::make_shared<ChangesArguments>();
  ChangesOptions& options = arguments->options;
  CLI::App* changes =
      app.add_subcommand("changes", "Print the rows that commits inserted, deleted and updated");
  changes->footer(
      "A VERSION is a snapshot id, a branch or tag, or a time.\n\nExample:\n  bergy changes db.orders --from "
      "1234567890 --key id --follow");
  changes->add_option("TABLE", arguments->table, "Such as db.events, or a path")->required();
  changes->add_option("--from", options.from, "Start after this (default: at the oldest snapshot)")
      ->type_name("VERSION");
  changes->add_option("--to", options.to, "End with this (default: the current snapshot)")
      ->type_name("VERSION");
  CLI::Option* key = changes
                         ->add_option("--key", options.key,
                                      "Pair deletes and inserts into updates by these columns, or by _row_id")
                         ->delimiter(',')
                         ->allow_extra_args(false)
                         ->type_name("COLS");
  changes
      ->add_flag("--carry-overs", options.carry_overs,
                 "Also show the rows that were only copied to a new file")
      ->excludes(key);
  CLI::Option* follow = changes->add_flag("--follow", options.follow, "Go on with new commits until Ctrl-C");
  changes->add_option("-o,--output", arguments->output, "A .parquet, .csv, .json or .jsonl file")
      ->excludes(follow)
      ->type_name("FILE");
  return {changes, [arguments](Invocation& call) { return RunChanges(call, *arguments); }};
}

}  // namespace bergy::cli
