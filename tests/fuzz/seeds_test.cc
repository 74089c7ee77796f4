#include "fuzz/target.h"
#include "support.h"

namespace bergy {

// A target that refuses its seeds would fuzz nothing but that refusal.
TEST(FuzzTargets, TakeTheirSeeds) {
  for (const FuzzTarget& target : AllFuzzTargets()) {
    const std::vector<std::string> seeds = target.seeds();
    EXPECT_FALSE(seeds.empty()) << target.name;
    for (size_t i = 0; i < seeds.size(); ++i)
      EXPECT_EQ(MessageOf(target.run(seeds[i])), "no error") << target.name << " " << i;
  }
}

}  // namespace bergy
