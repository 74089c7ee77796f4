// What every command is given, and how it is declared.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <string>
#include <vector>

#include "bergy/bergy.h"
#include "cli/terminal.h"

namespace bergy::cli {

struct Invocation {
  Warehouse warehouse;
  TextFormat format;
  bool format_was_chosen;
  TextOptions text;
  Terminal& terminal;
  std::atomic<bool>& cancel;
  std::string program;                 // For advice: "bergy", with the options that lead to this warehouse.
  std::vector<std::string> committed;  // So far, for the message if something fails later.

  bool found_faults = false;
  std::vector<std::string> record_header;  // The last that PrintMoreCells gave in CSV.

  bool wants_json() const { return format == TextFormat::kJson || format == TextFormat::kJsonLines; }
  // A report on one thing is for people unless another format is asked for, even in a pipe.
  bool wants_prose() const { return format == TextFormat::kTable || !format_was_chosen; }
};

struct Command {
  CLI::App* parser;
  std::function<Status(Invocation&)> run;
  // A signal does not cancel its work. It watches Invocation::cancel, and comes to an end by itself.
  bool finishes_on_signal = false;
  bool plans_again = false;  // And so gains from the cache of manifests.
};

Command AddSqlCommand(CLI::App& app);
Command AddLoadCommand(CLI::App& app);
Command AddIngestCommand(CLI::App& app);
Command AddScanCommand(CLI::App& app);
Command AddPlanCommand(CLI::App& app);
Command AddChangesCommand(CLI::App& app);
Command AddLsCommand(CLI::App& app);
Command AddDescribeCommand(CLI::App& app);
Command AddLogCommand(CLI::App& app);
Command AddRollbackCommand(CLI::App& app);
Command AddMaintainCommand(CLI::App& app);
Command AddDoctorCommand(CLI::App& app);
Command AddVerifyCommand(CLI::App& app);
Command AddRepairCommand(CLI::App& app);
Command AddCopyCommand(CLI::App& app);
Command AddRelocateCommand(CLI::App& app);
Command AddServeCommand(CLI::App& app);
Command AddAccessCommand(CLI::App& app);

// Runs `work` on a table, or on each table of a namespace, or with no name on all. One that fails does not
// stop the others.
Status ForEachTable(Invocation& call, const std::string& name,
                    const std::function<Status(const Table&)>& work);

}  // namespace bergy::cli
