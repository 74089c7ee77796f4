// A table's history. All are plain values.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bergy/options.h"

namespace bergy {

struct SnapshotInfo {
  std::int64_t id = 0;
  std::optional<std::int64_t> parent_id;
  std::int64_t sequence_number = 0;
  std::int64_t timestamp_ms = 0;
  std::string operation;             // "append", "overwrite", "delete" or "replace".
  Properties summary;                // Such as "added-records".
  std::vector<std::string> refs;     // The branches and tags that point here.
  bool is_current_ancestor = false;  // False for one that was rolled back, or is on another branch.
};

// Names a state of a table: a snapshot id, a branch or tag, or a time such as
// "2024-01-15 10:00:00", which is in the zone of $TZ unless it has an offset.
// Empty means the current state.
using VersionName = std::string;

// How long expiry leaves a branch or tag, and a branch's snapshots. What is absent follows the table.
struct Retention {
  std::optional<std::int64_t> max_ref_age_ms;
  std::optional<int> min_snapshots_to_keep;
  std::optional<std::int64_t> max_snapshot_age_ms;
};

struct RefInfo {
  std::string name;
  bool is_branch = true;  // Else a tag.
  std::int64_t snapshot_id = 0;
  Retention retention;
};

}  // namespace bergy
