#include "scan/file_scan.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "columns/arrow_types.h"
#include "columns/cells.h"
#include "columns/conform.h"
#include "columns/row_filter.h"
#include "datafile/parquet_statistics.h"

namespace bergy {
namespace {

constexpr int64_t kSplitBytes = 1 << 20;
constexpr int64_t kMostSplits = 4096;

bool IsHidden(const Field& field) { return field.id >= kSpecIdColumnId; }

Result<std::shared_ptr<ParquetFile>> OpenDataFile(Storage& storage, const DataFile& file) {
  if (!EqualsIgnoreCase(file.format, "PARQUET"))
    return Unsupported("{} data files are not supported yet", file.format);
  std::shared_ptr<ParquetFile> parquet = TRY(ParquetFile::Open(TRY(storage.Open(file.path)), file.seal));
  if (std::ranges::all_of(parquet->schema().fields(),
                          [](const auto& field) { return FieldIdOf(*field) < 0; })) {
    return Unsupported("the file has no field ids, and name mappings are not supported yet");
  }
  return parquet;
}

ArrayPtr Positions(int64_t first, int64_t count) {
  const BufferPtr buffer = Allocate(count * 8);
  std::iota(buffer->mutable_data_as<int64_t>(), buffer->mutable_data_as<int64_t>() + count, first);
  return std::make_shared<arrow::Int64Array>(count, buffer);
}

int64_t CompressedBytes(const parquet::RowGroupMetaData& row_group) {
  int64_t bytes = 0;
  for (int i = 0; i < row_group.num_columns(); ++i)
    bytes += row_group.ColumnChunk(i)->total_compressed_size();
  return bytes;
}

}  // namespace

FileScan::FileScan(std::shared_ptr<const ScanSpec> spec, ScanTask task)
    : spec_(std::move(spec)), task_(std::move(task)), fields_(spec_->columns) {
  const std::vector<Field>& schema = spec_->version.schema->fields;
  for (const int id : must_filter() ? FieldIdsOf(spec_->filter) : std::vector<int>()) {
    const std::optional<FieldPath> path = FindField(fields_, id) ? std::nullopt : FindField(schema, id);
    if (path) fields_.push_back(schema[path->positions[0]]);
  }
  needs_file_ = !task_.all_match || !std::ranges::all_of(fields_, IsHidden);
  if (needs_file_)
    split_count_ = static_cast<int>(std::clamp<int64_t>(task_.file.size / kSplitBytes, 1, kMostSplits));
}

Result<std::shared_ptr<const ParquetFile>> FileScan::File() {
  const std::scoped_lock lock(mutex_);
  if (!file_) file_ = TRY(At(task_.file.path, OpenDataFile(*spec_->storage, task_.file)));
  return file_;
}

Result<std::vector<int>> FileScan::RowGroupsToRead(int split, PlanSummary& summary) {
  const std::shared_ptr<const ParquetFile> file = TRY(File());
  const int64_t split_bytes = std::max<int64_t>(task_.file.size / split_count_, 1);
  return At(task_.file.path, Catching(ErrorKind::kCorrupt, [&]() -> Result<std::vector<int>> {
              std::vector<int> kept;
              for (int index = 0; index < file->metadata().num_row_groups(); ++index) {
                const auto row_group = file->metadata().RowGroup(index);
                if (std::clamp<int64_t>(StartOf(*row_group) / split_bytes, 0, split_count_ - 1) != split)
                  continue;
                ++summary.total_row_groups;
                const Match match =
                    task_.all_match ? Match::kAll : EvaluateRowGroup(spec_->filter, *file, index);
                if (match == Match::kAll ||
                    (match == Match::kSome && !TRY(BloomFiltersExclude(spec_->filter, *file, index)))) {
                  kept.push_back(index);
                  continue;
                }
                Skipped& level =
                    match == Match::kNone ? summary.row_groups_by_bounds : summary.row_groups_by_bloom_filter;
                level = {level.count + 1, level.bytes + CompressedBytes(*row_group)};
              }
              return kept;
            }));
}

Result<BatchStream> FileScan::Read(int split, PlanSummary& summary) {
  if (needs_file_) {
    return Concatenated([self = shared_from_this(), groups = TRY(RowGroupsToRead(split, summary)),
                         next = size_t{0}]() mutable {
      return next < groups.size() ? At(self->task_.file.path, self->ReadRowGroup(groups[next++]))
                                  : BatchStream();
    });
  }
  return [self = shared_from_this(), done = int64_t{0}]() mutable -> Result<BatchPtr> {
    constexpr int64_t kBatchRows = 32 << 10;
    const int64_t rows = std::min(self->task_.file.record_count - done, kBatchRows);
    if (rows <= 0) return nullptr;
    return self->Assemble(*MakeBatch(rows, {}), {}, std::vector(self->fields_.size(), -1),
                          std::exchange(done, done + rows));
  };
}

Result<BatchStream> FileScan::ReadRowGroup(int row_group) {
  const arrow::FieldVector& in_file = file_->schema().fields();
  std::vector<int> columns;
  std::vector<int> sources;
  for (const Field& field : fields_) {
    const auto found =
        std::ranges::find(in_file, field.id, [](const auto& stored) { return FieldIdOf(*stored); });
    const bool is_stored = found != in_file.end() && !IsHidden(field);
    sources.push_back(is_stored ? static_cast<int>(columns.size()) : -1);
    if (is_stored) columns.push_back(static_cast<int>(found - in_file.begin()));
  }
  int64_t first_row = 0;
  for (int earlier = 0; earlier < row_group; ++earlier)
    first_row += file_->metadata().RowGroup(earlier)->num_rows();

  return [self = shared_from_this(), stream = TRY(file_->ReadRowGroup(row_group, columns)), columns, sources,
          first_row]() mutable {
    return At(self->task_.file.path, [&]() -> Result<BatchPtr> {
      TRY(self->spec_->context.CheckCancelled());
      const BatchPtr stored = TRY(stream());
      if (!stored) return nullptr;
      return self->Assemble(*stored, columns, sources,
                            std::exchange(first_row, first_row + stored->num_rows()));
    }());
  };
}

Result<BatchPtr> FileScan::Assemble(const arrow::RecordBatch& stored, const std::vector<int>& columns,
                                    const std::vector<int>& sources, int64_t first_row) const {
  static const ConformRules kRules{ConformRules::Purpose::kReading};
  std::vector<ArrayPtr> arrays;
  for (size_t i = 0; i < fields_.size(); ++i) {
    ArrayPtr array = sources[i] < 0 ? TRY(ColumnNotInFile(fields_[i], first_row, stored.num_rows()))
                                    : stored.column(sources[i]);
    if (sources[i] >= 0 && !(spec_->raw && IsCompactFormOf(*array->type(), fields_[i].type))) {
      array = TRY(ConformColumn(array, *file_->schema().field(columns[sources[i]]), fields_[i], kRules));
    }
    arrays.push_back(std::move(array));
  }
  const BatchPtr batch = MakeBatch(stored.num_rows(), std::move(arrays));
  if (!must_filter()) return batch;
  const BatchPtr kept = TRY(FilterRows(batch, fields_, spec_->filter));
  return MakeBatch(kept->num_rows(),
                   {kept->columns().begin(), kept->columns().begin() + std::ssize(spec_->columns)});
}

Result<ArrayPtr> FileScan::ColumnNotInFile(const Field& field, int64_t first_row, int64_t rows) const {
  const DataFile& file = task_.file;
  if (field.id == kPositionColumnId) return Positions(first_row, rows);
  if (field.id == kFileColumnId) return RepeatValue(file.path, field.type, rows);
  if (field.id == kSpecIdColumnId) return RepeatValue(int64_t{file.spec_id}, field.type, rows);
  const std::vector<PartitionField>& partition = spec_->table->FindSpec(file.spec_id)->fields;
  for (size_t i = 0; i < partition.size(); ++i) {
    if (partition[i].source_id == field.id && partition[i].transform.kind == Transform::Kind::kIdentity) {
      return RepeatValue(file.partition[i], field.type, rows);
    }
  }
  return RepeatValue(TRY(DefaultValue(field, field.initial_default)), field.type, rows);
}

}  // namespace bergy
