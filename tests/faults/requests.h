// Requests to the server, as commands on the warehouse that kSetUp makes.
#pragma once

#include "catalog/sqlite.h"
#include "faults/commands.h"
#include "server/dispatch.h"

namespace bergy {

// A client takes a status below 500 to be about its request, and may then delete the files of its commit.
inline Result<std::string> OutcomeOf(const Response& response) {
  if (response.status < 300) return std::to_string(response.status);
  if (response.body.contains("CommitStateUnknownException")) return CommitUnknown("{}", response.body);
  return response.status >= 500 ? IoError("{}", response.body) : Invalid("{}", response.body);
}

// In the body, $METADATA stands for the one metadata file of db.new, which has been dropped.
inline Command Requested(const std::string& name, const std::string& method, const std::string& target,
                         const std::string& body = "") {
  const auto run = [=](const Warehouse& warehouse, const std::string& folder) {
    static const ServeOptions kOptions;
    Service service(kOptions, warehouse.state(), MakeSqlite(folder + ".notes", false), Fence{{folder}});
    const std::vector<std::string> parts = Split(target, '?');
    Request request{
        method, parts[0], ParseForm(parts.size() > 1 ? parts[1] : ""), {{"host", "localhost"}}, body};
    if (const size_t at = body.find("$METADATA"); at != std::string::npos)
      request.body.replace(at, 9, std::filesystem::directory_iterator(folder + "/db/new/metadata")->path());
    return OutcomeOf(Dispatch(service, request, [](Request&, size_t) { return std::nullopt; }));
  };
  return {name, run, [](const Warehouse& warehouse, const std::string&) {
            Must(RunScript(warehouse,
                           "CREATE VIEW db.v AS SELECT 1 AS a; CREATE TABLE db.other (id INT); "
                           "CREATE TABLE db.new (id INT); DROP TABLE db.new"));
          }};
}

inline std::vector<Command> ServerCommands() {
  const std::string db = "/v1/namespaces/db";
  const std::string schema =
      R"({"type": "struct", "fields": [{"id": 1, "name": "a", "required": false, "type": "int"}]})";
  const std::string change =
      R"("requirements": [], "updates": [{"action": "set-properties", "updates": {"k": "v"}}])";
  const auto version = [](int id) {
    return std::format(
        R"({{"version-id": {}, "schema-id": 0, "timestamp-ms": 1, "summary": {{}}, "default-namespace": ["db"],
             "representations": [{{"type": "sql", "dialect": "duckdb", "sql": "SELECT 2 AS a"}}]}})",
        id);
  };
  const auto named = [](std::string_view name) {
    return std::format(R"({{"namespace": ["db"], "name": "{}"}})", name);
  };
  const auto renaming = [&](std::string_view name) {
    return std::format(R"({{"source": {}, "destination": {}}})", named(name), named("u"));
  };
  return {Requested("list_tables", "GET", db + "/tables"),
          Requested("load_table", "GET", db + "/tables/t"),
          Requested("plan", "POST", db + "/tables/t/plan", "{}"),
          Requested("console", "GET", "/console/api/db/t/files?manifest=0&offset=0"),
          Requested("create_table", "POST", db + "/tables",
                    std::format(R"({{"name": "u", "schema": {}}})", schema)),
          Requested("commit_table", "POST", db + "/tables/t", "{" + change + "}"),
          Requested(
              "commit_transaction", "POST", "/v1/transactions/commit",
              std::format(R"({{"table-changes": [{{"identifier": {1}, {0}}}, {{"identifier": {2}, {0}}}]}})",
                          change, named("t"), named("other"))),
          Requested("register_table", "POST", db + "/register",
                    R"({"name": "u", "metadata-location": "$METADATA"})"),
          Requested("rename_table", "POST", "/v1/tables/rename", renaming("t")),
          Requested("purge_table", "DELETE", db + "/tables/t?purgeRequested=true"),
          Requested("load_view", "GET", db + "/views/v"),
          Requested("create_view", "POST", db + "/views",
                    std::format(R"({{"name": "w", "schema": {}, "view-version": {}, "properties": {{}}}})",
                                schema, version(1))),
          Requested("replace_view", "POST", db + "/views/v",
                    std::format(R"({{"updates": [{{"action": "add-view-version", "view-version": {}}},
                                {{"action": "set-current-view-version", "view-version-id": -1}}]}})",
                                version(2))),
          Requested("rename_view", "POST", "/v1/views/rename", renaming("v")),
          Requested("drop_view", "DELETE", db + "/views/v")};
}

}  // namespace bergy
