#include "maintain/compaction_commit.h"

#include <ranges>
#include "commit/edit_builder.h"
#include "manifest/snapshot_changes.h"
#include "schema/format_versions.h"
#include "schema/sort_key.h"
#include "write/delete_writer.h"

namespace bergy {
namespace {

class CompactionCommit {
 public:
  CompactionCommit(const Table& table, std::span<const RewrittenGroup> groups, RowMoves& moves,
                   const RewriteRules& rules)
      : start_(CurrentScan(table, rules.branch)),
        groups_(groups),
        moves_(moves),
        rules_(rules),
        is_given_up_(groups.size()),
        seen_(start_.version.snapshot->id) {
    for (size_t i = 0; i < groups.size(); ++i) {
      for (const ScanTask& task : groups[i].old.tasks) group_of_[task.file.path] = i;
    }
  }

  Result<std::vector<Update>> operator()(const TableMetadata& table, Attempt& attempt) {
    if (table.format_version != start_.table->format_version)
      return Conflict("another writer changed the format version");
    for (const Snapshot* snapshot : TRY(SnapshotsSince(table, seen_, table.Head(rules_.branch)))) {
      TRY(VisitChanges(*start_.storage, *snapshot, table,
                       [&](const EntryView& view) { return See(view, table); }));
      seen_ = snapshot->id;
    }
    ScanSpec now = OnNewerTable(start_, table);
    now.version.snapshot = table.Head(rules_.branch);
    DeleteIndex deletes(now);
    if (has_late_positions_)
      TRY(VisitLiveFiles(now, /*of_deletes=*/true, [&](const EntryView& view) { return deletes.Add(view); }));
    for (size_t i = 0; i < groups_.size(); ++i) {
      const auto is_hit = [&](const ScanTask& task) { return AreLate(DeletesOf(task, deletes)); };
      if (!groups_[i].has_moves && std::ranges::any_of(groups_[i].old.tasks, is_hit)) is_given_up_[i] = true;
    }
    if (!std::ranges::contains(is_given_up_, false))
      return Conflict("other writers changed the files meanwhile");

    counts_ = {};
    EditBuilder edit(table, attempt.files);
    edit.edit().operation = "replace";
    edit.edit().branch = rules_.branch;
    std::map<int64_t, Positions> late;
    for (size_t i = 0; i < groups_.size(); ++i) {
      if (is_given_up_[i]) counts_.failed_files += std::ssize(groups_[i].old.tasks);
      if (!is_given_up_[i]) TRY(Exchange(groups_[i], deletes, now, edit, late));
    }
    counts_.removed_delete_files = std::ssize(edit.edit().removed) - counts_.files;
    TRY(AddMovedDeletes(TRY(moves_.Follow(late)), table, attempt.files, edit));
    return BuildSnapshot(table, TRY(std::move(edit).Finish()), attempt, start_.context);
  }

  // Once the commit is done.
  Rewritten Finish() const {
    for (size_t i = 0; i < groups_.size(); ++i) {
      for (const DataFile& file : groups_[i].files) {
        if (is_given_up_[i]) std::ignore = start_.storage->Delete(file.path);
      }
    }
    return counts_;
  }

 private:
  Status See(const EntryView& view, const TableMetadata& table) {
    const DataFile& file = view.entry.file;
    has_late_positions_ |= file.content == FileContent::kPositionDeletes;
    if (const auto group = group_of_.find(file.path); group != group_of_.end())
      is_given_up_[group->second] = true;
    if (file.content != FileContent::kEqualityDeletes || !view.is_live()) return {};
    // They reach the new files by themselves if those keep their age, and their partition.
    const bool is_global = DeletesEverywhere(table, file.spec_id);
    for (size_t i = 0; i < groups_.size(); ++i) {
      const bool moves_partition = groups_[i].old.tasks[0].file.spec_id != rules_.spec_id;
      if (!rules_.keeps_sequence_number || (moves_partition && !is_global)) is_given_up_[i] = true;
    }
    return {};
  }

  FileDeletes DeletesOf(const ScanTask& task, const DeleteIndex& index) const {
    return has_late_positions_ ? index.For({.sequence_number = task.sequence_number, .file = task.file})
                               : task.deletes;
  }

  bool AreLate(const FileDeletes& deletes) const {
    return std::ranges::any_of(deletes.positions, [&](const auto& each) {
      return each->sequence_number() > start_.version.snapshot->sequence_number;
    });
  }

  Status Exchange(const RewrittenGroup& group, const DeleteIndex& index, const ScanSpec& now,
                  EditBuilder& edit, std::map<int64_t, Positions>& late) {
    const int64_t start_sequence = start_.version.snapshot->sequence_number;
    for (const auto& [i, task] : std::views::enumerate(group.old.tasks)) {
      const FileDeletes deletes = DeletesOf(task, index);
      edit.Remove(task.file);
      for (const auto& own : deletes.OwnPositions()) edit.Remove(own->file());
      if (AreLate(deletes))
        late.emplace(group.first_number + i, TRY(deletes.LoadPositions(task.file.path, now)));
    }
    counts_.files += std::ssize(group.old.tasks);
    counts_.bytes += group.old.bytes;
    for (const DataFile& file : group.files) {
      ++counts_.added_files;
      counts_.added_bytes += file.size;
      TRY(edit.Add(file, rules_.keeps_sequence_number && HasSequenceNumbers(now.table->format_version)
                             ? std::optional(start_sequence)
                             : std::nullopt));
    }
    return {};
  }

  Status AddMovedDeletes(std::map<std::string, Positions> moved, const TableMetadata& table, Ledger& ledger,
                         EditBuilder& edit) const {
    std::vector<std::pair<DataFile, Positions>> deletes;
    for (const RewrittenGroup& group : groups_) {
      for (const DataFile& file : group.files) {
        if (auto node = moved.extract(file.path)) deletes.emplace_back(file, std::move(node.mapped()));
      }
    }
    if (deletes.empty()) return {};
    std::ranges::sort(deletes, {}, [](const auto& pair) { return DeleteWriter::OrderOf(pair.first); });
    DeleteWriter writer = TRY(DeleteWriter::Make(table, ledger));
    for (auto& [file, positions] : deletes) TRY(writer.Add(file, std::move(positions)));
    for (DataFile& file : TRY(std::move(writer).Finish())) TRY(edit.Add(std::move(file)));
    return {};
  }

  ScanSpec start_;
  std::span<const RewrittenGroup> groups_;
  RowMoves& moves_;
  const RewriteRules& rules_;
  std::map<std::string, size_t> group_of_;  // By an old file's path.

  // Of the snapshots up to `seen_`.
  std::vector<bool> is_given_up_;
  bool has_late_positions_ = false;
  int64_t seen_;

  Rewritten counts_;  // Of the last attempt.
};

}  // namespace

Result<Rewritten> CommitCompaction(const Table& table, std::span<const RewrittenGroup> groups,
                                   RowMoves& moves, const RewriteRules& rules, Ledger& written) {
  CompactionCommit commit(table, groups, moves, rules);
  TRY(CommitStep(table, std::ref(commit), &written));
  return commit.Finish();
}

}  // namespace bergy
