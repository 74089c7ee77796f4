// RewriteDataFiles.
#include <ranges>
#include "maintain/compactor.h"
#include "maintain/rewrite_deletes.h"

namespace bergy {
namespace {

Result<Rewritten> RewriteAndCommit(const Table& table, const Compactor& compactor, std::span<FileGroup> old,
                                   const RewriteRules& rules) {
  const Context& context = ContextOf(table);
  std::vector<RewrittenGroup> groups = Numbered(old);
  Ledger written(table.state().loaded.storage);
  RowMoves moves(context.spill_folder);
  // Many groups share the threads out among them. A few take them all in turn.
  const int at_once = groups.size() >= 4UL * context.threads ? context.ThreadsWithin(int64_t{128} << 20U) : 1;
  Context each = context.WithShareOfMemory(at_once);
  each.threads = std::max(each.threads / at_once, 1);
  if (at_once > 1) each.on_progress = nullptr;
  std::atomic<int64_t> done = 0;
  TRY(ParallelFor(groups.size(), at_once, [&](size_t i) {
    context.Report({"compacting", done++, std::ssize(groups)});
    return compactor.Rewrite(groups[i], each, moves, written);
  }));
  return CommitCompaction(table, groups, moves, rules, written);
}

Rewritten Estimate(std::span<const FileGroup> groups, const RewriteRules& rules) {
  Rewritten counts;
  for (const FileGroup& group : groups)
    counts += {std::ssize(group.tasks), group.bytes, rules.FilesFor(group.bytes), group.bytes};
  return counts;
}

Result<Rewritten> Compact(const Table& table, const RewriteOptions& options, const RewriteRules& rules) {
  const Compactor compactor = TRY(Compactor::Make(table, rules, options.sort_by));
  std::vector<FileGroup> groups = TRY(GroupsToCompact(table, options.filter, rules));
  if (options.dry_run) return Estimate(groups, rules);
  Rewritten total;
  Status lost;
  const int64_t groups_per_commit = ((std::max<int64_t>(std::ssize(groups), 1) - 1) / rules.commits) + 1;
  for (const auto some : groups | std::views::chunk(groups_per_commit)) {
    const int64_t files = Estimate(some, rules).files;
    const Result<Rewritten> done = RewriteAndCommit(table, compactor, some, rules);
    if (FailedWith(done, ErrorKind::kConflict)) lost = Failure(done.error());
    total += FailedWith(done, ErrorKind::kConflict)
                 ? Rewritten{.failed_files = files}
                 : TRY(total.files > 0 ? At("after some files were compacted", done) : done);
  }
  if (total.files == 0) TRY(lost);
  return total;
}

}  // namespace

Result<Rewritten> RewriteDataFiles(const Table& table, const RewriteOptions& options) {
  bool removes_dangling = false;
  Rewritten counts = TRY(RunJob(table, options.dry_run, [&](const Table& now) -> Result<Rewritten> {
    const RewriteRules rules = TRY(RulesOfCompaction(now, options));
    removes_dangling = rules.removes_dangling_deletes;
    return Compact(now, options, rules);
  }));
  if (removes_dangling)
    counts.removed_delete_files += TRY(RemoveDanglingDeletes(table, options.branch, options.dry_run)).files;
  return counts;
}

}  // namespace bergy
