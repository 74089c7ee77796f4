// PlanReadTasks and RunReadTask.
#include "columns/arrow_types.h"
#include "maintain/job.h"
#include "scan/table_scan.h"
#include "tasks/files_to_read.h"

namespace bergy {
namespace {

struct ReadTask {
  static constexpr std::string_view kKind = "read task";

  FilesToRead files;
  std::vector<int> column_ids;
  Filter filter;  // Bound, so that the worker's time zone makes no difference.
  auto Members(this auto& self) { return std::tie(self.files, self.column_ids, self.filter); }
};

Result<ReaderPtr> Read(const Table& table, std::string_view encoded) {
  ReadTask task = TRY(Decode<ReadTask>(table, encoded));
  ScanSpec spec = CurrentScan(TRY(WithSchemaOf(task.files, table)));
  spec.filter = std::move(task.filter);
  std::vector<Field> offered = std::exchange(spec.columns, {});
  offered.append_range(HiddenColumns(*spec.table));
  for (const int id : task.column_ids) {
    const auto field = std::ranges::find(offered, id, &Field::id);
    if (field == offered.end()) return Invalid("the task reads column {}, which {} lacks", id, table.name());
    spec.columns.push_back(*field);
  }
  return MakeReader(PlainArrowSchema(spec.columns),
                    TRY(ReadRows(spec, {TRY(TasksOfFiles(task.files, spec))})));
}

}  // namespace

Status PlanReadTasks(const Table& table, const ScanOptions& options, const TaskSize& size,
                     const std::function<Status(Parcel)>& on_task) {
  if (options.limit) return Unsupported("a limit cannot be shared out among tasks");
  if (size.bytes < 1 || size.files < 1)
    return Invalid("a task must have room for at least a file and a byte");
  const ScanSpec spec = TRY(SpecOf(table, options));
  ReadTask task{.filter = spec.filter};
  for (const Field& column : spec.columns) task.column_ids.push_back(column.id);
  std::vector<ScanTask> files;
  int64_t bytes = 0;
  const auto hand_out = [&]() -> Status {
    task.files = ToPlainFiles(files, spec.version.schema->id);
    Parcel parcel = TRY(ParcelOf(table, task, files | std::views::transform(&ScanTask::file)));
    files.clear();
    bytes = 0;
    return on_task(std::move(parcel));
  };
  TRY(At(table.name(), ForEachTask(spec, [&](ScanTask file) {
           bytes += file.file.size;
           files.push_back(std::move(file));
           return bytes >= size.bytes || std::ssize(files) >= size.files ? hand_out() : Status();
         })));
  return files.empty() ? Status() : hand_out();
}

Result<ReaderPtr> RunReadTask(const Table& table, std::string_view task) {
  return Catching(ErrorKind::kInternal, [&] { return Read(table, task); });
}

}  // namespace bergy
