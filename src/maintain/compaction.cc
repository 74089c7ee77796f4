// RewriteDataFiles.
#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <ranges>
#include <unordered_map>
#include "maintain/compaction_commit.h"
#include "maintain/rewrite_deletes.h"
#include "maintain/z_order.h"
#include "write/table_writer.h"

namespace bergy {
namespace {

// Turns the last two columns, `_file` and `_pos`, into one of origins. A batch is of one file.
BatchPtr WithOrigins(const arrow::RecordBatch& batch,
                     const std::unordered_map<std::string, int64_t>& file_numbers) {
  std::vector<ArrayPtr> columns = batch.columns();
  const auto address = std::span(batch.columns()).last(2);
  const BufferPtr origins = Allocate(batch.num_rows() * 8);
  const int64_t first =
      batch.num_rows() == 0
          ? 0
          : file_numbers.at(static_cast<const arrow::StringArray&>(*address[0]).GetString(0))
                << kOriginPositionBits;
  for (int64_t row = 0; row < batch.num_rows(); ++row)
    origins->mutable_data_as<int64_t>()[row] =
        first + static_cast<const arrow::Int64Array&>(*address[1]).Value(row);
  columns.pop_back();
  columns.back() = std::make_shared<arrow::Int64Array>(batch.num_rows(), origins);
  return MakeBatch(batch.num_rows(), std::move(columns));
}

class Compactor {
 public:
  Compactor(const Table& table, const RewriteRules& rules)
      : table_(table), rules_(rules), spec_(CurrentScan(table, rules.branch)) {
    if (table.format_version() > 2) spec_.columns.append_range(LineageColumns());
    output_ = WithColumns(*spec_.table, spec_.columns);
    output_.default_spec_id = rules.spec_id;
    output_.properties["write.target-file-size-bytes"] = std::to_string(rules.target_bytes);
    spec_.columns.append_range(AddressColumns());
  }

  Status SortBy(std::string_view text) {
    if (text.empty()) return {};
    z_columns_ = TRY(ParseZOrder(text, table_.schema()));
    SortOrder order{.fields = z_columns_.empty() ? TRY(ParseSortFields(text, table_.schema()))
                                                 : std::vector<SortField>()};
    // Files claim the order only if the table knows it.
    const auto known = std::ranges::find(output_.sort_orders, order.fields, &SortOrder::fields);
    output_.default_sort_order_id = order.id = known != output_.sort_orders.end() ? known->id : 0;
    output_.sort_orders = {order};
    return {};
  }

  Result<Rewritten> RewriteAndCommit(std::span<FileGroup> old) const {
    std::vector<RewrittenGroup> groups;
    int64_t files = 0;
    for (FileGroup& group : old) {
      groups.push_back({std::move(group), files});
      files += std::ssize(groups.back().old.tasks);
    }
    Ledger written(spec_.storage);
    RowMoves moves(spec_.context.spill_folder);
    // Many groups share the threads out among them. A few take them all in turn.
    const int at_once =
        groups.size() >= 4UL * spec_.context.threads ? spec_.context.ThreadsWithin(int64_t{128} << 20U) : 1;
    Context each = spec_.context.WithShareOfMemory(at_once);
    each.threads = std::max(each.threads / at_once, 1);

    if (at_once > 1) each.on_progress = nullptr;
    std::atomic<int64_t> done = 0;
    TRY(ParallelFor(groups.size(), at_once, [&](size_t i) {
      spec_.context.Report({"compacting", done++, std::ssize(groups)});
      return Rewrite(groups[i], each, moves, written);
    }));
    return CommitCompaction(table_, groups, moves, rules_, written);
  }

 private:
  Status Rewrite(RewrittenGroup& group, const Context& context, RowMoves& moves, Ledger& written) const {
    ScanSpec spec = spec_;
    spec.context = context;
    std::unordered_map<std::string, int64_t> numbers;
    for (const ScanTask& task : group.old.tasks) {
      if (!numbers.emplace(task.file.path, group.first_number + std::ssize(numbers)).second)
        return Corrupt("the table lists {} twice", task.file.path);
    }
    BatchStream rows = Mapped(TRY(ReadRows(spec, {group.old.tasks})),
                              [&](const BatchPtr& batch) { return WithOrigins(*batch, numbers); });
    if (!z_columns_.empty()) rows = TRY(InZOrder(std::move(rows), z_columns_, spec, group.old.tasks));
    const auto on_file = [&](DataFile file) {
      group.files.push_back(std::move(file));
      return Status();
    };
    return WriteDataFiles(output_, std::move(rows), written, context, on_file,
                          std::bind_front(&RowMoves::Add, &moves));
  }

  const Table& table_;
  const RewriteRules& rules_;
  ScanSpec spec_;
  TableMetadata output_;  // The table as the writer is to see it.
  std::vector<SortField> z_columns_;
};

Rewritten Estimate(std::span<const FileGroup> groups, const RewriteRules& rules) {
  Rewritten counts;
  for (const FileGroup& group : groups)
    counts += {std::ssize(group.tasks), group.bytes, rules.FilesFor(group.bytes), group.bytes};
  return counts;
}

Result<Rewritten> Compact(const Table& table, const RewriteOptions& options, const RewriteRules& rules) {
  Compactor compactor(table, rules);
  TRY(At("sort_order", compactor.SortBy(options.sort_by)));
  ScanSpec spec = CurrentScan(table, rules.branch);
  spec.filter = TRY(BindFilter(*spec.table, options.filter));
  std::vector<FileGroup> groups = TRY(ChooseFileGroups(spec, rules));
  if (options.dry_run) return Estimate(groups, rules);
  Rewritten total;
  Status lost;
  const int64_t groups_per_commit = ((std::max<int64_t>(std::ssize(groups), 1) - 1) / rules.commits) + 1;
  for (const auto some : groups | std::views::chunk(groups_per_commit)) {
    const int64_t files = Estimate(some, rules).files;
    const Result<Rewritten> done = compactor.RewriteAndCommit(some);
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
    const auto ref = MetadataIn(now).refs.find(options.branch);
    if (options.branch != kMainBranch && (ref == MetadataIn(now).refs.end() || !ref->second.is_branch))
      return NotFound("no branch {}", options.branch);
    RewriteRules rules = TRY(ParseRewriteRules(MetadataIn(now), options.options, /*for_data=*/true));
    rules.branch = options.branch;
    removes_dangling = rules.removes_dangling_deletes;
    return Compact(now, options, rules);
  }));
  if (removes_dangling)
    counts.removed_delete_files += TRY(RemoveDanglingDeletes(table, options.branch, options.dry_run)).files;
  return counts;
}

}  // namespace bergy
