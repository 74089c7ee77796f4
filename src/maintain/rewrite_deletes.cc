#include "maintain/rewrite_deletes.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include "commit/edit_builder.h"
#include "maintain/delete_survey.h"
#include "maintain/rewrite_rules.h"
#include "manifest/snapshot_changes.h"
#include "scan/table_scan.h"
#include "write/delete_writer.h"

namespace bergy {
namespace {

// Collects one commit that takes delete files away, and writes what they said anew.
class Restatement {
 public:
  Restatement(const Table& table, const TableMetadata& output, bool dry_run,
              std::string_view branch = kMainBranch)
      : table_(table),
        output_(output),
        dry_run_(dry_run),
        spec_(CurrentScan(table, branch)),
        written_(spec_.storage),
        edit_(output, written_) {
    edit_.edit().branch = branch;
  }

  const ScanSpec& spec() const { return spec_; }

  void Remove(const DataFile& file) {
    if (!edit_.edit().removed.contains(KeyOf(file))) counts_ += {1, ContentBytes(file)};
    edit_.Remove(file);
  }

  // Files must come in DeleteWriter's order.
  Status Write(const DataFile& data, Positions positions) {
    if (positions.count() == 0) return {};
    edit_.edit().referenced.emplace(KeyOf(data), data);
    if (dry_run_) return {};
    if (!writer_) writer_.emplace(TRY(DeleteWriter::Make(output_, written_)));
    return writer_->Add(data, std::move(positions));
  }

  Result<Rewritten> Commit() && {
    if (dry_run_) counts_.added_files = std::ssize(edit_.edit().referenced);
    if (dry_run_ || counts_.files == 0) return counts_;
    for (DataFile& file : writer_ ? TRY(std::move(*writer_).Finish()) : std::vector<DataFile>()) {
      counts_ += {.added_files = 1, .added_bytes = ContentBytes(file)};
      TRY(edit_.Add(std::move(file)));
    }
    // A compaction by Java that is under way looks for new position deletes only in snapshots that say they
    // delete. It would otherwise bring back the rows of an equality delete that has become positions.
    const bool replaces_keys = writer_ && std::ranges::any_of(edit_.edit().removed, [](const auto& pair) {
                                 return pair.second.content == FileContent::kEqualityDeletes;
                               });
    edit_.edit().operation = replaces_keys ? "delete" : "replace";
    if (replaces_keys) edit_.edit().summary.emplace(kSameRowsKey, "true");
    edit_.edit().read = {
        .snapshot_id = spec_.version.snapshot->id, .is_serializable = false, .keeps_data_files = true};
    TRY(CommitEdit(table_, TRY(std::move(edit_).Finish()), written_));
    return counts_;
  }

