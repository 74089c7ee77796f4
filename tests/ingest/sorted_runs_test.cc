#include "ingest/sorted_runs.h"

#include <map>
#include <set>

#include "support.h"

namespace bergy {
namespace {

// Few keys, so that their places span blocks, and enough rows to fill the buffer.
TEST(SortedRuns, FindWhatAMapWould) {
  Dice dice(7);
  std::set<uint32_t> dropped;
  SortedRuns runs({.memory_limit = 1}, [&](uint32_t file) { return !dropped.contains(file); });
  std::map<KeyHash, std::set<std::pair<uint32_t, uint32_t>>> model;
  for (uint32_t file = 0; file < 30; ++file) {
    const int rows = file == 11 ? 40'000 : dice.Below(300);
    for (int row = 0; row < rows; ++row) {
      const KeyHash key = KeyHash::Of(std::to_string(dice.Below(dice.Below(4) == 0 ? 3 : 5000)));
      Must(runs.Add({key, file, static_cast<uint32_t>(row)}));
      model[key].emplace(file, row);
    }
    if (file % 4 == 3) dropped.insert(dice.Below(file));
    if (file == 20) Must(runs.Sweep());
    std::vector<KeyHash> keys;
    for (int key = dice.Below(3); key < 6000; key += 1 + dice.Below(400))
      keys.push_back(KeyHash::Of(std::to_string(key)));
    std::ranges::sort(keys);
    std::vector<std::set<std::pair<uint32_t, uint32_t>>> found(keys.size());
    Must(runs.Find(keys, [&](size_t key, const RowPlace& place) {
      if (dropped.contains(place.file)) return;
      EXPECT_TRUE(found[key].emplace(place.file, place.position).second);
    }));
    for (size_t i = 0; i < keys.size(); ++i) {
      std::erase_if(model[keys[i]], [&](const auto& place) { return dropped.contains(place.first); });
      ASSERT_EQ(found[i], model[keys[i]]) << "after file " << file;
    }
  }
}

TEST(SortedRuns, SweepDropsWhatIsUnwanted) {
  SortedRuns runs({}, [](uint32_t file) { return file == 1; });
  for (uint32_t row = 0; row < 10; ++row) Must(runs.Add({KeyHash::Of("key"), row % 5, row}));
  Must(runs.Sweep());
  EXPECT_EQ(runs.size(), 2);
}

}  // namespace
}  // namespace bergy
