// What each command of the program asks of the library, on the warehouse that kSetUp makes.
#pragma once

#include "script.h"
#include "warehouse_fixture.h"

namespace bergy {

inline constexpr std::string_view kSetUp = R"(
  CREATE TABLE db.t (id INT, p INT, s STRING) PARTITIONED BY (p) TBLPROPERTIES ('write.delete.mode' = 'merge-on-read');
  INSERT INTO db.t VALUES (1, 0, 'a'), (2, 0, 'b'), (3, 1, 'c');
  INSERT INTO db.t VALUES (4, 0, 'd');
  DELETE FROM db.t WHERE id = 1)";

struct Command {
  std::string name;
  // Gives what it would print. The folder holds the warehouse, rows.csv and events.jsonl.
  std::function<Result<std::string>(const Warehouse&, const std::string& folder)> run;
  std::function<void(const Warehouse&, const std::string& folder)> prepare;
  // It makes several commits, or deletes files after its commit. It may stop between those, and is then run
  // again.
  bool goes_in_steps = false;

  friend std::ostream& operator<<(std::ostream& out, const Command& command) { return out << command.name; }
};

inline Result<std::string> TextOf(const Result<ReaderPtr>& rows) {
  std::string text;
  TRY(WriteText(*TRY(rows), TextFormat::kJsonLines, [&](std::string_view piece) {
    text += piece;
    return Status();
  }));
  return Join(Sorted(Split(text, '\n')), " ");
}

inline Command Statement(const std::string& name, const std::string& script, const std::string& before = "") {
  return {name,
          [=](const Warehouse& warehouse, const std::string& folder) -> Result<std::string> {
            std::string text;
            const auto keep = [&](const ReaderPtr& rows) {
              return TextOf(rows).transform([&](const std::string& more) { text += more; });
            };
            TRY(RunScript(warehouse, std::vformat(script, std::make_format_args(folder)), keep));
            return script.starts_with("CALL") ? ""
                                              : text;  // A procedure's rows have ids that are drawn afresh.
          },
          [=](const Warehouse& warehouse, const std::string&) { Must(RunScript(warehouse, before)); }};
}

inline Command InSteps(Command command) {
  command.goes_in_steps = true;
  return command;
}

// `work` takes db.t and the folder. Text that it gives is held to that of a run without faults.
template <typename Work>
Command OnTable(const std::string& name, Work work, decltype(Command::prepare) prepare = nullptr) {
  return {name,
          [=](const Warehouse& warehouse, const std::string& folder) -> Result<std::string> {
            const auto outcome = work(TRY(warehouse.LoadTable("db.t")), folder);
            if constexpr (std::is_same_v<decltype(outcome), const Result<std::string>>) return outcome;
            return outcome ? Result<std::string>() : Failure(outcome.error());
          },
          std::move(prepare)};
}

inline Command Load(const std::string& name, const std::string& table, const LoadOptions& options) {
  return {name, [=](const Warehouse& warehouse, const std::string& folder) {
            return LoadFiles(warehouse, table, {folder + "/rows.csv"}, options).transform([](const auto&) {
              return std::string();
            });
          }};
}

inline Command Stream(const std::string& name, const IngestOptions& options) {
  return InSteps({name, [=](const Warehouse& warehouse, const std::string& folder) {
                    const std::string source = folder + (options.debezium ? "/events.jsonl" : "/rows.csv");
                    return Ingest(warehouse, "db.t", source, options).transform([](const auto&) {
                      return std::string();
                    });
                  }});
}

inline void DeleteByKey(const Warehouse& warehouse, const std::string& /*folder*/) {
  const Table table = Must(warehouse.LoadTable("db.t"));
  Must(table.Change([&](Transaction& t) -> Status {
    return t.DeleteKeys(*TRY(table.Scan({{"id"}, "id = 2"}))).transform([](auto) {});
  }));
}

inline void LoseAFile(const Warehouse& /*warehouse*/, const std::string& folder) {
  std::filesystem::remove_all(folder + "/db/t/data/p=1");
}

inline void AddUnsealedFile(const Warehouse& warehouse, const std::string& folder) {
  Must(RunScript(warehouse, std::format("CREATE TABLE db.s AS SELECT 7 AS id, 1 AS p, 'g' AS s; "
                                        "CALL system.add_files('db.t', '`parquet`.`{}/db/s/data`')",
                                        folder)));
}

