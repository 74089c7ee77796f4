#include <unistd.h>

#include <algorithm>
#include <format>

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

// One letter more, less or different, or two swapped.
bool IsOneSlipFrom(std::string_view a, std::string_view b) {
  for (; !a.empty() && !b.empty() && a.front() == b.front(); b.remove_prefix(1)) a.remove_prefix(1);
  for (; !a.empty() && !b.empty() && a.back() == b.back(); b.remove_suffix(1)) a.remove_suffix(1);
  return (a.size() <= 1 && b.size() <= 1) || (a.size() == 2 && std::ranges::is_permutation(a, b));
}

// On the first word that the parser could not place. Empty if there is none to give.
std::string UsageAdvice(const CLI::App& app) {
  const std::vector<std::string> unknown = app.remaining(/*recurse=*/true);
  if (unknown.empty() || app.get_subcommands().empty()) return "";
  const CLI::App* command = app.get_subcommands()[0];
  if (!unknown[0].starts_with("--"))
    return command->get_name() == "sql" ? "Give statements with -c, or a file of them with -f.\n" : "";
  const std::string typed = unknown[0].substr(2, unknown[0].find('=') - 2);
  for (const CLI::App* owner : {command, &app}) {
    for (const CLI::Option* option : owner->get_options()) {
      for (const std::string& name : option->get_lnames()) {
        if (IsOneSlipFrom(typed, name) || (typed.size() >= 3 && name.starts_with(typed)))
          return std::format("Did you mean --{}?\n", name);
      }
    }
  }
  return "";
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

void AdviseOnDamage(Invocation& call, const Error& error) {
  if (error.kind == ErrorKind::kCorrupt)
    call.terminal.Say(std::format("to find all damaged files, and the way back: {} verify", call.program));
}

CLI::Validator KeyValue() {
  return {[](const std::string& text) {
            // What follows the key may be a secret.
            const std::string key = text.substr(0, text.find_first_of(": "));
            return text.find('=', 1) == std::string::npos
                       ? key + (key == text ? "" : "…") + " has no = between its two parts"
                       : "";
          },
          ""};
}

CLI::Validator Duration() {
  const std::map<std::string, double> units = {{"ms", 1}, {"s", 1000}, {"m", 60'000}, {"h", 3'600'000}};
  return CLI::AsNumberWithUnit(units, CLI::AsNumberWithUnit::UNIT_REQUIRED).description("");
}

Properties PropertiesOf(const std::vector<std::string>& pairs) {
  Properties properties;
  for (const std::string& pair : pairs)
    properties[pair.substr(0, pair.find('='))] = pair.substr(pair.find('=') + 1);
  return properties;
}

}  // namespace bergy::cli

int main(int argc, char** argv) {
  try {
    return bergy::cli::Main(argc, argv);
  } catch (const std::exception& exception) {
    std::cerr << "error: " << exception.what() << '\n';
    return bergy::cli::kFailed;
  }
}
