// Commands that take a table or a whole namespace.
#include <format>
#include "cli/advice.h"
#include "cli/command.h"

namespace bergy::cli {
namespace {

// Nothing if the name is that of no namespace.
Result<std::optional<std::vector<std::string>>> TablesUnder(const Warehouse& warehouse,
                                                            const std::string& name) {
  const Result<std::vector<std::string>> spaces = warehouse.ListNamespaces();
  if (!spaces) return std::unexpected(spaces.error());
  std::optional<std::vector<std::string>> tables;
  if (name.empty()) tables.emplace();
  for (const std::string& space : *spaces) {
    if (!name.empty() && space != name && !space.starts_with(name + ".")) continue;
    const Result<std::vector<std::string>> some = warehouse.ListTables(space);
    if (!some) return std::unexpected(some.error());
    (tables ? *tables : tables.emplace()).append_range(*some);
  }
  return tables;
}

}  // namespace

Status ForEachTable(Invocation& call, const std::string& name,
                    const std::function<Status(const Table&)>& work) {
  const Result<Table> table = name.empty() ? std::unexpected(Error()) : call.warehouse.LoadTable(name);
  if (table) return work(*table);
  const auto names = TablesUnder(call.warehouse, name);
  if (!names || !*names) return std::unexpected(names ? table.error() : names.error());
  if ((*names)->empty()) WarnIfNoWarehouse(call);
  int64_t failures = 0;
  for (const std::string& each : **names) {
    Status done = call.warehouse.LoadTable(each).and_then(work);
    if (done) continue;
    if (done.error().kind == ErrorKind::kCancelled || done.error().kind == ErrorKind::kCommitUnknown)
      return done;
    call.terminal.Say("error: " + done.error().message);
    ++failures;
  }
  if (failures == 0) return {};
  return std::unexpected(Error{
      ErrorKind::kInvalid, std::format("{} of {} failed", failures, Counted(std::ssize(**names), "table"))});
}

}  // namespace bergy::cli
