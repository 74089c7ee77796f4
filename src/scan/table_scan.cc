#include "scan/table_scan.h"

#include "columns/read_ahead.h"

namespace bergy {

Result<std::shared_ptr<TableScan>> TableScan::Open(ScanSpec spec, TaskChoice choice) {
  auto scan = std::make_shared<TableScan>();
  scan->skips_ = std::move(choice.skips);
  if (choice.only) {
    spec.version.snapshot = nullptr;  // Leaves nothing to plan.
    std::ranges::move(*choice.only, std::back_inserter(scan->tasks_));
  }
  scan->spec_ = std::make_shared<const ScanSpec>(std::move(spec));
  scan->planner_ = TRY(Planner::Open(*scan->spec_));
  scan->ahead_ = std::make_unique<PrefetchWindow>(*scan->spec_->storage, scan->spec_->context);
  return scan;
}

Result<BatchStream> TableScan::NextSplit() {
  const std::scoped_lock lock(mutex_);
  TRY(spec_->context.CheckCancelled());
  if (!file_ || next_split_ == file_->split_count()) {
    for (bool has_more = true; has_more && (queued_.empty() || ahead_->has_room());)
      has_more = TRY(QueueFile());
    if (queued_.empty()) return BatchStream();
    file_ = std::move(queued_.front());
    queued_.pop_front();
    file_->Keep(ahead_->Take());
    ReportProgress(file_->file());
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

Result<bool> TableScan::QueueFile() {
  while (tasks_.empty() || (skips_ && skips_(tasks_.front()))) {
    if (!tasks_.empty()) {
      tasks_.pop_front();
      continue;
    }
    std::ranges::move(TRY(planner_->NextTasks()), std::back_inserter(tasks_));
    if (tasks_.empty()) return false;
  }
  const FileScan& file = *queued_.emplace_back(std::make_shared<FileScan>(spec_, std::move(tasks_.front())));
  tasks_.pop_front();
  ahead_->Add(file.FilesToPrefetch());
  return true;
}

void TableScan::ReportProgress(const DataFile& starting) {
  if (!spec_->context.on_progress) return;
  spec_->context.Report({"scanning", bytes_started_, planner_->summary().bytes});
  bytes_started_ += starting.size;
}

Result<BatchStream> ReadRows(ScanSpec spec, TaskChoice choice) {
  const Context context = spec.context;
  return ReadAhead(
      [scan = TRY(TableScan::Open(std::move(spec), std::move(choice)))] { return scan->NextSplit(); },
      context);
}

Status ForEachTask(const ScanSpec& spec, const std::function<Status(ScanTask)>& visit) {
  const std::unique_ptr<Planner> planner = TRY(Planner::Open(spec));
  for (std::vector<ScanTask> tasks = TRY(planner->NextTasks()); !tasks.empty();
       tasks = TRY(planner->NextTasks())) {
    for (ScanTask& task : tasks) TRY(visit(std::move(task)));
  }
  return {};
}

std::vector<ScanTask> TasksOfEntries(std::vector<ManifestEntry> entries) {
  std::vector<ScanTask> tasks;
  for (ManifestEntry& entry : entries)
    tasks.push_back({.file = std::move(entry.file), .sequence_number = entry.sequence_number.value_or(0)});
  return tasks;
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

}  // namespace bergy
