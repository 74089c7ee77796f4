// Several writers, readers and maintenance jobs on the real code, in a hostile world, held to a model that
// applies each operation at the moment of its commit.
//
// BERGY_SEEDS=N runs so many seeds, from BERGY_FIRST_SEED. A failure names its seed and its history.
#include "base/text.h"
#include "bergy/verify.h"
#include "simulator/operations.h"
#include "simulator/world.h"

namespace bergy {
namespace {

class Simulation {
 public:
  Simulation(unsigned seed, const ConflictRules& rules, bool has_chores)
      : world_(seed), has_chores_(has_chores) {
    const auto storage = std::make_shared<SimulatedStorage>(world_);
    const auto catalog = MakePointerCatalog(std::make_unique<SimulatedStore>(world_, folder_ / "catalog.db"),
                                            {.warehouse = "/warehouse", .storage = storage});
    warehouse_ = std::make_shared<const WarehouseState>("bergy", catalog, storage, Context(), rules);
    world_.on_swap = [this] { return running_.empty() ? [] {} : Landing(running_.back()); };
    world_.on_stall = [this] {
      if (depth_ < 3) Act();
    };
    for (int table = 0; table < kTables; ++table) {
      const char* mode = dice().Below(3) == 0 ? "copy-on-write" : "merge-on-read";
      const Properties properties = {
          {"format-version", dice().Below(2) == 0 ? "2" : "3"},
          {"write.delete.mode", mode},
          {"write.merge.mode", mode},
          {"write.delete.granularity", dice().Below(2) == 0 ? "file" : "partition"},
          {"commit.manifest.min-count-to-merge", "4"},
          {"commit.retry.min-wait-ms", "0"},
          {"commit.status-check.num-retries", "0"}};
      Must(catalog->CommitTable(
          NameOf(table),
          CreationOf(kSimulatedColumns, "part", properties, std::format("/warehouse/t{}", table)), {}));
    }
  }

  // What went wrong, with the history; empty if nothing did.
  std::string Run() {
    while (std::ssize(history_) < kOperations && fault_.empty()) {
      world_.is_hostile = true;
      Act();
      world_.is_down = world_.is_hostile = false;
      if (dice().Below(2) == 0) {
        DeliverLateRequests();
        world_.old_files = {std::from_range, std::views::keys(world_.files)};
      }
      for (int table = 0; table < kTables; ++table)
        Expect(RowsOf(Must(Load(table))), model_[table], "the table");
    }
    DeliverLateRequests();
    for (int table = 0; table < kTables && fault_.empty(); ++table) CheckHistoryOf(table);
    return fault_.empty() ? "" : fault_ + "\nafter:\n  " + Join(history_, "\n  ");
  }

 private:
  static constexpr int kTables = 2;
  static constexpr int kOperations = 30;

  // Operations that commit together.
  struct Job {
    std::string name;
    std::vector<std::pair<int, Operation>> steps;

    int landings = 0;
  };

  Dice& dice() { return world_.dice; }
  static TableName NameOf(int table) { return {{"db"}, std::format("t{}", table)}; }

  Result<Table> Load(int table) {
    return Table(std::make_shared<const TableState>(warehouse_, NameOf(table), ToString(NameOf(table)),
                                                    TRY(warehouse_->catalog->LoadTable(NameOf(table), {}))));
  }

  void Fail(const std::string& fault) {
    if (fault_.empty()) fault_ = fault;
  }

  void Expect(const Result<Rows>& actual, const Rows& expected, const std::string& what) {
    if (!actual) return Fail(what + " cannot be read: " + actual.error().message);
    if (*actual != expected)
      Fail(std::format("{} has {}, not {}", what, testing::PrintToString(*actual),
                       testing::PrintToString(expected)));
  }

  void DeliverLateRequests() {
    for (const auto& request : std::exchange(world_.late_requests, {})) request();
  }

  std::function<void()> Landing(const std::shared_ptr<Job>& job) {
    return [this, job] {
      if (++job->landings > 1 && !job->steps.empty()) Fail(job->name + " landed twice");
      history_.push_back(job->name + " landed");
      for (const auto& [table, operation] : job->steps) operation.model(model_[table]);
    };
  }

  void Act() {
    ++depth_;
    const int choice = dice().Below(6);
    if (choice == 0) {
      Read();
    } else if (choice == 1 && has_chores_) {
      DoChore();
    } else {
      Write();
    }
    --depth_;
  }

  // A reader keeps its snapshot, whatever commits meanwhile.
  void Read() {
    const int table = dice().Below(kTables);
    const bool was_hostile = std::exchange(world_.is_hostile, false);
    const Result<Table> loaded = Load(table);
    const Rows expected = model_[table];
    const int expiries = expiries_;
    world_.is_hostile = was_hostile;
    const Result<Rows> rows = loaded.and_then([](const Table& found) { return RowsOf(found); });
    if (!FailedWith(rows, ErrorKind::kIo) && !LostToExpiry(rows, expiries))
      Expect(rows, expected, "a reader's snapshot");
  }

  // Whoever reads a snapshot may find that it has been expired under them.
  template <typename T>
  bool LostToExpiry(const Result<T>& result, int expiries_before) const {
    return expiries_ > expiries_before && FailedWith(result, ErrorKind::kNotFound);
  }

