// Java's options for rewriting files, and which files they make worth it.
#pragma once

#include "bergy/maintenance.h"
#include "metadata/table_metadata.h"

namespace bergy {

struct RewriteRules {
  int64_t target_bytes = 0;
  int64_t least_bytes = 0;
  int64_t most_bytes = 0;
  int64_t least_files = 5;
  int64_t most_group_bytes = int64_t{100} << 30U;
  int64_t most_files = INT64_MAX;
  bool rewrites_all = false;
  int64_t commits = 1;  // More with partial progress.
  std::string job_order = "none";

  // For data files only.
  std::string branch{kMainBranch};
  int64_t delete_files = INT32_MAX;
  double delete_ratio = 0.3;
  int spec_id = 0;
  bool keeps_sequence_number = true;
  bool removes_dangling_deletes = false;
  // Leaves out a file that is larger than all the smaller ones together, so that a rewrite at least doubles
  // each.
  bool is_tiered = false;

  bool HasWrongSize(int64_t bytes) const { return bytes < least_bytes || bytes > most_bytes; }
  // Of so many files of the wrong size in one partition.
  bool IsWorthwhile(int64_t files, int64_t bytes) const {
    return (files > 1 && (files >= least_files || bytes > target_bytes)) || bytes > most_bytes;
  }
  int64_t FilesFor(int64_t bytes) const {
    return std::max<int64_t>((bytes / target_bytes) + (bytes % target_bytes != 0 ? 1 : 0), 1);
  }
};

Result<RewriteRules> ParseRewriteRules(const TableMetadata& table, const Properties& options, bool for_data);

// What Maintain compacts by. It leaves large files alone, and does not go back to what it wrote.
Result<Properties> UsualRewriteOptions(const TableMetadata& table);

}  // namespace bergy
