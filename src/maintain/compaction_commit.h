// Putting rewritten files in the place of the old ones, on top of whatever was committed meanwhile.
#pragma once

#include "maintain/file_groups.h"
#include "maintain/job.h"
#include "maintain/row_moves.h"

namespace bergy {

struct RewrittenGroup {
  FileGroup old;
  int64_t first_number = 0;  // Of its old files, among the origins of RowMoves.
  std::vector<DataFile> files;
  bool has_moves = true;  // Else no delete can follow its rows, and one that comes has the group given up.
};

// `table` is the one that the groups were read from. Position deletes that came since are moved to the new
// files. A group of which another writer has removed a file is given up, and its new files are deleted.
Result<Rewritten> CommitCompaction(const Table& table, std::span<const RewrittenGroup> groups,
                                   RowMoves& moves, const RewriteRules& rules, Ledger& written);

}  // namespace bergy
