#include "datafile/packed_runs.h"

#include <algorithm>
#include <cstring>

namespace bergy {
namespace {

// Values are packed by the group. Other writers keep a run's header to one byte, so readers are used to that.
constexpr size_t kGroup = 8;
constexpr size_t kMostGroups = 63;

void AppendPacked(std::string& out, std::span<const uint32_t> values, unsigned bits) {
  if (values.empty()) return;
  const size_t groups = (values.size() + kGroup - 1) / kGroup;
  out += static_cast<char>((groups << 1U) | 1U);
  const size_t start = out.size();
  uint64_t pending = 0;
  out.resize(start + (groups * bits) + sizeof pending);
  char* at = &out[start];
  unsigned filled = 0;
  for (const uint32_t value : values) {
    pending |= uint64_t{value} << filled;
    filled += bits;
    std::memcpy(at, &pending, sizeof pending);
    at += filled / 8;
    pending >>= filled / 8 * 8;
    filled %= 8;
  }
  out.resize(start + (groups * bits));
}

}  // namespace

void AppendRun(std::string& out, uint32_t value, size_t count, unsigned bits) {
  size_t header = count << 1U;
  for (; header > 0x7F; header >>= 7U) out += static_cast<char>(header | 0x80U);
  out += static_cast<char>(header);
  out.append(reinterpret_cast<const char*>(&value), (bits + 7) / 8);
}

void AppendPackedRuns(std::string& out, std::span<const uint32_t> values, unsigned bits) {
  size_t unwritten = 0;
  for (size_t at = 0; at < values.size();) {
    const std::span group = values.subspan(at, std::min(kGroup, values.size() - at));
    uint32_t differences = 0;
    for (const uint32_t value : group) differences |= value ^ group[0];
    if (differences == 0) {
      AppendPacked(out, values.subspan(unwritten, at - unwritten), bits);
      const size_t start = at;
      while (at < values.size() && values[at] == group[0]) ++at;
      AppendRun(out, group[0], at - start, bits);
      unwritten = at;
      continue;
    }
    at += group.size();
    if (at - unwritten == kGroup * kMostGroups) {
      AppendPacked(out, values.subspan(unwritten, at - unwritten), bits);
      unwritten = at;
    }
  }
  AppendPacked(out, values.subspan(unwritten), bits);
}

}  // namespace bergy
