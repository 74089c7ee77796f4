// verify and repair.
#include <format>
#include "cli/advice.h"
#include "cli/output.h"

namespace bergy::cli {
namespace {

std::string JsonOfFaults(const std::vector<Fault>& faults) {
  std::vector<std::string> items;
  for (const Fault& fault : faults)
    items.push_back(JsonObject()
                        .Add("kind", fault.kind)
                        .Add("file", fault.file)
                        .Add("message", fault.message)
                        .AddJson("snapshots", "[" + CLI::detail::join(fault.snapshots, ",") + "]")
                        .text());
  return JsonArray(items);
}

std::string ProseOf(const Fault& fault, const Table& table) {
  const std::vector<int64_t>& ids = fault.snapshots;
  const std::string which =
      ids.size() <= 3 ? CLI::detail::join(ids, ", ") : std::format("{} to {}", ids.front(), ids.back());
  const bool is_current = std::ranges::contains(ids, table.CurrentSnapshot().value_or(SnapshotInfo()).id);
  return std::format("{}: {}\n  {}\n  in {}{}: {}\n", fault.kind, fault.file, fault.message,
                     Counted(std::ssize(ids), "snapshot"), is_current ? ", now too" : ", no longer current",
                     which);
}

std::string AdviceOn(const Invocation& call, const Table& table, std::optional<int64_t> newest_whole) {
  if (!newest_whole) return "No snapshot of the current history is whole.\n";
  if (newest_whole == table.CurrentSnapshot().value_or(SnapshotInfo()).id)
    return "The current snapshot is whole. The faults go when the older ones expire.\n";
  return std::format("The newest whole snapshot is {0}: {1} rollback {2} --to {0}\n", *newest_whole,
                     call.program, QuoteForShell(table.name()));
}

std::string ProseOf(const Invocation& call, const Verification& result, const Table& table, bool quick) {
  std::string text;
  for (const Fault& fault : result.faults) text += ProseOf(fault, table);
  for (const Fault& note : result.notes) text += std::format("note: {}: {}\n", note.file, note.message);
  text += std::format("{}: {} in {}, {} and {} ({}, {})\n", table.name(),
                      result.faults.empty() ? "no fault" : Counted(std::ssize(result.faults), "fault"),
                      Counted(result.snapshots, "snapshot"), Counted(result.manifests, "manifest"),
                      Counted(result.files, "file"), FormatByteSize(result.bytes),
                      quick ? "not read" : Counted(result.rows, "row"));
  if (result.newly_sealed_files == 0 && result.unsealed_files > 0)
    text += std::format("There is no checksum for {}; --seal records them.\n",
                        Counted(result.unsealed_files, "file"));
  return result.faults.empty() ? text
                               : text + AdviceOn(call, table, result.newest_whole_snapshot) +
                                     std::format("To see what can be mended: {} repair {} --dry-run\n",
                                                 call.program, QuoteForShell(table.name()));
}

Status PrintVerification(Invocation& call, const Table& table, const Verification& result, bool quick) {
  if (call.wants_prose()) return call.terminal.Print(ProseOf(call, result, table, quick));
  if (!call.wants_json()) {
    std::vector<std::vector<Cell>> rows;
    for (const Fault& fault : result.faults)
      rows.push_back(
          {table.name(), fault.kind, fault.file, fault.message, CLI::detail::join(fault.snapshots, " ")});
    return PrintMoreCells(call, {"table", "kind", "file", "message", "snapshots"}, rows);
  }
  return call.terminal.Print(JsonObject()
                                 .Add("table", table.name())
                                 .AddJson("faults", JsonOfFaults(result.faults))
                                 .AddJson("notes", JsonOfFaults(result.notes))
                                 .Add("newest_whole_snapshot", CellOf(result.newest_whole_snapshot))
                                 .Add("snapshots", result.snapshots)
                                 .Add("manifests", result.manifests)
                                 .Add("files", result.files)
                                 .Add("bytes", result.bytes)
                                 .Add("rows", result.rows)
                                 .Add("unsealed_files", result.unsealed_files)
                                 .Add("newly_sealed_files", result.newly_sealed_files)
                                 .text() +
                             "\n");
}

Status RunVerify(Invocation& call, const Table& table, const VerifyOptions& options) {
  return Verify(table, options).and_then([&](const Verification& result) {
    call.found_faults |= !result.faults.empty();
    if (result.newly_sealed_files > 0)
      call.terminal.Say(call.committed.emplace_back(
          std::format("sealed {} of {}", Counted(result.newly_sealed_files, "file"), table.name())));
    if (options.seal && !result.faults.empty()) call.terminal.Say("nothing is sealed while there are faults");
    return PrintVerification(call, table, result, options.quick);
  });
}

std::string ProseOf(const Invocation& call, const RepairPlan& plan, const Table& table,
                    const RepairOptions& options) {
  std::string text = plan.steps.empty() && plan.unmended.empty() ? table.name() + " needs no repair\n" : "";
  for (const std::string& step : plan.steps)
    text += std::format("{} {}\n", options.dry_run ? "would" : "will", step);
  for (const Fault& fault : plan.unmended) text += "not mended: " + ProseOf(fault, table);
  const bool has_loss = std::ranges::any_of(plan.unmended, [](const Fault& fault) {
    return fault.kind == "missing" || fault.kind == "checksum" || fault.kind == "damaged" ||
           fault.kind == "row-count";
  });
  if (has_loss && !options.drop_lost)
    text += "Put lost files back from a copy if you can. Otherwise --drop-lost gives their rows up.\n";
  return plan.unmended.empty() && plan.dropped_files == 0
             ? text
             : text + AdviceOn(call, table, plan.newest_whole_snapshot);
}

Status RunRepair(Invocation& call, const Table& table, const RepairOptions& options) {
  const auto show = [&](const RepairPlan& plan) {
    if (call.wants_prose()) std::ignore = call.terminal.Print(ProseOf(call, plan, table, options));
  };
  return Repair(table, options, show).and_then([&](const RepairPlan& plan) {
    call.found_faults = !plan.unmended.empty();
    if (!options.dry_run && !plan.steps.empty())
      call.terminal.Say(call.committed.emplace_back(std::format(
          "repaired {}: {} corrected, {} dropped, {} lost", table.name(),
          Counted(plan.corrected_files, "file"), plan.dropped_files, Counted(plan.lost_rows, "row"))));
    if (call.wants_prose()) return Status();
    return PrintRecord(call, {{"steps", CLI::detail::join(plan.steps, "\n")},
                              {"corrected_files", plan.corrected_files},
                              {"dropped_files", plan.dropped_files},
                              {"lost_rows", plan.lost_rows},
                              {"revived_rows", plan.revived_rows},
                              {"unmended_faults", std::ssize(plan.unmended)},
                              {"newest_whole_snapshot", CellOf(plan.newest_whole_snapshot)}});
  });
}

}  // namespace

Command AddVerifyCommand(CLI::App& app) {
  const auto name = std::make_shared<std::string>();
  const auto options = std::make_shared<VerifyOptions>();
  CLI::App* verify =
      app.add_subcommand("verify", "Hold every file of every snapshot to what the metadata says of it");
  verify->footer("The exit code is 5 if there are faults.\n\nExample:\n  bergy verify db.events");
  verify->add_option("TABLE", *name, "Such as db.events, a path, or a namespace (default: all tables)");
  CLI::Option* quick = verify->add_flag("--quick", options->quick, "Read no rows");
  verify->add_flag("--seal", options->seal, "If all is well, record checksums for other engines' files")
      ->excludes(quick);
  return {verify, [name, options](Invocation& call) {
            // Else a check of the wrong folder, or of one that lost its catalog, would pass.
            if (Status exists = name->empty() ? CheckWarehouseExists(call) : Status(); !exists) return exists;
            return ForEachTable(call, *name,
                                [&](const Table& table) { return RunVerify(call, table, *options); });
          }};
}

Command AddRepairCommand(CLI::App& app) {
  const auto name = std::make_shared<std::string>();
  const auto options = std::make_shared<RepairOptions>();
  CLI::App* repair = app.add_subcommand("repair", "Correct false statistics, in a new snapshot");
  repair->footer(
      "The exit code is 5 if faults are left in the current snapshot.\n\nExample:\n  bergy repair db.events "
      "--dry-run");
  repair->add_option("TABLE", *name, "Such as db.events")->required();
  repair->add_flag("--dry-run", options->dry_run, "Only show the plan");
  repair->add_flag("--drop-lost", options->drop_lost,
                   "Take missing and damaged files out, and lose their rows");
  return {repair, [name, options](Invocation& call) {
            return call.warehouse.LoadTable(*name).and_then(
                [&](const Table& table) { return RunRepair(call, table, *options); });
          }};
}

}  // namespace bergy::cli
