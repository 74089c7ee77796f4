#include "cli/advice.h"

#include <algorithm>
#include <filesystem>
#include <format>

namespace bergy::cli {
namespace {

// One letter more, less or different, or two swapped.
bool IsOneSlipFrom(std::string_view a, std::string_view b) {
  for (; !a.empty() && !b.empty() && a.front() == b.front(); b.remove_prefix(1)) a.remove_prefix(1);
  for (; !a.empty() && !b.empty() && a.back() == b.back(); b.remove_suffix(1)) a.remove_suffix(1);
  return (a.size() <= 1 && b.size() <= 1) || (a.size() == 2 && std::ranges::is_permutation(a, b));
}

}  // namespace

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

Status CheckWarehouseExists(const Invocation& call) {
  Properties settings = call.warehouse.Settings();
  const std::string& folder = settings["warehouse"];
  std::error_code error;
  if (!settings["uri"].empty() || settings.contains("type") || !folder.starts_with('/') ||
      std::filesystem::exists(folder + "/catalog.db", error))
    return {};
  return std::unexpected(Error{ErrorKind::kNotFound,
                               std::format("there is no warehouse at {}, for lack of a catalog.db", folder)});
}

void WarnIfNoWarehouse(Invocation& call) {
  if (const Status exists = CheckWarehouseExists(call); !exists)
    call.terminal.Say("warning: " + exists.error().message);
}

void AdviseOnDamage(Invocation& call, const Error& error) {
  // verify needs the catalog, which may be what is damaged.
  if (error.kind == ErrorKind::kCorrupt && !error.message.starts_with("catalog "))
    call.terminal.Say(std::format("to find all damaged files, and the way back: {} verify", call.program));
}

}  // namespace bergy::cli
