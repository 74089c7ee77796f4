// How large and how deep input may be. Each is far above real use, and is there so that a few damaged bytes
// cannot take all the memory, the stack or the day. docs/limits.md states them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace bergy {

// Levels of nesting, each of which is a call on the stack.
inline constexpr int kMaxJsonDepth = 500;  // Variants too.
inline constexpr int kMaxTypeDepth = 100;  // Geometries too.
inline constexpr int kMaxFilterDepth = 200;

// References to names are expanded, and a few lines could otherwise stand for billions of nodes.
inline constexpr int kMaxAvroSchemaNodes = 1'000'000;
inline constexpr size_t kMaxAvroNamespaceBytes = 1024;  // Each type within one has a copy of it.
inline constexpr int64_t kMaxAvroHeaderBytes = 128 << 20;
inline constexpr int64_t kMaxAvroBlockRecords = 1 << 24;
// Nested in one cell, or more if they take bytes in the file and fit the memory limit.
inline constexpr size_t kMaxAvroValues = 1 << 20;
// A length that no data backs up is allocated for every null, and one block of Avro may hold millions.
inline constexpr int kMaxFixedBytes = 1 << 20;
inline constexpr int kMaxAvroFixedBytes = 1 << 16;

// What metadata may claim. These are added up over millions of files, or counted on from.
inline constexpr int64_t kMaxFileRows = int64_t{1} << 40U;
inline constexpr int64_t kMaxManifestRows = int64_t{1} << 50U;
inline constexpr int64_t kMaxFileBytes = int64_t{1} << 46U;
inline constexpr int64_t kMaxCounter = int64_t{1} << 62U;  // Sequence numbers, row ids and times.

// A negative claim is wrong too, but harmless in a sum, and some writers mean "unknown" by it.
constexpr bool IsWithinLimit(int64_t claim, int64_t limit) { return claim >= -limit && claim <= limit; }

// The spec keeps those above for metadata columns.
inline constexpr int kMaxFieldId = INT32_MAX - 200;
// It sticks just past the limit, where a commit refuses it.
constexpr int NextFieldId(int last_id) { return std::min(last_id, kMaxFieldId) + 1; }

inline constexpr int64_t kMaxInflatedBytes = int64_t{2} << 30U;

// What a compressed block, page or metadata file of `stored` bytes may inflate to. Rows may well be all
// alike, so their readers allow more: whatever fits the memory limit.
constexpr int64_t MostInflated(int64_t stored, int64_t allowed = 0) {
  constexpr int64_t kAlways = 128 << 20;
  constexpr int64_t kRatio = 100;
  return std::min(std::max({kAlways, kRatio * stored, allowed}), kMaxInflatedBytes);
}

}  // namespace bergy
