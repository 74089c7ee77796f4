#include <unistd.h>

#include <algorithm>
#include <format>

#include "cli/advice.h"
#include "cli/argument_values.h"
#include "cli/command.h"
#include "cli/completions.h"

namespace bergy::cli {
namespace {

// See docs/commands.md.
// NOLINTNEXTLINE(*-use-enum-class)
enum ExitCode : uint8_t { kDone, kFailed, kUsage, kLostRace, kOutcomeUnknown, kFaults };

struct GlobalArguments {
  std::string warehouse;
  std::string catalog;
  std::vector<std::string> settings;
  std::vector<std::string> relocations;
  std::string format;
  std::string memory_limit;
  int threads = 0;
  TextOptions text;
};

void AddGlobalOptions(CLI::App& app, GlobalArguments& arguments) {
  const CLI::Validator size(
      [](const std::string& text) { return ParseByteSize(text).error_or(Error{}).message; }, "");
  app.add_option("-w,--warehouse", arguments.warehouse, "Where the tables are (default ./warehouse)")
      ->envname("BERGY_WAREHOUSE")
      ->type_name("DIR|URL");
  app.add_option(
         "--catalog", arguments.catalog,
         "sqlite:///PATH, postgresql://…, https://…, glue:, or a name from .bergy.yaml or .pyiceberg.yaml "
         "(default: catalog.db in the warehouse, or with -w s3://… the bucket itself)")
      ->envname("BERGY_CATALOG")
      ->type_name("NAME|URI");
  app.add_option("--set", arguments.settings, "A property of the catalog or storage, such as fsync=false")
      ->check(KeyValue())
      ->allow_extra_args(false)
      ->type_name("KEY=VALUE");
  app.add_option("--format", arguments.format, "Of the output (default: table on a terminal, else csv)")
      ->check(CLI::IsMember({"table", "csv", "json", "jsonl"}))
      ->type_name("");
  app.add_flag("--guard-formulas", arguments.text.guard_formulas,
               "In CSV, put ' before text that a spreadsheet would run");
  app.add_option("--relocate", arguments.relocations, "Read files recorded under OLD from NEW")
      ->check(KeyValue())
      ->allow_extra_args(false)
      ->type_name("OLD=NEW");
  app.add_option("--threads", arguments.threads, "Default: all cores")
      ->check(CLI::Range(1, 1024).description(""))
      ->type_name("N");
  app.add_option("--memory-limit", arguments.memory_limit, "Such as 2GB (default: half of what there is)")
      ->check(size)
      ->type_name("SIZE");
}

TextFormat FormatNamed(const std::string& name) {
  if (name == "json") return TextFormat::kJson;
  if (name == "jsonl") return TextFormat::kJsonLines;
  return name == "table" || (name.empty() && isatty(STDOUT_FILENO) != 0) ? TextFormat::kTable
                                                                         : TextFormat::kCsv;
}

Options OptionsOf(const GlobalArguments& arguments, Terminal& terminal) {
  Options options{
      .warehouse = arguments.warehouse,
      .catalog = arguments.catalog,
      .properties = PropertiesOf(arguments.settings),
      .threads = arguments.threads,
      .memory_limit = ParseByteSize(arguments.memory_limit)
                          .transform([](int64_t bytes) { return std::max<int64_t>(bytes, 1); })
                          .value_or(0),
      .on_progress = [&terminal](const Progress& progress) { terminal.ShowProgress(progress); },
      .on_warning =
          [&terminal](std::string_view message) { terminal.Say(std::format("warning: {}", message)); }};
  for (const auto& [from, to] : PropertiesOf(arguments.relocations))
    options.relocations.push_back({from, to});
  return options;
}

// Other settings may be secrets.
std::string ProgramOf(const GlobalArguments& arguments) {
  std::string program = "bergy";
  if (!arguments.warehouse.empty()) program += " -w " + QuoteForShell(arguments.warehouse);
  const bool may_hold_secret = arguments.catalog.find_first_of("@?") != std::string::npos;
  if (!arguments.catalog.empty())
    program += " --catalog " + (may_hold_secret ? "\"$BERGY_CATALOG\"" : QuoteForShell(arguments.catalog));
  for (const std::string& setting : arguments.settings) {
    if (setting.starts_with("catalog-name=")) program += " --set " + QuoteForShell(setting);
  }
  return program;
}

ExitCode ReportFailure(const Error& error, const std::vector<std::string>& committed, Terminal& terminal) {
  terminal.Say("error: " + error.message);
  if (!committed.empty()) terminal.Say("committed before the error:");
  for (const std::string& change : committed) terminal.Say("  " + change);
  if (error.kind == ErrorKind::kCommitUnknown) return kOutcomeUnknown;
  return error.kind == ErrorKind::kConflict && committed.empty() ? kLostRace : kFailed;
}

ExitCode Run(const Command& command, const GlobalArguments& arguments) {
  Terminal terminal;
  const std::shared_ptr<std::atomic<bool>> cancel = CancelOnSignals();
  Options options = OptionsOf(arguments, terminal);
  if (!command.finishes_on_signal) options.cancel = cancel;
  if (!command.plans_again) options.properties.emplace(kManifestCacheKey, "0");
  const Result<Warehouse> warehouse = Warehouse::Open(options);
  if (!warehouse) return ReportFailure(warehouse.error(), {}, terminal);

  Invocation call{
      *warehouse, FormatNamed(arguments.format), !arguments.format.empty(), arguments.text, terminal,
      *cancel,    ProgramOf(arguments)};
  const Status status = command.run(call);
  terminal.EndProgress();
  if (status) return call.found_faults ? kFaults : kDone;
  const ExitCode code = ReportFailure(status.error(), call.committed, terminal);
  const std::string& name = command.parser->get_name();
  if (name != "verify" && name != "repair" && name != "load" && name != "ingest")
    AdviseOnDamage(call, status.error());
  return code;
}

int Main(int argc, char** argv) {
  CLI::App app("Apache Iceberg tables: load, stream, query, change, travel in time, maintain, verify, serve.",
               "bergy");
  app.footer(
      "Example:\n  bergy load db.events events.csv --partition-by 'day(ts)'\n  bergy sql -c 'SELECT count(*) "
      "FROM db.events'\n\n"
      "Exit codes: 0 done, 1 failed, 2 wrong usage, 3 lost to another commit, 4 commit outcome unknown, 5 "
      "faults found.");
  app.set_version_flag("--version", std::format("bergy {}", Version()));
  app.get_formatter()->enable_footer_formatting(false);
  app.fallthrough()->require_subcommand(0, 1);
  GlobalArguments arguments;
  AddGlobalOptions(app, arguments);
  const std::vector<Command> commands = {
      AddSqlCommand(app),    AddLoadCommand(app),     AddIngestCommand(app),   AddScanCommand(app),
      AddPlanCommand(app),   AddChangesCommand(app),  AddLsCommand(app),       AddDescribeCommand(app),
      AddLogCommand(app),    AddRollbackCommand(app), AddMaintainCommand(app), AddDoctorCommand(app),
      AddVerifyCommand(app), AddRepairCommand(app),   AddCopyCommand(app),     AddRelocateCommand(app),
      AddServeCommand(app),  AddAccessCommand(app)};
  std::string shell;
  const CLI::App* completions = AddCompletionsCommand(app, shell);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    const std::vector<std::string> unknown = app.remaining();
    if (app.get_subcommands().empty() && !unknown.empty() && !unknown[0].starts_with('-')) {
      const auto name = [](const CLI::App* command) { return command->get_name(); };
      std::cerr << std::format("error: bergy has no command {}; it has {}\n", unknown[0],
                               CLI::detail::join(app.get_subcommands({}), name, ", "));
      return kUsage;
    }
    if (app.exit(error) == 0) return kDone;
    std::cerr << UsageAdvice(app);
    return kUsage;
  }
  if (completions->parsed()) return std::cout << CompletionScript(app, shell) << std::flush ? kDone : kFailed;
  for (const Command& command : commands) {
    if (command.parser->parsed()) return Run(command, arguments);
  }
  std::cerr << app.help();
  return kUsage;
}

}  // namespace

}  // namespace bergy::cli

int main(int argc, char** argv) {
  try {
    return bergy::cli::Main(argc, argv);
  } catch (const std::exception& exception) {
    std::cerr << "error: " << exception.what() << '\n';
    return bergy::cli::kFailed;
  }
}