inline void RegisterACopy(const Warehouse& warehouse, const std::string& folder) {
  std::filesystem::copy(folder + "/db/t", folder + "/copied", std::filesystem::copy_options::recursive);
  Must(warehouse.DropTable("db.t", /*purge=*/true));
  Must(warehouse.RegisterTable("db.t", folder + "/copied"));
}

// verify and repair report a file that they could not read as a fault of its own kind, and never as damage.
inline Result<std::string> CountOfFaults(const std::vector<Fault>& faults) {
  const auto unread = std::ranges::find(faults, "unreadable", &Fault::kind);
  const bool has_no_other = std::ranges::all_of(
      faults, [](const Fault& fault) { return fault.kind == "unreadable" || fault.kind == "missing"; });
  if (unread != faults.end() && has_no_other) return IoError("{}", unread->message);
  return Counted(std::ssize(faults), "fault");
}

inline std::vector<Command> ReadingCommands() {
  return {
      OnTable(
          "scan", [](const Table& t, auto&) { return TextOf(t.Scan()); }, DeleteByKey),
      OnTable("changes", [](const Table& t, auto&) { return TextOf(t.Changes()); }),
      OnTable("plan",
              [](const Table& t, auto&) {
                return t.Plan({}, {.row_groups = true}).transform([](const auto& plan) {
                  return Join(DescribePlan(plan), "");
                });
              }),
      OnTable(
          "doctor",
          [](const Table& t, auto&) {
            return Diagnose(t).transform([](const auto& all) { return std::to_string(all.size()); });
          },
          DeleteByKey),
      OnTable("verify",
              [](const Table& t, auto&) {
                return Verify(t).and_then([](const auto& found) { return CountOfFaults(found.faults); });
              }),
      Statement("query", "SELECT * FROM db.t WHERE p = 0 UNION ALL SELECT count(*), max(p), '' FROM db.t"),
      Statement("metadata_table", "FROM db.t.all_files"),
      Statement("ls", "SHOW TABLES IN db")};
}

inline std::vector<Command> WritingCommands() {
  const std::string to_format_3 =
      "ALTER TABLE db.t SET TBLPROPERTIES ('format-version' = '3', 'write.merge.mode' = 'merge-on-read')";
  const std::string merge =
      "MERGE INTO db.t t USING (SELECT id, 0 AS p, 'm' AS s FROM range(4, 6)) u ON t.id = u.id "
      "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *";
  return {
      Load("load_new", "db.u", {}),
      Load("load_overwrite", "db.t", {.overwrite = true}),
      Load("load_key", "db.t", {.key = {"id"}}),
      Stream("ingest", {.batch_rows = 1, .id = "s"}),
      Stream("ingest_key", {.load = {.key = {"id"}}, .batch_rows = 1, .id = "s"}),
      Stream("ingest_debezium",
             {.load = {.key = {"id"}, .evolve = true}, .batch_rows = 1, .id = "s", .debezium = true}),
      Statement("insert_orc", "INSERT INTO db.t VALUES (5, 0, 'e')",
                "ALTER TABLE db.t SET TBLPROPERTIES ('write.format.default' = 'orc')"),
      Statement("replace",
                "REPLACE TABLE db.t TBLPROPERTIES ('write.format.default' = 'avro') AS SELECT id FROM db.t"),
      Stream("ingest_equality", {.load = {.key = {"id"}}, .id = "s", .equality_deletes = true}),
      Statement("insert_overwrite", "INSERT OVERWRITE db.t VALUES (5, 0, 'e')"),
      Statement("truncate", "TRUNCATE TABLE db.t"),
      Statement("tag", "ALTER TABLE db.t CREATE TAG g"),
      Statement("fast_forward", "CALL system.fast_forward('db.t', 'main', 'b')",
                "ALTER TABLE db.t CREATE BRANCH b; DELETE FROM db.t.branch_b WHERE p = 1"),
      Statement("drop_view", "DROP VIEW db.v", "CREATE VIEW db.v AS SELECT 1 AS a"),
      InSteps(Statement("drop_namespace", "DROP NAMESPACE IF EXISTS db CASCADE",
                        "CREATE VIEW db.v AS SELECT 1 AS a")),
      OnTable(
          "rollback_schema",
          [](const Table& t, auto&) {
            return t.Change([](Transaction& undo) { return undo.RestoreSchema(); });
          },
          [](const Warehouse& warehouse, auto&) {
            Must(RunScript(warehouse, "ALTER TABLE db.t DROP COLUMN s"));
          }),
      Statement("delete", "DELETE FROM db.t WHERE id = 2"),
      Statement("update", "UPDATE db.t SET s = 'u' WHERE id = 2"),
      Statement("merge", merge, to_format_3),
      Statement("transaction",
                "BEGIN; CREATE TABLE db.u AS FROM db.t WHERE p = 1; DELETE FROM db.t WHERE p = 1; COMMIT"),
      Statement("alter", "ALTER TABLE db.t ALTER COLUMN id SET NOT NULL"),
      Statement("rename", "ALTER TABLE db.t RENAME TO db.u"),
      Statement("view", "CREATE OR REPLACE VIEW db.v AS SELECT 2 AS a", "CREATE VIEW db.v AS SELECT 1 AS a"),
      Statement("publish", "CALL system.publish_changes('db.t', 'w')",
                "ALTER TABLE db.t SET TBLPROPERTIES ('write.wap.enabled' = 'true'); SET spark.wap.id = w; "
                "INSERT INTO db.t VALUES (5, 0, 'e'); RESET spark.wap.id; DELETE FROM db.t WHERE p = 1"),
      Statement("add_files", "CALL system.add_files('db.u', '`parquet`.`{}/db/t/data/p=1`')",
                "CREATE TABLE db.u (id INT, p INT, s STRING)"),
      Statement("register", "CALL system.register_table('db.t', '{}/db/t')", "DROP TABLE db.t"),
      InSteps(Statement("purge", "DROP TABLE IF EXISTS db.t PURGE")),
      OnTable("rollback", [](const Table& t, auto&) {
        return t.Change(
            [&](Transaction& undo) { return undo.RollbackTo(std::to_string(t.Snapshots()[0].id)); });
      })};
}

