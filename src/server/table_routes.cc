// Loading, creating, changing and dropping tables.
#include <filesystem>
#include "base/hash.h"
#include "base/json_members.h"
#include "base/text.h"
#include "base/world.h"
#include "catalog/metadata_file.h"
#include "catalog/pointer_store.h"
#include "commit/purge.h"
#include "commit/territory.h"
#include "metadata/commit_json.h"
#include "metadata/folders.h"
#include "metadata/metadata_json.h"
#include "schema/schema_json.h"
#include "server/claims.h"
#include "server/names.h"
#include "server/routes.h"
#include "storage/location.h"

namespace bergy {
namespace {

std::string TagOf(const CachedTable& table, bool only_refs) {
  return std::format(R"("{:016x}")", Checksum(table.loaded.metadata_location, only_refs ? 1 : 0));
}

Answer LoadTable(Call& call) {
  const std::string which = Lower(call.Query("snapshots"));
  if (!which.empty() && which != "all" && which != "refs") return Invalid("snapshots must be all or refs");
  const CachedTablePtr table = TRY(call.service.tables.Load(call.name));
  if (call.request.method == "HEAD") return NoContent();
  const std::string tag = TagOf(*table, which == "refs");
  if (FirstOf(call.request.headers, {"if-none-match"}).contains(tag))
    return Response{.status = 304, .headers = {{"ETag", tag}}};
  return TableResponse(call, *table, which == "refs");
}

Result<std::vector<CachedTablePtr>> CommitAs(Call& call, const std::vector<TableCommit>& commits) {
  return call.service.commits.Commit(commits, std::bind_front(CheckMove, std::cref(call)));
}

Answer CreateTable(Call& call) {
  const Json& body = call.body;
  JsonMembers members(body, "the request");
  call.name.name = members.String("name");
  std::string location = members.OptionalString("location").value_or("");
  const Properties properties = members.Strings("properties");
  const bool is_staged = members.BooleanOr("stage-create", false);
  TRY(FromCaller(members.status()));
  TRY(RequirePlaceFor(call, call.name));
  TRY(RequireFreeName(call.service.catalog, call.name, "Table"));
  if (location.empty()) location = TRY(call.service.catalog.DefaultLocation(call.name));
  while (location.ends_with('/')) location.pop_back();
  const Commit commit{
      {requirement::Create{}},
      TRY(CreationUpdates(
          TRY(FromCaller(SchemaFromJson(body["schema"]))),
          body["partition-spec"].is_null() ? PartitionSpec()
                                           : TRY(FromCaller(UnnumberedSpecFromJson(body["partition-spec"]))),
          body["write-order"].is_null() ? SortOrder()
                                        : TRY(FromCaller(SortOrderFromJson(body["write-order"]))),
          properties, location))};
  if (is_staged) {
    const TableMetadata staged = TRY(Apply(nullptr, "", commit, NowMillis()));
    TRY(CheckMove(call, call.name, nullptr, staged));
    // DuckDB writes its manifests there, and makes no folder for them.
    std::error_code ignored;
    if (const auto folder = LocalPath(MetadataFolder(staged)))
      std::filesystem::create_directories(*folder, ignored);
    call.facts.Set("staged", Json::Boolean(true));
    return Response{.body = LoadResultOf("", SerializeTableMetadata(staged))};
  }
  const Result<std::vector<CachedTablePtr>> tables = CommitAs(call, {{call.name, commit}});
  if (FailedWith(tables, ErrorKind::kConflict))
    TRY(RequireFreeName(call.service.catalog, call.name, "Table"));
  return TableResponse(call, *TRY(tables)[0]);
}

Result<TableCommit> TableCommitOf(Call& call, const TableName& name, const Json& json) {
  TRY(call.caller->Require(Right::kWrite, name.space));
  Commit commit = TRY(FromCaller(CommitFromJson(json)));
  if (!IsCreation(commit)) return TableCommit{name, std::move(commit)};
  TRY(RequirePlaceFor(call, name));
  if (!HasUpdate<update::AssignUuid>(commit)) commit.updates.emplace_back(update::AssignUuid{RandomUuid()});
  if (!HasUpdate<update::SetLocation>(commit))
    commit.updates.emplace_back(update::SetLocation{TRY(call.service.catalog.DefaultLocation(name))});
  return TableCommit{name, std::move(commit)};
}

Json ActionsIn(const Json& commit) {
  std::set<std::string> actions;
  for (const Json& update : commit["updates"].items) actions.insert(update["action"].text);
  return ToJson(std::vector(std::from_range, actions));
}

Answer CommitTable(Call& call) {
  TableCommit commit = TRY(TableCommitOf(call, call.name, call.body));
  call.facts.Set("updates", ActionsIn(call.body));
  return TableResponse(call, *TRY(CommitAs(call, {std::move(commit)}))[0]);
}

Answer CommitTransaction(Call& call) {
  JsonMembers members(call.body, "the request");
  std::vector<TableCommit> commits;
  Json& told = call.facts.Set("tables", Json::Object()).items.back();
  for (const Json& each : members.Array("table-changes")) {
    commits.push_back(TRY(TableCommitOf(call, TRY(NameFromJson(each["identifier"])), each)));
    told.Set(PlainName(commits.back().table), ActionsIn(each));
  }
  TRY(FromCaller(members.status()));
  if (!commits.empty()) TRY(CommitAs(call, commits));
  return NoContent();
}

Answer DropTable(Call& call) {
  const std::string asked = Lower(call.Query("purgeRequested"));
  if (!asked.empty() && asked != "true" && asked != "false")
    return Invalid("purgeRequested must be true or false");
  const bool purges = asked == "true";
  call.facts.Set("purge", Json::Boolean(purges));
  if (purges) TRY(call.caller->Require(Right::kAdmin, call.name.space));
  const std::shared_ptr<void> turn = call.service.commits.Hold({ToString(call.name)});
  const Result<CachedTablePtr> last = purges ? call.service.tables.Load(call.name) : nullptr;
  const Status dropped = call.service.catalog.DropTable(call.name);
  if (FailedWith(dropped, ErrorKind::kNotFound)) return NoSuch("Table", call.name);
  TRY(dropped);
  if (!purges) return NoContent();
  // The table is gone, and that is what the answer says.
  const Status purged = last.and_then([&](const CachedTablePtr& table) -> Status {
    TRY(CheckMayDeleteFiles(*table->loaded.metadata));
    return PurgeFiles(table->loaded, call.service.warehouse->context);
  });
  if (!purged) call.facts.Set("files-left", purged.error().message);
  return NoContent();
}

Answer RegisterTable(Call& call) {
  Service& service = call.service;
  JsonMembers members(call.body, "the request");
  const bool overwrites = members.BooleanOr("overwrite", false);
  TRY(FromCaller(members.status()));
  const std::string file = TRY(ReadRegistration(call));
  const std::shared_ptr<void> turn = service.commits.Hold({ToString(call.name)});
  const Result<std::string> old = overwrites ? service.catalog.MetadataLocation(call.name) : NotFound("");
  if (!old) TRY(RequireFreeName(service.catalog, call.name, "Table"));
  TRY(CheckRegistration(call, file));
  const Result<LoadedTable> found = ReadMetadataFile(service.warehouse->storage, file);
  if (!found) return OfNamedFile(found.error());
  if (WhereRegistered(*found).is_copy())
    return Invalid(
        "{} is a copy, whose metadata leads to the original; run bergy relocate on its folder first", file);
  TRY(CheckMove(call, call.name, nullptr, *found->metadata));
  const LoadedTable registered = TRY(service.catalog.RegisterTable(call.name, file, old.value_or("")));
  return TableResponse(call, *service.tables.Keep(call.name, registered));
}

Answer ReportMetrics(Call& call) {
  const std::string kind = Lower(call.body["report-type"].text);
  const bool is_scan = kind.starts_with("scan");
  if (!is_scan && !kind.starts_with("commit"))
    return Invalid("report-type must be scan-report or commit-report");
  TRY(call.service.tables.Load(call.name));
  call.service.monitor.Count(
      std::format(R"(bergy_client_reports_total{{type="{}"}})", is_scan ? "scan" : "commit"));
  for (const std::string_view key :
       {"result-data-files", "skipped-data-files", "added-data-files", "added-records"}) {
    if (const auto value = ParseNumber<uint32_t>(call.body["metrics"][key]["value"].text))
      call.service.monitor.Count(std::format(R"(bergy_client_reported_total{{metric="{}"}})", key), *value);
  }
  call.facts.Set("metrics", call.body["metrics"]);
  return NoContent();
}

}  // namespace

Response TableResponse(Call& call, const CachedTable& table, bool only_refs) {
  Response response{.headers = {{"ETag", TagOf(table, only_refs)}}};
  if (call.request.method == "POST") call.facts.Set("metadata-location", table.loaded.metadata_location);
  if (only_refs) {
    TableMetadata few = *table.loaded.metadata;
    std::set<int64_t> heads;
    for (const auto& [name, ref] : few.refs) heads.insert(ref.snapshot_id);
    std::erase_if(few.snapshots, [&](const auto& snapshot) { return !heads.contains(snapshot->id); });
    response.body = LoadResultOf(table.loaded.metadata_location, SerializeTableMetadata(few));
  } else {
    response.body = table.json;
  }
  if (call.service.options.plans_scans)
    response.body.insert(1, R"("config":{"scan-planning-mode":"server"},)");
  return response;
}

Routes TableRoutes() {
  using enum Need;
  constexpr std::string_view kAll = "/v1/namespaces/{namespace}/tables";
  constexpr std::string_view kOne = "/v1/namespaces/{namespace}/tables/{table}";
  return {
      {"GET", kOne, "load_table", kRead, LoadTable},
      {"HEAD", kOne, "table_exists", kRead, LoadTable},
      {"POST", kOne, "commit_table", kWrite, CommitTable, true},
      {"DELETE", kOne, "drop_table", kWrite, DropTable, true},
      {"GET", kAll, "list_tables", kLogin, [](Call& call) { return ListNames(call, "Table"); }},
      {"POST", kAll, "create_table", kWrite, CreateTable, true},
      {"POST", "/v1/namespaces/{namespace}/register", "register_table", kAdmin, RegisterTable, true},
      {"POST", "/v1/namespaces/{namespace}/tables/{table}/metrics", "report_metrics", kRead, ReportMetrics},
      {"POST", "/v1/tables/rename", "rename_table", kLogin,
       [](Call& call) { return RenameName(call, "Table"); }, true},
      {"POST", "/v1/transactions/commit", "commit_transaction", kLogin, CommitTransaction, true}};
}

}  // namespace bergy
