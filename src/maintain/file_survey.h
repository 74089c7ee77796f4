// What a snapshot's manifests show of how its data files are laid out.
#pragma once

#include "maintain/job.h"
#include "maintain/rewrite_rules.h"

namespace bergy {

struct FileSurvey {
  int64_t files = 0;
  int64_t rows = 0;
  int64_t files_without_metrics = 0;
  // Those that are worth joining.
  int64_t small_files = 0;
  int64_t small_bytes = 0;
  // Of the current spec.
  int64_t partitions = 0;
  int64_t median_partition_bytes = 0;
  size_t busiest_field = 0;  // That with the most values.

  // By the bounds of the first column of the sort order, in the files that have them.
  int64_t files_with_bounds = 0;
  std::set<std::string> some_bounds;  // Distinct ones, as sort keys, up to a few dozen.
  std::optional<std::pair<Value, Value>> extremes;
  double overlap = 0;  // How many files of its partition hold a file's lower bound within theirs, on average.
};

Result<FileSurvey> SurveyFiles(const ScanSpec& spec, const RewriteRules& rules);

}  // namespace bergy
