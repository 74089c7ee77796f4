// Fails the n-th call of the storage or the catalog, for every n and every command. The warehouse must be as
// it was before or as it is after, and the command must say which.
//
// BERGY_CALL_STRIDE=N tries only every N-th call.
#include "catalog/jdbc_store.h"
#include "faults/failing.h"
#include "faults/requests.h"
#include "storage/location.h"
#include "table/state.h"

namespace bergy {
namespace {

namespace fs = std::filesystem;

class EveryCall : public testing::TestWithParam<Command> {
 protected:
  void SetUp() override {
    Must(RunScript(Open(), kSetUp));
    std::ofstream(folder_ + "/rows.csv") << "id,p,s\n2,0,x\n9,1,y\n";
    std::ofstream(folder_ + "/events.jsonl") << R"({"op": "d", "before": {"id": 3, "p": 1}}
                                                   {"op": "c", "after": {"id": 9, "p": 0, "more": true}})";
    if (GetParam().prepare) GetParam().prepare(Open(), folder_);
    fs::copy(folder_, scratch_ / "saved", fs::copy_options::recursive);
  }

  Warehouse Open() const {
    return Must(Warehouse::Open({.warehouse = folder_, .properties = {{"fsync", "false"}}, .threads = 1}));
  }

  Result<std::string> RunWith(Breaker& breaker) const {
    fs::remove_all(folder_);
    fs::copy(scratch_ / "saved", folder_, fs::copy_options::recursive);
    // Old enough to be taken for orphans, if a list of what is needed came out short.
    for (const std::string& file : Files())
      fs::last_write_time(file, fs::last_write_time(file) - std::chrono::days(9));
    WarehouseState state = Open().state();
    state.storage = std::make_shared<FailingStorage>(state.storage, breaker);
    auto store = MakeSqliteStore({folder_ + "/catalog.db", state.catalog_name, true, false});
    state.catalog = MakePointerCatalog(std::make_unique<FailingStore>(std::move(store), breaker),
                                       {folder_, folder_, state.storage});
    return GetParam().run(Warehouse(std::make_shared<const WarehouseState>(std::move(state))), folder_);
  }

  std::vector<std::string> Files() const {
    std::vector<std::string> files;
    for (const auto& entry : fs::recursive_directory_iterator(folder_)) {
      if (entry.is_regular_file()) files.push_back(entry.path());
    }
    return Sorted(files);
  }

  // All that a reader could tell, but for ids and times. A damaged table has a line that starts with "fault".
  std::string Contents() const {
    const Warehouse warehouse = Open();
    std::string text;
    for (const std::string& name : warehouse.ListTables("db").value_or({})) {
      const Table table = Must(warehouse.LoadTable(name));
      const Result<std::string> rows = TextOf(table.Scan());
      text += std::format("\n{} in {} {}: {}", name, ParentOf(table.location()), SchemaToJson(table.schema()),
                          rows.value_or("unreadable"));
      text += std::format("; {} snapshots, {} refs", table.Snapshots().size(), table.Refs().size());
      if (!GetParam().goes_in_steps)
        text += std::format("; version {}", FileNameOf(table.metadata_location()).substr(0, 5));
      for (const Fault& fault : Must(Verify(table)).faults) text += "\nfault: " + fault.message;
    }
    for (const std::string& name : warehouse.ListViews("db").value_or({}))
      text += std::format("\n{}: {}", name, Must(warehouse.LoadView(name)).sql);
    return text;
  }

  TemporaryFolder scratch_;
  std::string folder_ = scratch_ / "warehouse";
};

TEST_P(EveryCall, LeavesTheWarehouseAsBeforeOrAsAfter) {
  const std::string before = Contents();
  const std::vector<std::string> files_before = Files();
  Breaker counter;
  const std::string printed = Must(RunWith(counter));
  const std::string after = Contents();
  ASSERT_GT(counter.calls, 0);
  const int stride = static_cast<int>(FromEnvironment("BERGY_CALL_STRIDE", 1));
  for (int attempt = 0; attempt < 2 * counter.calls && !HasFailure(); attempt += stride) {
    Breaker breaker{attempt / 2, attempt % 2 == 1};
    const Result<std::string> outcome = RunWith(breaker);
    const std::string now = Contents();
    SCOPED_TRACE(std::format("call {} fails{}: {}", breaker.failing_call,
                             breaker.stays_down ? ", and all after it" : "", MessageOf(outcome)));
    if (outcome) {
      EXPECT_EQ(*outcome, printed);
      EXPECT_EQ(now, after);
      continue;
    }
    EXPECT_THAT(outcome.error().message, HasSubstr("was made to"));
    if (GetParam().goes_in_steps) {
      EXPECT_THAT(now, testing::Not(HasSubstr("\nfault")));
      EXPECT_EQ(MessageOf(now == after ? Result<std::string>() : GetParam().run(Open(), folder_)),
                "no error");
      EXPECT_EQ(Contents(), after);
    } else if (FailedWith(outcome, ErrorKind::kCommitUnknown)) {
      EXPECT_THAT(now, testing::AnyOf(before, after));
    } else {
      EXPECT_EQ(outcome.error().kind, ErrorKind::kIo);
      EXPECT_EQ(now, before);
      if (!breaker.stays_down) {
        EXPECT_EQ(Files(), files_before);
      }
    }
  }
}

std::string NameOfCommand(const testing::TestParamInfo<Command>& command) { return command.param.name; }

INSTANTIATE_TEST_SUITE_P(Reading, EveryCall, testing::ValuesIn(ReadingCommands()), NameOfCommand);
INSTANTIATE_TEST_SUITE_P(Writing, EveryCall, testing::ValuesIn(WritingCommands()), NameOfCommand);
INSTANTIATE_TEST_SUITE_P(Upkeep, EveryCall, testing::ValuesIn(UpkeepCommands()), NameOfCommand);
INSTANTIATE_TEST_SUITE_P(Server, EveryCall, testing::ValuesIn(ServerCommands()), NameOfCommand);

}  // namespace
}  // namespace bergy