  void DoChore() {
    const int table = dice().Below(kTables);
    const Chore chore = SomeChore(dice(), may_expire_);
    const int expiries = expiries_;
    expiries_ += chore.name == "expire" ? 1 : 0;
    running_.push_back(std::make_shared<Job>(std::format("{} on t{}", chore.name, table)));
    const Status outcome = Load(table).and_then(chore.run);
    if (!outcome) history_.push_back(running_.back()->name + " failed: " + outcome.error().message);
    running_.pop_back();
    if (!outcome && !FailedWith(outcome, ErrorKind::kCommitUnknown)) ExpectPlainFailure(outcome, expiries);
  }

  void ExpectPlainFailure(const Status& outcome, int expiries_before) {
    if (!FailedWith(outcome, ErrorKind::kIo) && !FailedWith(outcome, ErrorKind::kConflict) &&
        !LostToExpiry(outcome, expiries_before))
      Fail("an unexpected error: " + outcome.error().message);
  }

  void Write() {
    const auto job = std::make_shared<Job>();
    const int first = dice().Below(4) == 0 ? 1 : 0;
    const bool is_long = dice().Below(4) == 0;
    for (int left = is_long ? 2 + dice().Below(2) : 1; left > 0; --left)
      job->steps.emplace_back(is_long ? dice().Below(kTables) : first, SomeOperation(dice()));
    for (const auto& [table, operation] : job->steps)
      job->name += std::format("{}{} on t{}", job->name.empty() ? "" : ", ", operation.name, table);
    running_.push_back(job);
    const int expiries = expiries_;
    const Status outcome = is_long ? RunTogether(*job) : Load(first).and_then([&](const Table& table) {
      return Done(table.Change(job->steps[0].second.run));
    });
    running_.pop_back();
    if (outcome) return;
    history_.push_back(job->name + " failed: " + outcome.error().message);
    if (FailedWith(outcome, ErrorKind::kCommitUnknown)) return;
    if (job->landings > 0) Fail(job->name + " landed, but was reported as failed");
    ExpectPlainFailure(outcome, expiries);
  }

  Status RunTogether(const Job& job) {
    std::vector<Transaction> transactions;
    for (int table = 0; table < kTables; ++table)
      transactions.push_back(TRY(TRY(Load(table)).NewTransaction()));
    for (const auto& [table, operation] : job.steps) TRY(operation.run(transactions[table]));
    return Done(CommitTogether(transactions));
  }

  // The table is sound, replaying its changes gives the rows, and no two rows share an id.
  void CheckHistoryOf(int number) {
    const Table table = Must(Load(number));
    for (const Fault& fault : Must(Verify(table)).faults)
      Fail(std::format("verify finds a fault of {}: {}", fault.kind, fault.message));
    if (expiries_ == 0) CheckChangesOf(table, model_[number]);
    std::set<Value> ids;
    Must(ForEachRow(*Must(table.Scan({.columns = {"id", "part", "value", "_row_id"}})),
                    [&](const Row&, const arrow::RecordBatch& batch, int64_t at) {
                      if (!ids.insert(ValueAt(*batch.column(3), at)).second && table.format_version() > 2)
                        Fail("two rows have one _row_id");
                    }));
  }

  void CheckChangesOf(const Table& table, const Rows& rows) {
    Rows replayed;
    const Status read = ForEachRow(*Must(table.Changes({.carry_overs = dice().Below(2) == 0})),
                                   [&](const Row& row, const arrow::RecordBatch& batch, int64_t at) {
                                     if (ValueAt(*batch.column(3), at) == Value("INSERT")) {
                                       replayed.insert(row);
                                     } else if (!replayed.extract(row)) {
                                       Fail("the changes delete a row that was not there");
                                     }
                                   });
    Expect(read.transform([&] { return replayed; }), rows, "the replay of the changes");
  }

  TemporaryFolder folder_;
  World world_;
  bool has_chores_;
  std::shared_ptr<const WarehouseState> warehouse_;
  std::array<Rows, kTables> model_;
  std::vector<std::shared_ptr<Job>> running_;  // Each stalled inside the one before.
  int depth_ = 0;
  bool may_expire_ = dice().Below(2) == 0;
  int expiries_ = 0;
  std::vector<std::string> history_;
  std::string fault_;
};

TEST(Simulator, EveryHistoryIsThatOfItsCommitsInOrder) {
  const unsigned first = FromEnvironment("BERGY_FIRST_SEED", 0);
  for (unsigned seed = first; seed < first + FromEnvironment("BERGY_SEEDS", 200); ++seed) {
    const std::string replay = std::format("replay with BERGY_FIRST_SEED={} BERGY_SEEDS=1", seed);
    std::string fault;
    ASSERT_NO_THROW(fault = Simulation(seed, {}, /*has_chores=*/seed % 4 != 0).Run()) << replay;
    ASSERT_TRUE(fault.empty()) << fault << "\n" << replay;
  }
}

TEST(Simulator, NoticesEachConflictRuleThatIsSwitchedOffAndReplaysTheSeed) {
  for (bool ConflictRules::* rule : {&ConflictRules::rows_added, &ConflictRules::rows_removed,
                                     &ConflictRules::files_removed, &ConflictRules::deletes_added}) {
    ConflictRules rules;
    rules.*rule = false;
    unsigned seed = 0;
    std::string fault;
    while (seed < 500 && (fault = Simulation(seed, rules, false).Run()).empty()) ++seed;
    ASSERT_NE(fault, "");
    // File names are drawn afresh, so the message counts only up to the first.
    const size_t length = std::min(fault.find('\n'), fault.find("/warehouse"));
    EXPECT_EQ(Simulation(seed, rules, false).Run().substr(0, length), fault.substr(0, length));
  }
}

}  // namespace

}  // namespace bergy
