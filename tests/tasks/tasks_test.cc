#include "warehouse_fixture.h"

namespace bergy {
namespace {

class TasksTest : public WarehouseTest {
 protected:
  Table Load(const std::string& name = "db.t") { return Must(warehouse_.LoadTable(name)); }
  // As a worker has it.
  Table Elsewhere(const std::string& name = "db.t") {
    return Must(Must(Warehouse::Open({.properties = warehouse_.Settings()})).LoadTable(name));
  }

  void Create(const std::string& more = "") {
    Sql("CREATE TABLE db.t (id INT, part INT) PARTITIONED BY (part) " + more);
    for (int i = 0; i < 3; ++i)
      Sql(std::format("INSERT INTO db.t SELECT id, id % 2 FROM range({}, {})", 4 * i, (4 * i) + 4));
  }
  std::string Write(const std::string& query) {
    return Must(WriteFiles(Elsewhere(), *Must(session_.Execute(query)).rows)).encoded;
  }
  Result<Table> Append(const std::vector<std::string>& outputs) {
    return Load().Change(
        [&](Transaction& transaction) { return AppendWritten(transaction, outputs).transform([](auto) {}); });
  }
  std::vector<std::string> RunAll(const Compaction& compaction) {
    std::vector<std::string> outputs;
    for (const Parcel& task : compaction.tasks())
      outputs.push_back(Must(RunRewriteTask(Elsewhere(), task.encoded)).encoded);
    return outputs;
  }
  std::string Ids() { return Sql("SELECT string_agg(id, ' ' ORDER BY id) AS ids FROM db.t")[0]; }
  void ExpectSound() { EXPECT_THAT(Must(Verify(Load())).faults, IsEmpty()); }
  int64_t DataFilesOnDisk() const {
    return std::ranges::count(std::filesystem::recursive_directory_iterator(folder_.path()), ".parquet",
                              [](const auto& entry) { return entry.path().extension(); });
  }
};

std::vector<std::string> TasksOf(const Table& table, const ScanOptions& options, int64_t files_each) {
  std::vector<std::string> tasks;
  Must(PlanReadTasks(table, options, {.files = files_each}, [&](Parcel task) {
    tasks.push_back(std::move(task.encoded));
    return Status();
  }));
  return tasks;
}

std::vector<std::string> RowsOfTasks(const Table& table, const std::vector<std::string>& tasks) {
  std::vector<std::string> lines;
  for (const std::string& task : tasks) lines.append_range(LinesOf(*Must(RunReadTask(table, task))));
  return lines;
}

TEST_F(TasksTest, ARefusedStepDoesNotHoldOnToItsOutputs) {
  Create();
  const std::vector outputs = {Write("SELECT 50 AS id, 0 AS part")};
  Transaction transaction = Must(Load().NewTransaction());
  ASSERT_FALSE(OverwriteWithWritten(transaction, outputs, "nothing = 1"));
  Must(Append(outputs));
  Must(transaction.SetProperties({{"owner", "ada"}}));
  EXPECT_EQ(Must(transaction.Commit()).properties().at("owner"), "ada");
}

TEST_F(TasksTest, ReadTasksGiveTheRowsOfTheScanWhateverComesLater) {
  for (unsigned seed = 0; seed < 4; ++seed) {
    Dice dice(seed);
    const std::string name = std::format("db.t{}", seed);
    CreateAwkwardTable(name, dice);
    Sql(std::format(
        "ALTER TABLE {} SET TBLPROPERTIES ('write.delete.mode' = 'merge-on-read', 'format-version' = '{}')",
        name, 2 + (seed % 2)));
    Sql(std::format("DELETE FROM {} WHERE id % 5 = 1", name));
    const Table table = Must(Load(name).Change([&](Transaction& transaction) {
      return transaction.DeleteKeys(*Must(session_.Execute("SELECT 3 * id AS id FROM range(20)")).rows)
          .transform([](auto) {});
    }));
    Sql(std::format("DELETE FROM {} WHERE id < 30", name));
    Sql(std::format("ALTER TABLE {} RENAME COLUMN id TO other", name));
    const Table later = Elsewhere(name);
    const ScanOptions few{.columns = {"_pos", "id"}, .filter = "id < 40"};
    EXPECT_EQ(RowsOfTasks(later, TasksOf(table, few, 2)).size(), 21);
    for (const AwkwardColumn& column : AwkwardColumns()) {
      const ScanOptions options{
          .filter = std::format("{} >= {} OR id = 2", column.name, Quote(dice.OneOf(column.values), '\''))};
      EXPECT_EQ(RowsOfTasks(later, TasksOf(table, options, 1 + dice.Below(5))),
                LinesOf(*Must(table.Scan(options))))
          << options.filter;
    }
  }
}

TEST_F(TasksTest, WrittenFilesKeepAllThatIsKnownOfThem) {
  for (unsigned seed = 0; seed < 4; ++seed) {
    Dice dice(seed);
    CreateAwkwardTable("db.t", dice);
    const Table before = Load();
    const std::vector<std::string> outputs = {Must(WriteFiles(Elsewhere(), *Must(before.Scan()))).encoded};
    Sql("DELETE FROM db.t");
    EXPECT_EQ(Sorted(LinesOf(*Must(Must(Append(outputs)).Scan()))), Sorted(LinesOf(*Must(before.Scan()))));
    const Verification found = Must(Verify(Load()));
    EXPECT_THAT(found.faults, IsEmpty());
    EXPECT_EQ(found.unsealed_files, 0);
    Sql("DROP TABLE db.t PURGE");
  }
}

TEST_F(TasksTest, ATaskIsRefusedIfItIsDamagedOrMisplaced) {
  Create();
  Sql("CREATE TABLE db.other (id INT, part INT)");
  const std::string task = TasksOf(Load(), {}, 100).at(0);
  for (size_t i = 0; i < task.size(); ++i) {
    std::string flipped = task;
    flipped[i] = static_cast<char>(~flipped[i]);
    EXPECT_THAT(MessageOf(RunReadTask(Load(), flipped)), HasSubstr("damaged"));
    EXPECT_THAT(MessageOf(RunReadTask(Load(), task.substr(0, i))), HasSubstr("damaged"));
  }
  EXPECT_THAT(MessageOf(RunReadTask(Load("db.other"), task)), HasSubstr("another table"));
  EXPECT_THAT(MessageOf(Append({task})), HasSubstr("a read task was given"));
  EXPECT_THAT(MessageOf(PlanReadTasks(Load(), {.limit = 1}, {}, nullptr)), HasSubstr("limit"));
  const Table stale = Load();
  Sql("ALTER TABLE db.t ADD COLUMN more INT");
  EXPECT_THAT(MessageOf(RunReadTask(stale, TasksOf(Load(), {}, 100).at(0))),
              HasSubstr("load the table again"));
}

TEST_F(TasksTest, AnOutputLandsOnceAndIsNotDiscardedAfterwards) {
  for (const char* version : {"1", "2"}) {
    Sql(std::format("CREATE TABLE db.t (id INT) TBLPROPERTIES ('format-version' = '{}')", version));
    const std::string output = Write("SELECT 1 AS id");
    const std::string retried = Write("SELECT 1 AS id");
    EXPECT_THAT(MessageOf(Append({output, output})), HasSubstr("given twice"));
    Must(Append({output}));
    Sql("INSERT INTO db.t VALUES (2)");
    Must(RewriteManifests(Load()));
    EXPECT_THAT(MessageOf(Append({output})), HasSubstr("committed already"));
    EXPECT_EQ(Must(DiscardOutputs(Load(), std::array{output, retried})), 1);
    EXPECT_EQ(DataFilesOnDisk(), 2);
    EXPECT_EQ(Ids(), R"({"ids":"1 2"})");
    Sql("DROP TABLE db.t PURGE");
  }
}

TEST_F(TasksTest, AnOutputLandsOnceThroughRacesAndCompaction) {
  Create();
  const std::vector<std::string> outputs = {Write("SELECT 20 AS id, 0 AS part")};
  Transaction slower = Must(Load().NewTransaction());
  Must(AppendWritten(slower, outputs));
  Must(Append(outputs));
  EXPECT_THAT(MessageOf(slower.Commit()), HasSubstr("committed already"));
  Must(RewriteDataFiles(Load(), {.options = {{"rewrite-all", "true"}}}));
  Sql("INSERT INTO db.t VALUES (21, 1)");
  EXPECT_THAT(MessageOf(Append(outputs)), HasSubstr("committed already"));
  Must(ExpireSnapshots(Load(), {.older_than_ms = INT64_MAX}));
  EXPECT_THAT(MessageOf(Append(outputs)), HasSubstr("is gone"));
  EXPECT_THAT(Sql("SELECT id FROM db.t WHERE id = 20"), testing::SizeIs(1));
}

TEST_F(TasksTest, ADiscardedOutputCannotLand) {
  Create();
  const std::vector<std::string> written = {Write("SELECT 20 AS id, 0 AS part")};
  Compaction compaction = Must(Compaction::Plan(Load(), {.options = {{"rewrite-all", "true"}}}));
  const std::vector<std::string> rewritten = RunAll(compaction);
  EXPECT_EQ(Must(DiscardOutputs(Load(), written)) + Must(DiscardOutputs(Load(), rewritten)), 3);
  EXPECT_THAT(MessageOf(Append(written)), HasSubstr("is gone"));
  EXPECT_THAT(MessageOf(compaction.Commit(rewritten)), HasSubstr("is gone"));
  ExpectSound();
}

TEST_F(TasksTest, OutputsOverwriteByFilterAndByPartition) {
  Create();
  Transaction transaction = Must(Load().NewTransaction());
  EXPECT_EQ(Must(OverwriteWithWritten(transaction, std::array{Write("SELECT 20 AS id, 0 AS part")}, "id > 3"))
                .removed,
            8);
  EXPECT_EQ(Must(OverwritePartitionsWithWritten(transaction, std::array{Write("SELECT 21 AS id, 1 AS part")}))
                .removed,
            2);
  Must(transaction.Commit());
  EXPECT_EQ(Ids(), R"({"ids":"0 2 20 21"})");
  ExpectSound();
}

TEST_F(TasksTest, AnOutputWithNullsIsRefusedOnceTheColumnIsRequired) {
  Create();
  const std::string output = Write("SELECT 1 AS part");
  Sql("ALTER TABLE db.t ALTER COLUMN id SET NOT NULL");
  EXPECT_THAT(MessageOf(Append({output})), HasSubstr("made column id required"));
}

TEST_F(TasksTest, DeletesThatComeDuringACompactionFollowTheirRows) {
  for (const char* version : {"2", "3"}) {
    Create(std::format("TBLPROPERTIES ('write.delete.mode' = 'merge-on-read', 'format-version' = '{}')",
                       version));
    Sql("DELETE FROM db.t WHERE id + 0 = 0");
    Compaction compaction = Must(Compaction::Plan(Load(), {.options = {{"rewrite-all", "true"}}}));
    Sql("DELETE FROM db.t WHERE id + 0 IN (5, 10)");
    RunAll(compaction);  // Outputs that were lost.
    const std::vector<std::string> outputs = RunAll(compaction);
    EXPECT_THAT(MessageOf(Append(outputs)), HasSubstr("only go to its compaction"));
    EXPECT_THAT(MessageOf(compaction.Commit(std::array{outputs[0], outputs[0]})), HasSubstr("two outputs"));
    const Rewritten counts = Must(compaction.Commit(outputs));
    EXPECT_THAT((std::array{counts.files, counts.added_files, counts.failed_files}), ElementsAre(6, 2, 0));
    EXPECT_THAT(MessageOf(compaction.Commit(outputs)), HasSubstr("has ended"));
    EXPECT_EQ(Ids(), R"({"ids":"1 2 3 4 6 7 8 9 11"})");
    ExpectSound();
    Sql("DROP TABLE db.t PURGE");
  }
}

TEST_F(TasksTest, ASortedGroupIsGivenUpIfADeleteHitsIt) {
  Sql("CREATE TABLE db.t PARTITIONED BY (part) TBLPROPERTIES ('write.delete.mode' = 'merge-on-read') AS "
      "SELECT id, id % 2 AS part FROM range(22000)");
  Compaction compaction =
      Must(Compaction::Plan(Load(), {.sort_by = "id DESC", .options = {{"rewrite-all", "true"}}}));
  const std::vector<std::string> outputs = RunAll(compaction);
  Sql("DELETE FROM db.t WHERE id + 0 = 7");
  const Rewritten counts = Must(compaction.Commit(outputs));
  EXPECT_THAT((std::array{counts.files, counts.failed_files}), ElementsAre(1, 1));
  EXPECT_THAT(Sql("SELECT count(*) AS n, count_if(id = 7) AS gone FROM db.t"),
              ElementsAre(R"({"n":21999,"gone":0})"));
  ExpectSound();
}

}  // namespace
}  // namespace bergy