 private:
  const Table& table_;
  const TableMetadata& output_;
  bool dry_run_;
  ScanSpec spec_;
  Ledger written_;
  EditBuilder edit_;
  std::optional<DeleteWriter> writer_;
  Rewritten counts_;
};

void SortByPath(std::vector<ScanTask>& tasks) {
  std::ranges::sort(tasks, {}, [](const ScanTask& task) -> const std::string& { return task.file.path; });
}

bool MayBeInRegion(const DataFile& file, const ScanSpec& spec, const Filter& region) {
  return Match::kNone != EvaluateWith(region, [&](const Filter& predicate) {
           return EvaluateOnFilePartition(predicate, *spec.table->FindSpec(file.spec_id), file);
         });
}

Result<bool> IsWorthRestating(const DeleteSurvey::OfPartition& partition, const TableMetadata& table,
                              const RewriteRules& rules) {
  int64_t files = 0;
  int64_t bytes = 0;
  for (const auto& [key, file] : partition.positions) {
    if (IsDeletionVector(file) || !(rules.rewrites_all || rules.HasWrongSize(file.size))) continue;
    ++files;
    bytes += file.size;
  }
  if (files == 0 || rules.rewrites_all || WritesVectors(table)) return files > 0;
  const auto has_positions = [](const ScanTask& task) { return !task.deletes.positions.empty(); };
  const int64_t files_after = TRY(WritesDeletesPerFile(table))
                                  ? std::ranges::count_if(partition.tasks, has_positions)
                                  : rules.FilesFor(bytes);
  return rules.IsWorthwhile(files, bytes) && files_after < files;
}

Result<Rewritten> RestatePositions(const Table& table, const RewriteOptions& options) {
  if (!options.sort_by.empty() || options.branch != kMainBranch)
    return Invalid("only data files can be given an order or a branch");
  const RewriteRules rules = TRY(ParseRewriteRules(MetadataIn(table), options.options, /*for_data=*/false));
  const Filter region = TRY(BindFilter(options.filter, table.schema(), "where"));
  TableMetadata output = MetadataIn(table);
  output.properties["write.delete.target-file-size-bytes"] = std::to_string(rules.target_bytes);
  Restatement restatement(table, output, options.dry_run);
  const ScanSpec& spec = restatement.spec();
  DeleteSurvey survey = TRY(SurveyDeletes(spec));
  for (const DataFile& file : survey.dangling) {
    if (file.content == FileContent::kPositionDeletes && MayBeInRegion(file, spec, region))
      restatement.Remove(file);
  }
  int64_t left = rules.most_files;
  for (auto& [key, partition] : survey.partitions) {
    if (left <= 0 || !MayBeInRegion(partition.tasks[0].file, spec, region) ||
        !TRY(IsWorthRestating(partition, output, rules)))
      continue;
    left -= std::ssize(partition.positions);
    SortByPath(partition.tasks);
    for (const ScanTask& task : std::exchange(partition.tasks, {})) {
      TRY(spec.context.CheckCancelled());
      if (task.deletes.positions.empty() || IsDeletionVector(task.deletes.positions[0]->file())) continue;
      for (const auto& deletes : task.deletes.positions) restatement.Remove(deletes->file());
      TRY(restatement.Write(task.file, TRY(task.deletes.LoadPositions(task.file.path, spec))));
    }
  }
  return std::move(restatement).Commit();
}

// The rows that only equality deletes remove, by the path of their file.
Result<std::map<std::string, Positions>> PositionsDeletedByKey(std::vector<ScanTask> tasks, ScanSpec spec) {
  std::erase_if(tasks, [](const ScanTask& task) { return task.deletes.equalities.empty(); });
  for (ScanTask& task : tasks) task.only_deleted_by.equalities = std::exchange(task.deletes.equalities, {});
  spec.columns = AddressColumns();
  std::map<std::string, Positions> by_path;
  BatchStream rows = TRY(ReadRows(std::move(spec), {std::move(tasks)}));
  while (const BatchPtr batch = TRY(rows())) {
    if (batch->num_rows() == 0) continue;
    Positions& positions = by_path[static_cast<const arrow::StringArray&>(*batch->column(0)).GetString(0)];
    for (int64_t row = 0; row < batch->num_rows(); ++row)
      positions.Add(static_cast<const arrow::Int64Array&>(*batch->columns()[1]).Value(row));
  }
  return by_path;
}

Result<Rewritten> RestateEqualities(const Table& table, bool dry_run) {
  Restatement restatement(table, MetadataIn(table), dry_run);
  const ScanSpec& spec = restatement.spec();
  DeleteSurvey survey = TRY(SurveyDeletes(spec));
  for (const auto* files : {&survey.equalities, &survey.dangling}) {
    for (const DataFile& file : *files) {
      if (file.content == FileContent::kEqualityDeletes) restatement.Remove(file);
    }
  }
  for (auto& [key, partition] : survey.partitions) {
    SortByPath(partition.tasks);
    std::map<std::string, Positions> by_path = TRY(PositionsDeletedByKey(partition.tasks, spec));
    for (const ScanTask& task : std::exchange(partition.tasks, {})) {
      auto found = by_path.extract(task.file.path);
      if (!found) continue;
      // A vector hides all earlier deletes, so it takes them in.
      if (WritesVectors(*spec.table)) {
        found.mapped().AddAll(TRY(task.deletes.LoadPositions(task.file.path, spec)));
        for (const auto& own : task.deletes.OwnPositions()) restatement.Remove(own->file());
      }
      TRY(restatement.Write(task.file, std::move(found.mapped())));
    }
  }
  return std::move(restatement).Commit();
}

// These jobs are short and lose to any delete from the same file, so they queue with the statements that make
// those.
template <typename Job>
Result<Rewritten> RunInTurn(const Table& table, bool dry_run, const Job& job) {
  const std::shared_ptr<void> turn = dry_run ? nullptr : TakeChangeTurn(table);
  return RunJob(table, dry_run, job);
}

}  // namespace

Result<Rewritten> RewritePositionDeletes(const Table& table, const RewriteOptions& options) {
  return RunInTurn(table, options.dry_run, [&](const Table& now) { return RestatePositions(now, options); });
}

Result<Rewritten> ConvertEqualityDeletes(const Table& table, bool dry_run) {
  return RunInTurn(table, dry_run, [&](const Table& now) { return RestateEqualities(now, dry_run); });
}

Result<Rewritten> RemoveDanglingDeletes(const Table& table, std::string_view branch, bool dry_run) {
  return RunJob(table, dry_run, [&](const Table& now) -> Result<Rewritten> {
    Restatement restatement(now, MetadataIn(now), dry_run, branch);
    for (const DataFile& file : TRY(SurveyDeletes(restatement.spec())).dangling) restatement.Remove(file);
    return std::move(restatement).Commit();
  });
}

}  // namespace bergy
