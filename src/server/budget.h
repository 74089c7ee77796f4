// What one request, and all together, may cost. docs/limits.md states them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace bergy::budget {

inline constexpr size_t kBodyBytes = 8 << 20;
// A parsed value takes a hundred bytes, however short its text.
inline constexpr int64_t kBodyValues = 250'000;
inline constexpr int kBodyNesting = 200;
// Larger bodies are read two at a time.
inline constexpr size_t kSmallBodyBytes = 64 << 10;
inline constexpr int kConnections = 256;
inline constexpr int kIdleSeconds = 30;   // Between requests.
inline constexpr int kSilentSeconds = 5;  // Within one.
// Plans and the console's surveys.
inline constexpr int kHeavyRequests = 2;
inline constexpr int kWaitSeconds = 30;

}  // namespace bergy::budget
