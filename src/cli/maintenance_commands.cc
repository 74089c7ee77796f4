// maintain and doctor.
#include <format>
#include "cli/output.h"

namespace bergy::cli {
namespace {

struct MaintainArguments {
  std::string name;
  std::optional<double> keep_days;
  MaintainOptions options;
};

Status RunMaintain(Invocation& call, MaintainArguments& arguments) {
  // As from a variable that is not set. To ForEachTable it would mean every table.
  if (arguments.name.empty()) return std::unexpected(Error{ErrorKind::kInvalid, "the table's name is empty"});
  MaintainOptions& options = arguments.options;
  if (arguments.keep_days) options.keep_ms = static_cast<int64_t>(*arguments.keep_days * 86'400'000);
  std::vector<std::vector<Cell>> rows;
  const Status done = ForEachTable(call, arguments.name, [&](const Table& table) {
    const size_t before = rows.size();
    Status maintained = Maintain(table, options, [&](const MaintenanceStep& step) {
      rows.push_back({table.name(), step.name, step.gain});
      const std::string line =
          std::format("{}: {}{}: {}", table.name(), options.dry_run ? "would " : "", step.name, step.gain);
      if (!options.dry_run) call.committed.push_back(line);
      if (call.wants_prose()) std::ignore = call.terminal.Print(line + "\n");
    });
    if (maintained && rows.size() == before) call.terminal.Say(table.name() + " needs nothing");
    return maintained;
  });
  const Status printed = call.wants_prose() ? Status() : PrintCells(call, {"table", "step", "gain"}, rows);
  return done ? printed : done;
}

Status RunDoctor(Invocation& call, const std::string& name) {
  std::vector<std::vector<Cell>> rows;
  const Status done = ForEachTable(call, name, [&](const Table& table) {
    return Diagnose(table).and_then([&](const std::vector<Ailment>& ailments) {
      std::string text = ailments.empty() ? table.name() + " is in good shape\n" : "";
      for (const Ailment& ailment : ailments) {
        const std::string fix = call.program + ailment.fix.substr(ailment.fix.find(' '));
        rows.push_back({table.name(), ailment.kind, ailment.evidence, fix});
        text += std::format("{}: {}: {}\n  {}\n", table.name(), ailment.kind, ailment.evidence, fix);
      }
      return call.wants_prose() ? call.terminal.Print(text) : Status();
    });
  });
  const Status printed =
      call.wants_prose() ? Status() : PrintCells(call, {"table", "kind", "evidence", "fix"}, rows);
  return done ? printed : done;
}

}  // namespace

Command AddMaintainCommand(CLI::App& app) {
  const auto arguments = std::make_shared<MaintainArguments>();
  CLI::App* maintain =
      app.add_subcommand("maintain", "Compact, expire and clean up, as far as a table needs it");
  maintain->footer("Other writers may go on meanwhile.\n\nExample:\n  bergy maintain db --dry-run");
  maintain->add_option("TABLE", arguments->name, "Such as db.events, or a namespace")->required();
  maintain->add_flag("--dry-run", arguments->options.dry_run, "Only say what would be done");
  maintain
      ->add_option("--keep-days", arguments->keep_days,
                   "Keep younger snapshots (default: the table's setting, or 7)")
      ->check(CLI::Range(0.0, 1e6).description(""))
      ->type_name("N");
  maintain
      ->add_option("--keep-snapshots", arguments->options.keep_snapshots,
                   "Keep at least so many (default: the table's setting, or 100)")
      ->check(CLI::Range(1, INT32_MAX).description(""))
      ->type_name("N");
  return {maintain, [arguments](Invocation& call) { return RunMaintain(call, *arguments); }};
}

Command AddDoctorCommand(CLI::App& app) {
  const auto name = std::make_shared<std::string>();
  CLI::App* doctor =
      app.add_subcommand("doctor", "Say what slows a table down, and the command that fixes it");
  doctor->footer("Reads only metadata.\n\nExample:\n  bergy doctor db.events");
  doctor->add_option("TABLE", *name, "Such as db.events, a path, or a namespace (default: all tables)");
  return {doctor, [name](Invocation& call) { return RunDoctor(call, *name); }};
}

}  // namespace bergy::cli
