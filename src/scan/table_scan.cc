#include "scan/table_scan.h"

#include "columns/arrow_types.h"
#include "scan/table_of_rows.h"

namespace bergy {

Result<std::shared_ptr<TableScan>> TableScan::Open(ScanSpec spec) {
  auto scan = std::make_shared<TableScan>();
  scan->spec_ = std::make_shared<const ScanSpec>(std::move(spec));
  scan->planner_ = TRY(Planner::Open(*scan->spec_));
  return scan;
}

Result<BatchStream> TableScan::NextSplit() {
  const std::scoped_lock lock(mutex_);
  TRY(spec_->context.CheckCancelled());
  if (!file_ || next_split_ == file_->split_count()) {
    if (tasks_.empty()) std::ranges::move(TRY(planner_->NextTasks()), std::back_inserter(tasks_));
    if (tasks_.empty()) return BatchStream();
    ReportProgress(tasks_.front());
    file_ = std::make_shared<FileScan>(spec_, std::move(tasks_.front()));
    tasks_.pop_front();
    next_split_ = 0;
  }
  return [self = shared_from_this(), file = file_, split = next_split_++,
          stream = BatchStream()]() mutable -> Result<BatchPtr> {
    if (!stream) {
      PlanSummary row_groups;
      stream = TRY(file->Read(split, row_groups));
      self->planner_->AddToSummary(row_groups);
    }
    return stream();
  };
}

void TableScan::ReportProgress(const ScanTask& starting) {
  if (!spec_->context.on_progress) return;
  spec_->context.Report({"scanning", bytes_started_, planner_->summary().bytes});
  bytes_started_ += starting.file.size;
}

Result<PlanSummary> PlanScan(const ScanSpec& spec, const PlanOptions& options) {
  const auto shared_spec = std::make_shared<const ScanSpec>(spec);
  const std::unique_ptr<Planner> planner = TRY(Planner::Open(spec));
  TRY(planner->VisitAll([&](const DataFile& file, bool all_match) -> Status {
    if (!options.row_groups) return {};
    FileScan scan(shared_spec, {file, all_match});
    PlanSummary row_groups;
    for (int split = 0; split < scan.split_count(); ++split) TRY(scan.RowGroupsToRead(split, row_groups));
    planner->AddToSummary(row_groups);
    return {};
  }));
  return planner->summary();
}

Result<ReaderPtr> ListPlannedFiles(ScanSpec spec) {
  const auto shared = std::make_shared<const ScanSpec>(std::move(spec));
  std::map<int, std::vector<Field>> fields;
  for (const PartitionSpec& each : shared->table->specs)
    fields[each.id] = PartitionFields(*shared->table, each);
  const auto partition = [shared, fields](const ScanTask& task) {
    return FormatPartition(*shared->table->FindSpec(task.file.spec_id), fields.at(task.file.spec_id),
                           task.file.partition);
  };
  const MetadataTable files = TableOfRows<ScanTask>(
      {{Named("partition", TypeId::kString), partition},
       {Named("records", TypeId::kLong), [](const ScanTask& task) { return task.file.record_count; }},
       {Named("bytes", TypeId::kLong), [](const ScanTask& task) { return task.file.size; }},
       {Named("path", TypeId::kString),
        [shared](const ScanTask& task) { return shared->storage->Resolve(task.file.path); }}},
      [shared]() -> Result<Pages<ScanTask>> {
        return [shared,
                planner = TRY(Planner::Open(*shared))]() -> Result<std::optional<std::vector<ScanTask>>> {
          std::vector<ScanTask> tasks = TRY(planner->NextTasks());
          return tasks.empty() ? std::nullopt : std::optional(std::move(tasks));
        };
      });
  return MakeReader(PlainArrowSchema(files.fields), TRY(files.read({0, 1, 2, 3})));
}

}  // namespace bergy
