#include "maintain/theta_sketch.h"

#include <cmath>
#include "base/hash.h"

namespace bergy {
namespace {

constexpr uint64_t kSketchSeed = 9001;
constexpr size_t kMostHashes = 4096;

template <typename Number>
void AppendRaw(std::string& out, Number number) {
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}

}  // namespace

void ThetaSketch::Add(std::string_view bytes) {
  const auto hash = static_cast<int64_t>(Murmur3Wide(bytes, kSketchSeed) >> 1U);
  if (bytes.empty() || hash == 0 || hash >= theta_) return;
  hashes_.insert(hash);
  if (hashes_.size() > kMostHashes) theta_ = hashes_.extract(std::prev(hashes_.end())).value();
}

int64_t ThetaSketch::Estimate() const {
  return std::llround(static_cast<double>(hashes_.size()) *
                      (static_cast<double>(INT64_MAX) / static_cast<double>(theta_)));
}

std::string ThetaSketch::Serialize() const {
  constexpr char kVersion = 3;
  constexpr char kCompactFamily = 3;
  constexpr char kReadOnlyCompactOrdered = 0x1A;
  constexpr char kEmpty = 0x04;
  std::string seed;
  AppendRaw(seed, kSketchSeed);
  const bool is_estimate = theta_ != INT64_MAX;
  const auto header_words = static_cast<char>(1 + (hashes_.empty() ? 0 : 1) + (is_estimate ? 1 : 0));
  std::string out = {header_words,
                     kVersion,
                     kCompactFamily,
                     0,
                     0,
                     static_cast<char>(kReadOnlyCompactOrdered | (hashes_.empty() ? kEmpty : 0))};
  AppendRaw(out, static_cast<uint16_t>(Murmur3Wide(seed, 0)));
  if (hashes_.empty()) return out;
  AppendRaw(out, static_cast<uint32_t>(hashes_.size()));
  AppendRaw(out, 1.0F);
  if (is_estimate) AppendRaw(out, theta_);
  for (const int64_t hash : hashes_) AppendRaw(out, hash);
  return out;
}

}  // namespace bergy
