#include "scan/file_scan.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include "columns/row_filter.h"
#include "scan/table_file.h"

namespace bergy {
namespace {

constexpr int64_t kSplitBytes = 1 << 20;
constexpr int64_t kMostSplits = 4096;

std::map<int, Datum> ConstantsOf(const DataFile& file, const ScanSpec& spec) {
  std::map<int, Datum> constants = IdentityValues(file, *spec.table);
  for (const Field& column : spec.columns) {
    if (column.id == kFileColumnId) constants[column.id] = file.path;
    if (column.id == kSpecIdColumnId) constants[column.id] = file.spec_id;
    if (column.id != kPartitionColumnId) continue;
    const PartitionValues values = InAllSpecs(file, *spec.table, column.type.fields);
    constants[column.id] = Datum::Nested({values.begin(), values.end()});
  }
  return constants;
}

// Row i of the result is first + i * step, where `stored` is null.
ArrayPtr FilledIn(const arrow::Int64Array& stored, int64_t first, int64_t step) {
  const BufferPtr buffer = Allocate(stored.length() * 8);
  auto* const out = buffer->mutable_data_as<int64_t>();
  for (int64_t row = 0; row < stored.length(); ++row)
    out[row] = stored.IsNull(row) ? first + (row * step) : stored.Value(row);
  return std::make_shared<arrow::Int64Array>(stored.length(), buffer);
}

int64_t RowsOutside(const RowRanges& ranges, const RowGroup& row_group) {
  int64_t rows = row_group.rows.value_or(0);
  for (const RowRange& range : ranges) rows -= range.size();
  return rows;
}

}  // namespace

FileScan::FileScan(std::shared_ptr<const ScanSpec> spec, ScanTask task)
    : spec_(std::move(spec)),
      task_(std::move(task)),
      projection_{spec_->columns, spec_->raw ? spec_->columns.size() : 0, ConstantsOf(task_.file, *spec_)} {
  std::vector<Field>& fields = projection_.fields;
  const std::vector<Field>& schema = spec_->version.schema->fields;
  for (const int id : must_filter() ? FieldIdsOf(spec_->filter) : std::vector<int>()) {
    const std::optional<FieldPath> path = FindField(fields, id) ? std::nullopt : FindField(schema, id);
    if (path) fields.push_back(schema[path->positions[0]]);
  }
  deleter_.first_key = fields.size();
  for (const auto& deletes : task_.deletes.equalities) fields.append_range(deletes->columns());
  later_deleter_.first_key = fields.size();
  for (const auto& deletes : task_.only_deleted_by.equalities) fields.append_range(deletes->columns());
  needs_file_ = !task_.all_match ||
                std::ranges::any_of(fields, [](const Field& field) { return field.id < kPartitionColumnId; });
  if (needs_file_)
    split_count_ = static_cast<int>(std::clamp<int64_t>(task_.file.size / kSplitBytes, 1, kMostSplits));
}

std::vector<SizedFile> FileScan::FilesToPrefetch() const {
  std::vector<SizedFile> files;
  if (needs_file_) files.push_back({task_.file.path, task_.file.size});
  // Deletes that several files need are loaded once, and may be already.
  for (const auto& deletes : task_.deletes.positions) {
    const DataFile& file = deletes->file();
    if (file.referenced_data_file) files.push_back({file.path, file.size});
  }
  return files;
}

Result<std::shared_ptr<const FileReader>> FileScan::File() {
  return *TRY(file_.Get([&] { return OpenTableFile(*spec_, task_.file, projection_.fields); }));
}

Result<std::vector<FileScan::RowGroupPart>> FileScan::RowGroupsToRead(int split, PlanSummary& summary) {
  const std::shared_ptr<const FileReader> file = TRY(File());
  const int64_t split_bytes = std::max<int64_t>(task_.file.size / split_count_, 1);
  std::vector<RowGroupPart> kept;
  for (int index = 0; index < std::ssize(file->row_groups()); ++index) {
    const RowGroup& row_group = file->row_groups()[index];
    if (std::clamp<int64_t>(row_group.offset / split_bytes, 0, split_count_ - 1) != split) continue;
    ++summary.total_row_groups;
    const Pruning pruning =
        task_.all_match ? Pruning::kMustRead : TRY(At(task_.file.path, file->Prune(spec_->filter, index)));
    if (pruning == Pruning::kMustRead) {
      std::optional<RowRanges> rows;
      if (!task_.all_match) rows = TRY(At(task_.file.path, file->RowsThatMayMatch(spec_->filter, index)));
      if (rows) summary.rows_by_page_index += RowsOutside(*rows, row_group);
      if (!rows || !rows->empty()) kept.push_back({index, std::move(rows)});
      continue;
    }
    Skipped& level =
        pruning == Pruning::kByBounds ? summary.row_groups_by_bounds : summary.row_groups_by_bloom_filter;
    level = {level.count + 1, level.bytes + row_group.bytes};
  }
  return kept;
}

Result<BatchStream> FileScan::Read(int split, PlanSummary& summary) {
  if (!needs_file_) return Finished(ProjectConstants(task_.file.record_count, projection_), 0);
  return Concatenated([self = shared_from_this(), file = TRY(File()),
                       groups = TRY(RowGroupsToRead(split, summary)),
                       next = size_t{0}]() mutable -> Result<BatchStream> {
    if (next == groups.size()) return BatchStream();
    const auto& [row_group, rows] = groups[next++];
    BatchStream projected =
        TRY(At(self->task_.file.path, ReadProjected(file, row_group, self->projection_, rows)));
    return self->Finished(std::move(projected), file->row_groups()[row_group].first_row, rows);
  });
}

BatchStream FileScan::Finished(BatchStream projected, int64_t first_row,
                               const std::optional<RowRanges>& rows) {
  return
      [self = shared_from_this(), projected = std::move(projected), first_row,
       ranges = rows.value_or(RowRanges{{0, INT64_MAX}}), range = size_t{0}]() mutable -> Result<BatchPtr> {
        TRY(self->spec_->context.CheckCancelled());
        const BatchPtr batch = TRY(At(self->task_.file.path, projected()));
        if (!batch) return nullptr;
        if (ranges[range].size() == 0) ++range;
        int64_t& next_row = ranges[range].begin;
        return self->Finish(batch, first_row + std::exchange(next_row, next_row + batch->num_rows()));
      };
}

Result<BatchPtr> FileScan::Finish(const BatchPtr& projected, int64_t first_row) const {
  std::vector<ArrayPtr> arrays;
  for (size_t i = 0; i < deleter_.first_key; ++i)
    arrays.push_back(WithInherited(projection_.fields[i], projected->columns()[i], first_row));
  BatchPtr batch = MakeBatch(projected->num_rows(), std::move(arrays));
  if (const auto live = TRY(WantedRows(*projected, first_row)))
    batch = TRY(BatchGatherer({&batch, 1}).Gather(*live));
  if (!must_filter()) return batch;
  return SomeColumns(
      *TRY(FilterRows(batch, std::span(projection_.fields).first(deleter_.first_key), spec_->filter)), 0,
      spec_->columns.size());
}

ArrayPtr FileScan::WithInherited(const Field& field, const ArrayPtr& stored, int64_t first_row) const {
  const auto filled_in = [&](int64_t first, int64_t step) {
    return FilledIn(static_cast<const arrow::Int64Array&>(*stored), first, step);
  };
  if (field.id == kPositionColumnId) return filled_in(first_row, 1);
  // A file from before the table had row lineage has none until the next commit.
  if (!task_.file.first_row_id) return stored;
  if (field.id == kRowIdColumnId) return filled_in(*task_.file.first_row_id + first_row, 1);
  return field.id == kLastUpdatedColumnId ? filled_in(task_.sequence_number, 0) : stored;
}

Result<std::optional<std::vector<RowRef>>> FileScan::WantedRows(const arrow::RecordBatch& projected,
                                                                int64_t first_row) const {
  if (task_.deletes.empty() && task_.only_deleted_by.empty()) return std::nullopt;
  std::vector<RowRef> rows = TRY(RowsLeftBy(task_.deletes, deleter_, projected, first_row));
  if (!task_.only_deleted_by.empty()) {
    const std::vector<RowRef> left =
        TRY(RowsLeftBy(task_.only_deleted_by, later_deleter_, projected, first_row));
    std::erase_if(rows,
                  [&](RowRef row) { return std::ranges::binary_search(left, row.row, {}, &RowRef::row); });
  }
  return std::ssize(rows) == projected.num_rows() ? std::nullopt : std::optional(std::move(rows));
}

Result<std::vector<RowRef>> FileScan::RowsLeftBy(const FileDeletes& deletes, const Deleter& deleter,
                                                 const arrow::RecordBatch& projected,
                                                 int64_t first_row) const {
  const Positions& deleted =
      *TRY(deleter.positions.Get([&] { return deletes.LoadPositions(task_.file.path, *spec_); }));
  std::vector<int64_t> gaps = deleted.Between(first_row, first_row + projected.num_rows());
  std::vector<RowRef> rows(projected.num_rows() - gaps.size());
  gaps.push_back(first_row + projected.num_rows());
  auto out = rows.begin();
  uint32_t row = 0;
  for (const int64_t gap : gaps) {
    for (; row < gap - first_row; ++row) out++->row = row;
    ++row;
  }
  size_t first = deleter.first_key;
  for (const auto& keyed : deletes.equalities) {
    const size_t count = keyed->columns().size();
    TRY(keyed->RemoveDeleted(rows, *SomeColumns(projected, std::exchange(first, first + count), count),
                             task_.sequence_number, *spec_));
  }
  return rows;
}

}  // namespace bergy
