#include "table/row_choice.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

namespace bergy {
namespace {

ScanSpec ScanOf(const RowChange& change, const RowChoice& choice) {
  ScanSpec spec = change.scan();
  spec.filter = choice.filter;
  spec.columns = choice.columns;
  return spec;
}

Match KnownOfFile(const RowChoice& choice, const ScanTask& task) {
  if (choice.of_file) return choice.of_file(task.file);
  return task.all_match && !choice.picks ? Match::kAll : Match::kSome;
}

Result<std::vector<bool>> Picked(const RowChoice& choice, const arrow::RecordBatch& batch) {
  return choice.picks ? choice.picks(batch) : std::vector<bool>(batch.num_rows(), true);
}

Result<bool> HasChosenRow(const RowChoice& choice, ScanSpec spec, std::vector<ScanTask> tasks) {
  if (std::ranges::any_of(tasks,
                          [&](const ScanTask& task) { return KnownOfFile(choice, task) == Match::kAll; }))
    return true;
  std::erase_if(tasks, [&](const ScanTask& task) { return KnownOfFile(choice, task) == Match::kNone; });
  BatchStream rows = TRY(ReadRows(std::move(spec), {std::move(tasks)}));
  while (const BatchPtr batch = TRY(rows())) {
    if (std::ranges::contains(TRY(Picked(choice, *batch)), true)) return true;
  }
  return false;
}

}  // namespace

void DependOn(RowChange& change, const RowChoice& choice) {
  change.read().region = choice.filter;
  change.read().is_affected = [choice, spec = ScanOf(change, choice)](const TableMetadata& table,
                                                                      std::vector<ManifestEntry> added) {
    return HasChosenRow(choice, OnNewerTable(spec, table), TasksOfEntries(std::move(added)));
  };
}

Status RemoveChosen(RowChange& change, const RowChoice& choice, const std::vector<Field>& more,
                    const std::function<Status(const arrow::RecordBatch& batch,
                                               const std::vector<bool>& picked)>& on_removed) {
  DependOn(change, choice);
  if (choice.of_file || !choice.picks)
    TRY(change.RemoveFiles(choice.filter,
                           [&](const ScanTask& task) { return KnownOfFile(choice, task) == Match::kAll; }));

  ScanSpec spec = ScanOf(change, choice);
  spec.columns.append_range(more);
  spec.columns.append_range(AddressColumns());
  BatchStream rows = TRY(ReadRows(std::move(spec), {.skips = [&](const ScanTask& task) {
                                    return KnownOfFile(choice, task) != Match::kSome;
                                  }}));
  while (const BatchPtr batch = TRY(rows())) {
    const std::vector<bool> picked = TRY(Picked(choice, *batch));
    const auto address = std::span(batch->columns()).last(2);
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      if (picked[row])
        change.RemoveRow(static_cast<const arrow::StringArray&>(*address[0]).GetView(row),
                         static_cast<const arrow::Int64Array&>(*address[1]).Value(row));
    }
    if (on_removed) TRY(on_removed(*batch, picked));
  }
  return {};
}

}  // namespace bergy
