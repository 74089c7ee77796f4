// Rewriting groups of data files.
#pragma once

#include "maintain/compaction_commit.h"

namespace bergy {

Result<RewriteRules> RulesOfCompaction(const Table& table, const RewriteOptions& options);
Result<std::vector<FileGroup>> GroupsToCompact(const Table& table, std::string_view filter,
                                               const RewriteRules& rules);
// Takes the groups, and numbers their files.
std::vector<RewrittenGroup> Numbered(std::span<FileGroup> old);

// Safe to use from several threads at once.
class Compactor {
 public:
  // `sort_by` is as in RewriteOptions.
  static Result<Compactor> Make(const Table& table, const RewriteRules& rules, std::string_view sort_by);

  // Writes the group's new files.
  Status Rewrite(RewrittenGroup& group, const Context& context, RowMoves& moves, Ledger& written) const;

 private:
  ScanSpec spec_;
  TableMetadata output_;  // The table as the writer is to see it.
  std::vector<SortField> z_columns_;
};

}  // namespace bergy
