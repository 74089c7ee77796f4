#include "scan/key_table.h"
#include "support.h"

namespace bergy {
namespace {

TEST(KeyTable, AgreesWithAMapInMemoryAndOnDisk) {
  // The least memory is too little for the long keys.
  for (const int padding : {0, 1000}) {
    KeyTableSpace space({.threads = 16, .memory_limit = 0});
    KeyTable table(space);
    std::map<std::string, int64_t> model;
    Dice dice(padding);
    const auto some_key = [&] {
      return std::string(padding + dice.Below(3), '\0') + std::to_string(dice.Below(10'000));
    };
    for (int i = 0; i < 20'000; ++i) {
      const std::string key = i == 0 ? "" : some_key();
      const int64_t number = dice.Below(50);
      Must(table.Raise(key, number));
      model[key] = std::max(model[key], number);
    }
    Must(table.Finish());
    for (int i = 0; i < 5000; ++i) {
      const std::string key = i == 0 ? "" : some_key();
      ASSERT_EQ(Must(table.Find(key)), model.contains(key) ? model[key] : KeyTable::kAbsent) << key;
    }
  }
}

TEST(KeyTable, GoesToDiskOnlyWhenTheSpaceHasNoMemoryLeft) {
  KeyTableSpace space({.threads = 16, .memory_limit = 0, .spill_folder = "/no/such/folder"});
  const auto fill = [&]() -> Status {
    KeyTable table(space);
    for (int key = 0; key < 20'000; ++key) TRY(table.Raise(std::to_string(key), 1));
    return table.Finish();
  };
  // Each is several times a thread's own share, and they go on counting after they are gone.
  int in_memory = 0;
  while (in_memory < 100 && fill()) ++in_memory;
  EXPECT_GT(in_memory, 0);
  EXPECT_LT(in_memory, 100);
}

}  // namespace

}  // namespace bergy
