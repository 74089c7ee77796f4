// Choosing the data files that compaction rewrites together.
#pragma once

#include "maintain/rewrite_rules.h"
#include "scan/planner.h"

namespace bergy {

// Of one partition, or of all that are in older specs.
struct FileGroup {
  std::vector<ScanTask> tasks;  // Oldest first.
  int64_t bytes = 0;
  bool has_many_deletes = false;
};

Result<std::vector<FileGroup>> ChooseFileGroups(ScanSpec spec, const RewriteRules& rules);

}  // namespace bergy
