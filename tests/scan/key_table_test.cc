#include "scan/key_table.h"
#include "support.h"

namespace bergy {
namespace {

TEST(KeyTable, AgreesWithAMapInMemoryAndOnDisk) {
  // With the least memory, 16 threads leave each table too little for these keys.
  for (const int threads : {1, 16}) {
    KeyTableSpace space({.threads = threads, .memory_limit = 0});
    KeyTable table(space);
    std::map<std::string, int64_t> model;
    Dice dice(threads);
    const auto some_key = [&] {
      return std::string(dice.Below(3), '\0') + std::to_string(dice.Below(10'000));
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

}  // namespace

}  // namespace bergy
