// What libFuzzer calls.
//
// bergy_fuzz --TARGET FOLDER [libFuzzer's flags] fuzzes, and keeps its corpus in the folder.
// bergy_fuzz --TARGET FILE... runs those inputs again. Without arguments it lists the targets.
#include <print>

#include "fuzz/driver/mutate.h"
#include "fuzz/target.h"
#include "support.h"

namespace {

bergy::FuzzTarget chosen;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  const std::vector<bergy::FuzzTarget> targets = bergy::AllFuzzTargets();
  // libFuzzer leaves a flag with two dashes alone.
  const auto found = std::ranges::find_if(targets, [&](const bergy::FuzzTarget& target) {
    return *count > 2 && (*arguments)[1] == std::format("--{}", target.name);
  });
  if (found == targets.end()) {
    for (const bergy::FuzzTarget& target : targets) std::println("{}", target.name);
    std::exit(*count == 1 ? 0 : 2);
  }
  chosen = *found;
  const std::filesystem::path corpus = (*arguments)[2];
  if (!corpus.native().starts_with('-') && !std::filesystem::exists(corpus)) {
    std::filesystem::create_directories(corpus);
    int number = 0;
    for (const std::string& seed : chosen.seeds())
      std::ofstream(corpus / std::format("seed-{}", ++number)) << seed;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  const bergy::Status outcome = chosen.run({reinterpret_cast<const char*>(bytes), size});
  if (!bergy::FailedWith(outcome, bergy::ErrorKind::kInternal)) return 0;
  std::println(stderr, "fault: {}", outcome.error().message);
  std::abort();
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* bytes, size_t size, size_t room, unsigned seed) {
  const std::string mutated = bergy::Mutated({reinterpret_cast<const char*>(bytes), size}, seed);
  return mutated.size() <= room ? mutated.copy(reinterpret_cast<char*>(bytes), room) : size;
}

// A refused allocation is an error like any other.
// NOLINTNEXTLINE(bugprone-reserved-identifier): the sanitizer's own hook.
extern "C" const char* __asan_default_options() { return "allocator_may_return_null=1"; }
// With UBSAN_OPTIONS=halt_on_error=0, one run lists every place.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" const char* __ubsan_default_options() { return "halt_on_error=1:print_stacktrace=1"; }
