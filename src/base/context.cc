#include "base/context.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include <malloc.h>
#include "base/text.h"

namespace bergy {
namespace {

constexpr int64_t kProgramOverhead = 90'000'000;
constexpr int64_t kLeastMemoryLimit = 16'000'000;
constexpr int64_t kLeastKeptLimit = 120'000'000;
constexpr int kMostThreads = 1024;

int UsableCores() {
  cpu_set_t allowed;
  int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  int64_t quota = 0;
  int64_t period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && quota > 0 && period > 0) {
    cores = static_cast<int>(std::min<int64_t>(cores, (quota + period - 1) / period));
  }
  return cores;
}

int64_t UsableMemory() {
  int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const char* path : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    int64_t limit = 0;
    if (std::ifstream(path) >> limit && limit > 0) bytes = std::min(bytes, limit);
  }
  return bytes;
}

int64_t ResidentBytes() {
  int64_t mapped_pages = 0;
  int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

}  // namespace

int64_t Context::WorkingMemory() const {
  return std::max(memory_limit - kProgramOverhead, kLeastMemoryLimit);
}

int Context::ThreadsWithin(int64_t bytes_each) const {
  return static_cast<int>(std::clamp<int64_t>(WorkingMemory() / bytes_each, 1, threads));
}

int Context::WaitingThreadsWithin(int64_t bytes_each) const {
  constexpr int kRequestsAtOnce = 32;
  return static_cast<int>(
      std::clamp<int64_t>(WorkingMemory() / bytes_each, 1, std::max(threads, kRequestsAtOnce)));
}

Context Context::WithShareOfMemory(int jobs) const {
  Context share = *this;
  share.memory_limit -= WorkingMemory() - (WorkingMemory() / jobs);
  return share;
}

void Context::ReleaseFreedMemory() const {
  // A host program's own data may keep the process above the limit, and then trimming pays only after growth.
  static std::atomic<int64_t> lowest = 0;
  const int64_t resident = ResidentBytes();
  if (resident < lowest) lowest = resident;
  if (resident <= memory_limit / 4 * 3 || resident < lowest + (memory_limit / 16)) return;
  malloc_trim(0);
  lowest = ResidentBytes();
}

Status Context::CheckCancelled() const {
  if (cancel && cancel->load(std::memory_order_relaxed)) return Cancelled("cancelled");
  return {};
}

void Context::Report(const Progress& progress) const {
  if (on_progress) on_progress(progress);
}

void Context::Warn(std::string_view message) const {
  if (on_warning) on_warning(message);
}

Result<Context> MakeContext(const Options& options) {
  if (options.threads < 0 || options.threads > kMostThreads) {
    return Invalid("the number of threads must be from 1 to {}, not {}", kMostThreads, options.threads);
  }
  if (options.memory_limit != 0 && options.memory_limit < kLeastMemoryLimit) {
    return Invalid("a memory limit of {} is too small to work in; the least is {}",
                   FormatByteSize(options.memory_limit), FormatByteSize(kLeastMemoryLimit));
  }
  if (options.memory_limit != 0 && options.memory_limit < kLeastKeptLimit && options.on_warning) {
    options.on_warning(
        std::format("the program needs about {} whatever the memory limit", FormatByteSize(kLeastKeptLimit)));
  }
  const auto spill = options.properties.find("spill.dir");
  return Context{.threads = options.threads > 0 ? options.threads : UsableCores(),
                 .memory_limit = options.memory_limit > 0 ? options.memory_limit : UsableMemory() / 2,
                 .spill_folder = spill == options.properties.end() ? "" : spill->second,
                 .cancel = options.cancel,
                 .on_progress = options.on_progress,
                 .on_warning = options.on_warning};
}

}  // namespace bergy