inline std::vector<Command> UpkeepCommands() {
  const RewriteOptions all{.options = {{"rewrite-all", "true"}}};
  return {
      OnTable("compact", [=](const Table& t, auto&) { return RewriteDataFiles(t, all); }),
      OnTable("rewrite_deletes", [=](const Table& t, auto&) { return RewritePositionDeletes(t, all); }),
      OnTable(
          "convert_deletes", [](const Table& t, auto&) { return ConvertEqualityDeletes(t); }, DeleteByKey),
      OnTable("rewrite_manifests", [](const Table& t, auto&) { return RewriteManifests(t); }),
      OnTable("statistics",
              [](const Table& t, auto&) { return ComputeTableStatistics(t).transform([](auto) {}); }),
      OnTable("partition_statistics",
              [](const Table& t, auto&) { return ComputePartitionStatistics(t).transform([](auto) {}); }),
      InSteps(Statement("expire",
                        "CALL system.expire_snapshots('db.t', older_than => now() + INTERVAL 1 DAY)",
                        "UPDATE db.t SET s = 'u' WHERE p = 1")),
      OnTable("orphans", [](const Table& t, auto&) { return RemoveOrphanFiles(t); }),
      InSteps(OnTable(
          "maintain", [](const Table& t, auto&) { return Maintain(t, {0, 1}, [](auto&) {}); }, DeleteByKey)),
      OnTable(
          "seal",
          [](const Table& t, auto&) -> Result<std::string> {
            const auto found = TRY(Verify(t, {.seal = true}));
            if (!found.faults.empty()) return CountOfFaults(found.faults);
            return found.newly_sealed_files == 1 ? Result<std::string>()
                                                 : Invalid("one file should be sealed");
          },
          AddUnsealedFile),
      OnTable(
          "repair",
          [](const Table& t, auto&) -> Result<std::string> {
            const RepairPlan plan = TRY(Repair(t, {.drop_lost = true}));
            return plan.steps.empty() ? CountOfFaults(plan.unmended) : Counted(plan.lost_rows, "row");
          },
          LoseAFile),
      InSteps(OnTable(
          "copy_to_folder",
          [](const Table& t, auto& folder) {
            return CopyTable(t, folder + "/backup").and_then([&](const Copied& copy) {
              return Warehouse::Open({.warehouse = folder})->RegisterTable("db.u", copy.metadata_location);
            });
          })),
      OnTable("rewrite_table_path",
              [](const Table& t, auto& folder) { return RewriteTablePath(t, {folder, "/elsewhere"}); }),
      InSteps(OnTable("copy", [](const Table& t, auto&) { return CopyTable(t, "db.u"); })),
      InSteps(OnTable("relocate", [](const Table& t, auto&) { return Relocate(t); }, RegisterACopy))};
}

}  // namespace bergy
