// copy and relocate.
#include <format>
#include "cli/output.h"

namespace bergy::cli {
namespace {

Status RunCopy(Invocation& call, const Table& table, const std::string& destination) {
  return CopyTable(table, destination).and_then([&](const Copied& copied) {
    call.terminal.Say(call.committed.emplace_back(
        std::format("copied {} with {} to {}: {} ({}), and {} there already", table.name(),
                    Counted(copied.snapshots, "snapshot"), destination, Counted(copied.files, "file"),
                    FormatByteSize(copied.bytes), copied.files_already_there)));
    if (call.wants_prose()) return Status();
    return PrintRecord(call, {{"metadata_location", copied.metadata_location},
                              {"snapshots", copied.snapshots},
                              {"files", copied.files},
                              {"bytes", copied.bytes},
                              {"files_already_there", copied.files_already_there},
                              {"rewritten_manifests", copied.rewritten_manifests}});
  });
}

// What follows the namespace. An odd name is in quotes, so only a slash could lead out of the folder.
std::string FolderFor(const Table& table, const std::string& space) {
  std::string folder;
  for (const char c : table.name().substr(space.size() + 1))
    folder += c == '/' || c == '%' ? std::format("%{:02X}", c) : std::string(1, c);
  return folder;
}

void WarnOfViewsUnder(Invocation& call, const std::string& name, const std::vector<std::string>& spaces) {
  for (const std::string& space : spaces) {
    if (space != name && !space.starts_with(name + ".")) continue;
    const Result<std::vector<std::string>> views = call.warehouse.ListViews(space);
    if (!views && views.error().kind != ErrorKind::kUnsupported)
      call.terminal.Say(std::format("warning: views are not copied, and those of {} cannot be listed: {}",
                                    space, views.error().message));
    for (const std::string& view : views.value_or(std::vector<std::string>()))
      call.terminal.Say(std::format("warning: {} is a view, and is not copied", view));
  }
}

Status RunCopyOfEither(Invocation& call, const std::string& name, const std::string& destination) {
  const Result<Table> table = call.warehouse.LoadTable(name);
  if (table) return RunCopy(call, *table, destination);
  if (table.error().kind != ErrorKind::kNotFound) return std::unexpected(table.error());
  const std::vector<std::string> spaces =
      call.warehouse.ListNamespaces().value_or(std::vector<std::string>());
  if (!std::ranges::contains(spaces, name)) return std::unexpected(table.error());
  if (!destination.contains('/'))
    return std::unexpected(
        Error{ErrorKind::kInvalid, name + " is a namespace, so DEST must be a folder, with a / in it"});
  const std::string parent = destination.ends_with('/') ? destination : destination + '/';
  WarnOfViewsUnder(call, name, spaces);
  Status copied = ForEachTable(
      call, name, [&](const Table& each) { return RunCopy(call, each, parent + FolderFor(each, name)); });
  if (copied && call.committed.empty()) call.terminal.Say(name + " has no tables, so nothing was copied");
  return copied;
}

Status RunRelocate(Invocation& call, const Table& table) {
  return Relocate(table).and_then([&](const Copied& moved) {
    const bool is_moved = moved.metadata_location != table.metadata_location();
    call.terminal.Say(is_moved ? call.committed.emplace_back(
                                     std::format("relocated {} from {}", table.name(), table.location()))
                               : table.name() + " is where it says already");
    return call.wants_prose()
               ? Status()
               : PrintRecord(call, {{"table", table.name()}, {"metadata_location", moved.metadata_location}});
  });
}

}  // namespace

Command AddCopyCommand(CLI::App& app) {
  const auto names = std::make_shared<std::pair<std::string, std::string>>();
  CLI::App* copy = app.add_subcommand("copy", "Back a table up with all its history, or restore it");
  copy->footer(
      "Run it again to resume, or to copy only what is new.\n\nExample:\n  bergy copy db.events "
      "/backup/events\n  bergy copy /backup/events db.restored");
  copy->add_option("TABLE", names->first, "Such as db.events, a path, or a namespace for a folder each")
      ->required();
  copy->add_option("DEST", names->second, "A folder, with a / in it, or a new table's name")->required();
  return {copy, [names](Invocation& call) { return RunCopyOfEither(call, names->first, names->second); }};
}

Command AddRelocateCommand(CLI::App& app) {
  const auto name = std::make_shared<std::string>();
  CLI::App* relocate =
      app.add_subcommand("relocate", "Make a table that was copied by other means native to its new place");
  relocate->footer(
      "The original is not touched.\n\nExample:\n  cp -r warehouse staging && bergy -w staging relocate");
  relocate->add_option("TABLE", *name, "Such as db.events, a path, or a namespace (default: all tables)");
  return {relocate, [name](Invocation& call) {
            return ForEachTable(call, *name, [&](const Table& table) { return RunRelocate(call, table); });
          }};
}

}  // namespace bergy::cli
