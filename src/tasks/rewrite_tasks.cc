// Compaction and RunRewriteTask.
#include "base/world.h"
#include "maintain/compactor.h"
#include "maintain/rewrite_deletes.h"
#include "tasks/files_to_read.h"
#include "tasks/landing.h"
#include "tasks/output.h"

namespace bergy {

struct CompactionState {
  Table table;
  RewriteRules rules;
  int64_t id = RandomPositive();
  std::vector<RewrittenGroup> groups;
  std::vector<Parcel> tasks;
  bool has_ended = false;
};

namespace {

// Keeps an output small. Sorting makes a run of nearly every row.
constexpr size_t kMostRunsSent = 10'000;

struct RewriteTask {
  static constexpr std::string_view kKind = "rewrite task";

  FilesToRead files;
  int spec_id = 0;
  int64_t target_bytes = 0;
  std::string sort_by;
  int64_t compaction_id = 0;
  size_t number = 0;
  int64_t first_file_number = 0;
  auto Members(this auto& self) {
    return std::tie(self.files, self.spec_id, self.target_bytes, self.sort_by, self.compaction_id,
                    self.number, self.first_file_number);
  }
};

Result<RewriteRules> RulesForTasks(const Table& table, const RewriteOptions& options) {
  if (options.dry_run) return Invalid("planning a compaction changes nothing, so it has no dry run");
  RewriteRules rules = TRY(RulesOfCompaction(table, options));
  if (rules.commits > 1) return Unsupported("a compaction in tasks is one commit, without partial progress");
  // Else a partition is one task, however large. Sorting gains from that.
  constexpr int64_t kFilesPerTask = 8;
  const bool sorts = !options.sort_by.empty() || !table.sort_order().empty();
  if (!sorts && !options.options.contains("max-file-group-size-bytes"))
    rules.most_group_bytes =
        std::min(rules.most_group_bytes / kFilesPerTask, rules.target_bytes) * kFilesPerTask;
  return rules;
}

Result<std::shared_ptr<CompactionState>> PlanTasks(const Table& table, const RewriteOptions& options) {
  const auto state = std::make_shared<CompactionState>(table, TRY(RulesForTasks(table, options)));
  TRY(Compactor::Make(table, state->rules, options.sort_by));  // A wrong order fails here, not in each task.
  std::vector<FileGroup> groups = TRY(GroupsToCompact(table, options.filter, state->rules));
  state->groups = Numbered(groups);
  for (const RewrittenGroup& group : state->groups) {
    const RewriteTask task{ToPlainFiles(group.old.tasks, table.schema().id),
                           state->rules.spec_id,
                           state->rules.target_bytes,
                           options.sort_by,
                           state->id,
                           state->tasks.size(),
                           group.first_number};
    state->tasks.push_back(
        TRY(ParcelOf(table, task, group.old.tasks | std::views::transform(&ScanTask::file))));
  }
  return state;
}

Result<Parcel> RewriteFiles(const Table& now, std::string_view encoded) {
  TRY(CheckChangeable(now));
  const RewriteTask task = TRY(Decode<RewriteTask>(now, encoded));
  const Table table = TRY(WithSchemaOf(task.files, now));
  TRY(CheckSpecIsKnown({.path = "the output", .spec_id = task.spec_id}, MetadataIn(table)));
  const Compactor compactor =
      TRY(Compactor::Make(table, {.target_bytes = task.target_bytes, .spec_id = task.spec_id}, task.sort_by));
  RewrittenGroup group{{TRY(TasksOfFiles(task.files, CurrentScan(table)))}, task.first_file_number};
  Ledger written(table.state().loaded.storage);
  RowMoves moves(ContextOf(table).spill_folder);
  TRY(compactor.Rewrite(group, ContextOf(table), moves, written));
  return HandOver(table,
                  {.files = std::move(group.files),
                   .compaction_id = task.compaction_id,
                   .task_number = task.number,
                   .moves = moves.IfFew(kMostRunsSent)},
                  written);
}

Result<Rewritten> CommitOutputs(CompactionState& state, std::span<const std::string> outputs) {
  std::vector<RewrittenGroup> groups;
  std::set<size_t> numbers;
  std::vector<std::string> first_files;
  RowMoves moves(ContextOf(state.table).spill_folder);
  for (const std::string& encoded : outputs) {
    TaskOutput output = TRY(Decode<TaskOutput>(state.table, encoded));
    if (output.compaction_id != state.id) return Invalid("an output is not of this compaction");
    if (!numbers.insert(output.task_number).second)
      return Invalid("task {} has two outputs", output.task_number);
    RewrittenGroup& group = groups.emplace_back(state.groups.at(output.task_number));
    group.files = std::move(output.files);
    if (!group.files.empty()) first_files.push_back(group.files[0].path);
    group.has_moves = output.moves.has_value();
    if (output.moves) TRY(moves.AddAll(*output.moves));
  }
  // A second commit would take the first for another writer's, and delete its files.
  if (std::exchange(state.has_ended, true)) return Invalid("the compaction has ended");
  TRY(CheckStillThere(state.table, first_files));
  Ledger none(state.table.state().loaded.storage);
  Rewritten counts =
      groups.empty() ? Rewritten() : TRY(CommitCompaction(state.table, groups, moves, state.rules, none));
  if (state.rules.removes_dangling_deletes)
    counts.removed_delete_files += TRY(RemoveDanglingDeletes(state.table, state.rules.branch, false)).files;
  return counts;
}

}  // namespace

Result<Compaction> Compaction::Plan(const Table& table, const RewriteOptions& options) {
  return Compaction(
      TRY(RunJob(table, /*only_reads=*/false, [&](const Table& now) { return PlanTasks(now, options); })));
}

const std::vector<Parcel>& Compaction::tasks() const { return state_->tasks; }

Result<Rewritten> Compaction::Commit(std::span<const std::string> outputs) {
  return At(state_->table.name(),
            Catching(ErrorKind::kInternal, [&] { return CommitOutputs(*state_, outputs); }));
}

Result<Parcel> RunRewriteTask(const Table& table, std::string_view task) {
  return Catching(ErrorKind::kInternal, [&] { return RewriteFiles(table, task); });
}

}  // namespace bergy
