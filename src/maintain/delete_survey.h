// A snapshot's delete files, and the data files that each applies to.
#pragma once

#include "maintain/job.h"
#include "scan/planner.h"

namespace bergy {

struct DeleteSurvey {
  struct OfPartition {
    std::map<FileKey, DataFile> positions;  // Those that apply to some file.
    std::vector<ScanTask> tasks;            // The data files that have any deletes.
  };

  std::map<std::string, OfPartition> partitions;  // By the PartitionKey of the data files.
  std::vector<DataFile> equalities;               // Those that may apply.
  std::vector<DataFile> dangling;                 // Of both kinds: those that apply to nothing.
};

// Reads the manifests of data only if there are deletes. The spec must outlive the result.
// Without `may_read`, a position delete file whose bounds hold a data file is taken to apply to it.
Result<DeleteSurvey> SurveyDeletes(const ScanSpec& spec, bool may_read = true);

}  // namespace bergy
