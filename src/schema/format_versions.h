// What each version of the table format added. Those of types are in types.cc.
#pragma once

namespace bergy {

// Format 2.
constexpr bool HasSequenceNumbers(int format_version) { return format_version >= 2; }
constexpr bool HasDeleteFiles(int format_version) { return format_version >= 2; }
// Before that, a partition field was known by its place in the spec, so one that was dropped stayed as void.
constexpr bool HasPartitionFieldIds(int format_version) { return format_version >= 2; }

// Format 3.
constexpr bool HasRowLineage(int format_version) { return format_version >= 3; }
constexpr bool HasDeletionVectors(int format_version) { return format_version >= 3; }
constexpr bool HasInitialDefaults(int format_version) { return format_version >= 3; }

}  // namespace bergy
