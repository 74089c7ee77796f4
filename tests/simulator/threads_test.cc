// The simulator's operations on real threads, which share one warehouse, its cache and a table's handle.
// The order is not the seed's here, so this is mostly for ThreadSanitizer.
#include <future>

#include "bergy/verify.h"
#include "simulator/operations.h"

namespace bergy {

TEST(Threads, ShareAWarehouseAndLoseNoUpdate) {
  constexpr int kRounds = 12;
  constexpr int kCounter = 1000;
  const TemporaryFolder folder;
  const Warehouse warehouse =
      Must(Warehouse::Open({.warehouse = folder.path(), .properties = {{"fsync", "false"}}, .threads = 3}));
  const Table table =
      Must(warehouse.CreateTable("db.t", {.schema = SchemaOf(kSimulatedColumns),
                                          .partition_by = "part",
                                          .properties = {{"write.merge.mode", "merge-on-read"}}}));
  const auto repeat = [](unsigned seed, const std::function<Status(Dice&)>& step) {
    return std::async(std::launch::async, [=] {
      Dice dice(seed);
      int done = 0;
      for (int round = 0; round < kRounds; ++round) {
        const Status outcome = step(dice);
        done += outcome ? 1 : 0;
        EXPECT_TRUE(outcome || FailedWith(outcome, ErrorKind::kConflict)) << MessageOf(outcome);
      }
      return done;
    });
  };
  const auto increment = [&](Dice&) {
    return Done(table.Change(Increment(kCounter).run, {.takes_turns = false}));
  };
  const auto read = [&](Dice&) {
    return Done(table.Reload().and_then([](const Table& now) { return RowsOf(now, {.filter = "id > 2"}); }));
  };
  std::array threads = {
      repeat(1, increment),
      repeat(2, increment),
      repeat(3, read),
      repeat(4, read),
      repeat(5,
             [&](Dice& dice) {
               return Done(table.Change(
                   [&](Transaction& t) { return Done(t.Append(*ReaderOf(SomeRows(dice, 4)))); }));
             }),
      repeat(6, [&](Dice& dice) { return SomeChore(dice, /*may_expire=*/false).run(table); })};
  const int increments = threads[0].get() + threads[1].get();
  for (auto& thread : std::span(threads).subspan(2)) EXPECT_GT(thread.get(), 0);

  const Table last = Must(table.Reload());
  EXPECT_THAT(Must(RowsOf(last, {.filter = std::format("id = {}", kCounter)})),
              ElementsAre(Row{kCounter, 0, increments}));
  EXPECT_THAT(Must(Verify(last)).faults, IsEmpty());
}

}  // namespace bergy
