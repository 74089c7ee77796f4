#include "table/row_change.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include "columns/cells.h"
#include "manifest/manifest_list.h"
#include "metadata/properties.h"
#include "schema/format_versions.h"
#include "write/delete_writer.h"
#include "write/table_writer.h"

namespace bergy {

RowChange::RowChange(Transaction& transaction, std::string kind, ScanSpec scan)
    : transaction_(transaction),
      kind_(std::move(kind)),
      scan_(std::move(scan)),
      written_(scan_.storage),
      edit_(*scan_.table, written_),
      read_{.region = {Op::kFalse}} {}

Result<std::unique_ptr<RowChange>> RowChange::Start(Transaction& transaction, std::string kind) {
  const Table table = TRY(transaction.table());
  const TableMetadata& metadata = MetadataIn(table);
  ScanSpec scan = WholeScan(table, {metadata.Head(transaction.state().branch), &metadata.schema()});
  scan.columns.clear();
  return std::unique_ptr<RowChange>(new RowChange(transaction, std::move(kind), std::move(scan)));
}

Result<int64_t> RowChange::CountRows(TaskChoice choice) const {
  int64_t count = 0;
  BatchStream rows = TRY(ReadRows(scan_, std::move(choice)));
  while (const BatchPtr batch = TRY(rows())) count += batch->num_rows();
  return count;
}

Status RowChange::RemoveAll() {
  edit_.edit().removes_all = true;
  changed_.rows.removed = TRY(CountRows({}));
  return {};
}

void RowChange::RemoveFile(const ScanTask& task) {
  edit_.Remove(task.file);
  for (const auto& own : task.deletes.OwnPositions()) edit_.Remove(own->file());
}

Status RowChange::RemoveFiles(const Filter& region, const std::function<bool(const ScanTask&)>& is_whole) {
  ScanSpec spec = scan_;
  spec.filter = region;
  spec.reads_whole_files = true;
  std::vector<ScanTask> with_deletes;
  TRY(ForEachTask(spec, [&](ScanTask task) {
    if (!is_whole(task)) return Status();
    RemoveFile(task);
    task.all_match = true;
    if (task.deletes.empty()) changed_.rows.removed += task.file.record_count;
    if (!task.deletes.empty()) with_deletes.push_back(std::move(task));
    return Status();
  }));
  changed_.rows.removed += TRY(CountRows({std::move(with_deletes)}));
  return {};
}

TaskChoice RowChange::WithoutRemovedFiles() const {
  auto paths = std::make_shared<std::set<std::string>>();
  for (const auto& [key, file] : edit_.edit().removed) paths->insert(file.path);
  return {.skips = [paths](const ScanTask& task) { return paths->contains(task.file.path); }};
}

bool RowChange::RemoveRow(std::string_view path, int64_t position) {
  auto found = positions_.find(path);
  if (found == positions_.end()) found = positions_.emplace(path, std::make_shared<Positions>()).first;
  const bool is_new = found->second->Add(position);
  changed_.rows.removed += is_new ? 1 : 0;
  return is_new;
}

Status RowChange::AddFile(DataFile file) {
  ++changed_.data_files;
  changed_.rows.added += file.record_count;
  return edit_.Add(std::move(file));
}

Result<std::vector<ScanTask>> RowChange::TouchedTasks() {
  std::vector<ScanTask> tasks;
  if (positions_.empty()) return tasks;
  ScanSpec spec = scan_;
  spec.filter = read_.region;
  spec.reads_whole_files = true;
  std::set<std::string> seen;
  TRY(ForEachTask(spec, [&](ScanTask task) -> Status {
    const auto found = positions_.find(task.file.path);
    if (found == positions_.end()) return {};
    if (!seen.insert(task.file.path).second)
      return Corrupt("the table lists {} twice, so its rows cannot be told apart", task.file.path);
    task.deletes.pending = found->second;
    task.all_match = true;
    tasks.push_back(std::move(task));
    return {};
  }));
  if (tasks.size() != positions_.size())
    return Internal("rows were removed from a file outside the region that was read");
  return tasks;
}

Result<BatchStream> RowChange::SurvivingRows() {
  std::vector<ScanTask> tasks = TRY(TouchedTasks());
  if (tasks.empty()) return StreamOf({});
  for (const ScanTask& task : tasks) RemoveFile(task);
  ScanSpec spec = scan_;
  spec.columns = scan_.version.schema->fields;
  if (has_lineage()) spec.columns.append_range(LineageColumns());
  return ReadRows(std::move(spec), {std::move(tasks)});
}

Status RowChange::WriteDeletes() {
  std::vector<ScanTask> tasks = TRY(TouchedTasks());
  if (tasks.empty()) return {};
  std::ranges::sort(tasks, {}, [](const ScanTask& task) { return DeleteWriter::OrderOf(task.file); });
  DeleteWriter writer = TRY(DeleteWriter::Make(*scan_.table, written_));
  for (const ScanTask& task : tasks) {
    TRY(scan_.context.CheckCancelled());

    edit_.edit().referenced.emplace(KeyOf(task.file), task.file);
    // A vector hides every position delete file. A new file need only take in those that it replaces.
    FileDeletes absorbed{.pending = task.deletes.pending};
    if (writer.replaces_earlier()) absorbed.positions = task.deletes.OwnPositions();
    for (const auto& earlier : absorbed.positions) edit_.Remove(earlier->file());
    const FileDeletes& taken = WritesVectors(*scan_.table) ? task.deletes : absorbed;
    TRY(writer.Add(task.file, TRY(taken.LoadPositions(task.file.path, scan_))));
  }
  for (DataFile& file : TRY(std::move(writer).Finish())) TRY(edit_.Add(std::move(file)));
  return {};
}

// Ids and sequence numbers that this transaction gave out may be others by the time it commits. Nobody has
// seen them, so those rows inherit afresh.
Result<BatchPtr> RowChange::WithLineage(const arrow::RecordBatch& rows) const {
  const TableMetadata* committed = transaction_.state().pending->base();
  const std::array<int64_t, 2> ends = {committed != nullptr ? committed->next_row_id : 0,
                                       committed != nullptr ? committed->last_sequence_number + 1 : 0};
  const bool is_first_step =
      committed != nullptr && committed->last_sequence_number == scan_.table->last_sequence_number;
  std::vector<ArrayPtr> columns = rows.columns();
  for (size_t i = 0; i < ends.size(); ++i) {
    const size_t at = scan_.version.schema->fields.size() + i;
    if (at == columns.size()) columns.push_back(TRY(RepeatValue({}, {TypeId::kLong}, rows.num_rows())));
    if (is_first_step) continue;
    ColumnBuilder builder = TRY(ColumnBuilder::Make({TypeId::kLong}));
    const auto& numbers = static_cast<const arrow::Int64Array&>(*columns[at]);
    for (int64_t row = 0; row < numbers.length(); ++row)
      TRY(builder.Append(numbers.IsValid(row) && numbers.Value(row) < ends[i] ? numbers.Value(row)
                                                                              : Datum()));
    columns[at] = TRY(builder.Finish());
  }
  return MakeBatch(rows.num_rows(), std::move(columns));
}

Status RowChange::SealReadSet() {
  TransactionState& state = transaction_.state();
  if (const std::optional<Filter> source = std::exchange(state.source_region, std::nullopt)) {
    read_.region = Connect<Filter>(Op::kOr, {read_.region, *source});
    read_.depends_on_kept_rows = true;
    read_.is_affected = nullptr;
  } else if (kind_ == "append" || (edit_.edit().removes_all && !read_.depends_on_kept_rows)) {
    return {};
  }
  const std::string level = std::format("write.{}.isolation-level", kind_ == "append" ? "merge" : kind_);
  read_.is_serializable =
      TRY(WordProperty(scan_.table->properties, level)) == "serializable" || is_always_serializable_;
  edit_.edit().read = PlacedAt(std::move(read_), scan_.version.snapshot, state);
  return {};
}

Result<Changed> RowChange::Finish(BatchStream rows) {
  const TableMetadata& table = *scan_.table;
  const bool writes_deletes =
      kind_ != "append" && HasDeleteFiles(table.format_version) &&
      (is_always_merge_on_read_ ||
       TRY(WordProperty(table.properties, "write." + kind_ + ".mode")) == "merge-on-read");
  rows = Mapped(std::move(rows), [&](const BatchPtr& batch) {
    changed_.rows.added += batch->num_rows();
    return batch;
  });
  if (!writes_deletes) rows = FollowedBy(std::move(rows), [&] { return SurvivingRows(); });
  std::vector<Field> columns = table.schema().fields;
  if (has_lineage()) {
    columns.append_range(LineageColumns());
    rows = Mapped(std::move(rows), [&](const BatchPtr& batch) { return WithLineage(*batch); });
  }
  TRY(WriteDataFiles(WithColumns(table, std::move(columns)), std::move(rows), written_, scan_.context,
                     [&](DataFile file) {
                       ++changed_.data_files;
                       return edit_.Add(std::move(file));
                     }));
  if (writes_deletes) TRY(WriteDeletes());
  TRY(SealReadSet());
  const TransactionState& state = transaction_.state();
  if (changed_.rows.added > 0 || changed_.rows.removed > 0) {
    TRY(AddStep(state, EditIntent(state, TRY(std::move(edit_).Finish())), &written_));
  } else if (edit_.edit().read || edit_.edit().removes_all) {
    TRY(AddRead(state, state.branch,
                edit_.edit().read.value_or(PlacedAt({}, scan_.version.snapshot, state))));
  }

  return changed_;
}

}  // namespace bergy
