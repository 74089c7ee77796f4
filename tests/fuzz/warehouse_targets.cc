// Whole tables, statements, requests and loads, through all the code that acts on them.
#include <condition_variable>
#include <thread>

#include "fuzz/parts.h"
#include "fuzz/samples.h"
#include "fuzz/scripts.h"
#include "fuzz/target.h"
#include "manifest/manifest_list.h"
#include "server/dispatch.h"

namespace bergy {
namespace {

// Cancels what rightly takes long, such as a query of a billion rows. What ignores that is a fault.
class Deadline {
 public:
  std::shared_ptr<const std::atomic<bool>> flag() const { return flag_; }

 private:
  std::shared_ptr<std::atomic<bool>> flag_ = std::make_shared<std::atomic<bool>>(false);
  std::jthread watcher_{[this](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, stop, std::chrono::seconds(kSeconds), [] { return false; });
    *flag_ = true;
  }};
  static constexpr int kSeconds = 20;
};

Status ReadEverything(const Table& table) {
  Outcomes outcomes;
  outcomes.Add(Drained(table.Scan()));
  outcomes.Add(Drained(table.Scan({.columns = {"_row_id", "_partition", "s"},
                                   .filter = "id > 2 AND ts < '2025-01-01' OR s = 'b' OR d = 1"})));
  outcomes.Add(table.Plan({.filter = "s LIKE 'a%' AND f > 0", .at = "first"}, {.row_groups = true})
                   .transform(DescribePlan));
  outcomes.Add(Drained(table.Changes()));
  for (const char* name : {"snapshots", "history", "refs", "metadata_log_entries", "all_manifests",
                           "all_entries", "partitions", "position_deletes"})
    outcomes.Add(Drained(table.Inspect(name)));
  outcomes.Add(Diagnose(table));
  outcomes.Add(Verify(table));
  table.Snapshots();
  return outcomes.worst();
}

Status ChangeEverything(const Table& table) {
  Outcomes outcomes;
  const auto change = [&](const std::function<Status(Transaction&)>& work) {
    outcomes.Add(table.Change(work, {.takes_turns = false, .most_runs = 1}));
  };
  change([&](Transaction& t) -> Status {
    return t.Upsert(*TRY(table.Scan({.filter = "id = 7"})), {"id"}).transform([](auto) {});
  });
  change([](Transaction& t) {
    return t.ChangeSchema({change::AddColumn{.field = {0, "more", {TypeId::kInt}}}});
  });
  change([](Transaction& t) { return t.AddPartitionField("u"); });
  outcomes.Add(RewriteManifests(table));
  outcomes.Add(RewriteDataFiles(table, {.options = {{"rewrite-all", "true"}}}));
  outcomes.Add(ComputePartitionStatistics(table));
  outcomes.Add(ExpireSnapshots(table, {.older_than_ms = INT64_MAX, .retain_last = 2}));
  return outcomes.worst();
}

// The parts are a location and then that file, or the two parts of it if it is Avro.
Status RunTable(std::string_view input) {
  static const Sandbox kEmpty;
  const Deadline deadline;
  const Warehouse warehouse = kEmpty.Fresh(deadline.flag());
  const std::vector<std::string> parts = PartsOf(input);
  for (size_t i = 0; i + 1 < parts.size(); i += 2) {
    const std::string& location = parts[i];
    const bool is_avro = location.ends_with(".avro") && ++i + 1 < parts.size();
    TRY(PutWhole(*warehouse.state().storage, location,
                 is_avro ? AvroFileOf(parts[i], parts[i + 1]) : parts[std::min(i + 1, parts.size() - 1)]));
  }
  const Table table = TRY(warehouse.RegisterTable("db.t", "/t"));
  Outcomes outcomes;
  outcomes.Add(ReadEverything(table));
  outcomes.Add(ChangeEverything(table));
  return outcomes.worst();
}

std::vector<std::string> TableSeeds() {
  std::vector<std::string> seeds;
  for (const int version : {1, 2, 3}) {
    const Sandbox sandbox(SampleTable(version, "avro"));
    const Warehouse warehouse = sandbox.Fresh();
    Table table = Must(warehouse.LoadTable("db.t"));
    if (version > 1)
      table = Must(table.Change([&](Transaction& t) -> Status {
        return t.DeleteKeys(*TRY(table.Scan({{"id"}, "id = 2"}))).transform([](auto) {});
      }));
    std::vector<std::string> parts;
    for (const ListedFile& file : Must(warehouse.state().storage->List("/t"))) {
      if (file.location.ends_with(".json") && file.location != table.metadata_location()) continue;
      const std::string bytes = Must(ReadWhole(*warehouse.state().storage, file.location));
      parts.push_back(file.location);
      parts.append_range(file.location.ends_with(".avro") ? AvroParts(bytes) : std::vector{bytes});
    }
    seeds.push_back(Join(parts, kPartMark));
  }
  return seeds;
}

// DuckDB has files and downloads of its own, which the sandbox does not cover.
bool MayLeaveSandbox(const Token& token) {
  return token.IsAnyOf({"COPY", "EXPORT", "ATTACH", "INSTALL", "EXTENSIONS", "PRAGMA"}) ||
         (token.kind != Token::Kind::kSymbol && token.text.contains('/'));
}

Status RunSql(std::string_view input) {
  static const Sandbox kSandbox(SampleTable(3));
  if (std::ranges::any_of(Tokenize(input), MayLeaveSandbox)) return Denied("it may leave the sandbox");
  const Deadline deadline;
  const Warehouse warehouse = kSandbox.Fresh(deadline.flag());
  SqlSession(warehouse).Complete(input);
  return RunScript(warehouse, input);
}

// The parts are "METHOD /path?query" and then its body, as often as there are requests.
Status RunRequests(std::string_view input) {
  static const Sandbox kSandbox(SampleTable(3) + "; CREATE VIEW db.v AS SELECT id FROM db.t");
  static const ServeOptions kOptions{.more_locations = {"/t"}};
  const std::unique_ptr<Service> service = Must(Service::Open(kSandbox.Fresh(), kOptions));
  const std::vector<std::string> parts = PartsOf(input);
  Outcomes outcomes;
  for (size_t i = 0; i + 1 < parts.size(); i += 2) {
    const std::vector<std::string> line = Split(parts[i], ' ');
    if (line.size() != 2) return Invalid("not a request");
    const size_t mark = std::min(line[1].find('?'), line[1].size());
    Request request{line[0],
                    line[1].substr(0, mark),
                    ParseForm(line[1].substr(std::min(mark + 1, line[1].size()))),
                    {{"host", "localhost"}},
                    parts[i + 1]};
    const Response response = Dispatch(*service, request, [](Request&, size_t) { return std::nullopt; });
    const bool is_json = response.content_type == "application/json" && !response.body.empty();
    // A commit that is sent again may rightly be of unknown outcome.
    const bool has_failed = response.status >= 500 && !response.body.contains("CommitStateUnknownException");
    if (has_failed || (is_json && !ParseJson(response.body)))
      return Internal("{}: {}", parts[i], response.body);
    if (response.status >= 400) outcomes.Add(Status(Invalid("{}: {}", parts[i], response.body)));
  }
  // Whatever was taken must load again, also from its file.
  for (const std::string& name : service->catalog.ListTables({"db"}).value_or({})) {
    if (const auto table = service->catalog.LoadTable({{"db"}, name}, {}); !table)
      return Internal("{}", table.error().message);
  }
  return outcomes.worst();
}

// The parts are a file's name and its text. Change events are streamed, and anything else is loaded.
Status RunLoad(std::string_view input) {
  static const Sandbox kEmpty;
  const std::vector<std::string> parts = PartsOf(input);
  if (parts.size() != 2 ||
      !std::ranges::contains(std::array{"a.csv", "escaped.csv", "a.json", "events.jsonl"}, parts[0]))
    return Invalid("not a file");
  const std::string path = kEmpty / parts[0];
  std::ofstream(path, std::ios::binary) << parts[1];
  const Warehouse warehouse = kEmpty.Fresh();
  if (parts[0] == "events.jsonl") {
    TRY(Ingest(warehouse, "db.t", path,
               {.load = {.key = {"id"}, .evolve = true}, .debezium = true, .upkeep = false}));
  } else if (parts[0] == "escaped.csv") {
    TRY(LoadFiles(warehouse, "db.t", {path}, {.keep_empty_rows = true, .escape = "\\", .skip_footer = 1}));
  } else {
    TRY(LoadFiles(warehouse, "db.t", {path}));
  }
  const Status read =
      Drained(warehouse.LoadTable("db.t").and_then([](const Table& table) { return table.Scan(); }));
  return read || FailedWith(read, ErrorKind::kNotFound)
             ? read
             : Internal("what was loaded cannot be read: {}", read.error().message);
}

}  // namespace

std::vector<FuzzTarget> WarehouseTargets() {
  return {{"table", RunTable, TableSeeds},
          {"sql", RunSql, SqlSeeds},
          {"rest", RunRequests, RequestSeeds},
          {"load", RunLoad, LoadSeeds}};
}

}  // namespace bergy
