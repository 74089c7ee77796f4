// ls and describe.
#include <algorithm>
#include <format>

#include <future>
#include <ranges>
#include "cli/advice.h"
#include "cli/output.h"

namespace bergy::cli {
namespace {

std::vector<Cell> ListingOf(Invocation& call, const std::string& space, const std::string& name) {
  const Result<Table> table = call.warehouse.LoadTable(name);
  // One broken table must not hide the others.
  if (!table) {
    call.terminal.Say("warning: " + table.error().message);
    return {space, name, {}, {}, {}, {}, {}};
  }
  const std::optional<SnapshotInfo> current = table->CurrentSnapshot();
  if (const int64_t deletes = PendingDeletes(current); deletes > 0)
    call.terminal.Say(std::format("note: the rows of {} are as stored, with {} not subtracted", name,
                                  Counted(deletes, "delete")));
  return {space,
          name,
          SummaryCell(current, "total-records"),
          SummaryCell(current, "total-data-files"),
          SummaryCell(current, "total-files-size"),
          table->partitioning(),
          current ? Cell(Millis{current->timestamp_ms}) : Cell()};
}

Status RunLs(Invocation& call, const std::string& only) {
  const Result<std::vector<std::string>> spaces =
      only.empty() ? call.warehouse.ListNamespaces() : std::vector{only};
  if (!spaces) return std::unexpected(spaces.error());
  if (spaces->empty()) WarnIfNoWarehouse(call);
  std::vector<std::vector<Cell>> rows;
  for (const std::string& space : *spaces) {
    const Result<std::vector<std::string>> tables = call.warehouse.ListTables(space);
    if (!tables) return std::unexpected(tables.error());
    if (tables->empty()) rows.push_back({space, {}, {}, {}, {}, {}, {}});
    // Each may wait for a remote catalog or store.
    constexpr int kAtOnce = 8;
    for (const auto some : *tables | std::views::chunk(kAtOnce)) {
      std::vector<std::future<std::vector<Cell>>> listings;
      for (const std::string& name : some)
        listings.push_back(std::async(std::launch::async, ListingOf, std::ref(call), space, name));
      for (auto& listing : listings) rows.push_back(listing.get());
    }
  }
  return PrintCells(call, {"namespace", "table", "rows", "files", "bytes", "partitioned_by", "updated"},
                    rows);
}

std::string DescriptionInJson(const Table& table) {
  std::vector<std::string> columns;
  for (const Field& field : table.schema().fields) {
    JsonObject column;
    column.Add("id", int64_t{field.id})
        .Add("name", field.name)
        .Add("type", ToString(field.type))
        .Add("required", field.required);
    column.AddJson("default", field.write_default.empty() ? "null" : field.write_default)
        .Add("comment", field.doc.empty() ? Cell() : field.doc);
    columns.push_back(column.text());
  }
  const std::optional<SnapshotInfo> current = table.CurrentSnapshot();
  JsonObject object;
  object.Add("table", table.name())
      .Add("uuid", table.uuid())
      .Add("format_version", int64_t{table.format_version()});
  object.Add("location", table.location()).Add("metadata_location", table.metadata_location());
  object.AddJson("columns", JsonArray(columns))
      .Add("partitioned_by", table.partitioning())
      .Add("sorted_by", table.sort_order());
  object.Add("snapshot_id", current ? Cell(current->id) : Cell())
      .Add("rows", SummaryCell(current, "total-records"));
  object.Add("files", SummaryCell(current, "total-data-files"))
      .Add("bytes", SummaryCell(current, "total-files-size"));
  return object.AddJson("properties", JsonOf(table.properties())).text() + '\n';
}

std::string ContentsOf(const Table& table) {
  const std::optional<SnapshotInfo> current = table.CurrentSnapshot();
  if (!current) return "no snapshot yet";
  std::string text = std::format("snapshot {}", current->id);
  for (const auto& [key, noun] :
       {std::pair{"total-records", "row"}, {"total-data-files", "file"}, {"total-files-size", ""}}) {
    const Cell total = SummaryCell(current, key);
    if (const auto* count = std::get_if<int64_t>(&total))
      text += ", " + (*noun == '\0' ? FormatByteSize(*count) : Counted(*count, noun));
  }
  if (const int64_t deletes = PendingDeletes(current); deletes > 0)
    text += std::format("; the rows are as stored, with {} not subtracted", Counted(deletes, "delete"));
  return text;
}

Status RunDescribe(Invocation& call, const Table& table) {
  if (call.wants_json()) return call.terminal.Print(DescriptionInJson(table));
  std::vector<std::vector<Cell>> columns;
  for (const Field& field : table.schema().fields) {
    columns.push_back({int64_t{field.id}, field.name, ToString(field.type),
                       field.required ? "required" : "optional", field.write_default, field.doc});
  }
  if (call.wants_prose()) {
    std::string text = table.name() + '\n';
    const auto line = [&](std::string_view label, const std::string& value) {
      text += std::format("  {:<16}{}\n", label, value.empty() ? "nothing" : value);
    };
    line("contents", ContentsOf(table));
    line("partitioned by", table.partitioning());
    line("sorted by", table.sort_order());
    line("format version", std::to_string(table.format_version()));
    line("location", table.location());
    line("metadata", table.metadata_location());
    for (const auto& [key, value] : table.properties())
      line("property", std::format("{} = {}", key, QuoteJson(value)));
    if (const Status printed = call.terminal.Print(text + '\n'); !printed) return printed;
    call.format = TextFormat::kTable;
  }
  return PrintCells(call, {"id", "column", "type", "nulls", "default", "comment"}, columns);
}

}  // namespace

Command AddLsCommand(CLI::App& app) {
  const auto space = std::make_shared<std::string>();
  CLI::App* ls = app.add_subcommand("ls", "List namespaces and tables");
  ls->footer(
      "The rows are those stored: merge-on-read deletes are not subtracted.\n\nExample:\n  bergy ls db");
  ls->add_option("NAMESPACE", *space, "Default: all");
  return {ls, [space](Invocation& call) { return RunLs(call, *space); }};
}

Command AddDescribeCommand(CLI::App& app) {
  const auto name = std::make_shared<std::string>();
  CLI::App* describe = app.add_subcommand("describe", "Show a table's columns, layout, size and properties");
  describe->footer("Example:\n  bergy describe db.events");
  describe->add_option("TABLE", *name, "Such as db.events, or a path")->required();
  return {describe, [name](Invocation& call) {
            return call.warehouse.LoadTable(*name).and_then(
                [&](const Table& table) { return RunDescribe(call, table); });
          }};
}

}  // namespace bergy::cli
