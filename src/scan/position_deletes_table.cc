// The metadata table of every row that a position delete file or a deletion vector removes.
#include <arrow/record_batch.h>
#include "scan/live_files.h"
#include "scan/position_deletes.h"
#include "scan/table_file.h"
#include "scan/table_of_rows.h"
#include "schema/format_versions.h"

namespace bergy {
namespace {

// These columns are in no file, so any ids will do that no stored column has.
constexpr int kDeleteFileColumnId = kFileColumnId;
constexpr int kContentOffsetColumnId = 2147483641;
constexpr int kContentSizeColumnId = 2147483640;

Result<std::vector<DataFile>> LivePositionDeletes(const ScanSpec& spec) {
  std::vector<DataFile> files;
  TRY(VisitLiveFiles(spec, /*of_deletes=*/true, [&](const EntryView& view) {
    if (view.entry.file.content == FileContent::kPositionDeletes) files.push_back(view.entry.file);
    return spec.context.CheckCancelled();
  }));
  return files;
}

Result<BatchStream> RowsOfVector(const ScanSpec& spec, const DataFile& file, Projection projection) {
  projection.constants[kDeletedPathId] = file.referenced_data_file;
  return [positions = TRY(LoadDeletionVector(*spec.storage, file)), projection,
          next = int64_t{0}]() mutable -> Result<BatchPtr> {
    constexpr size_t kBatchRows = 8192;
    const std::vector<int64_t> some = positions.Between(next, INT64_MAX, kBatchRows);
    if (some.empty()) return nullptr;
    next = some.back() + 1;
    std::vector<ArrayPtr> columns = TRY(ProjectConstants(std::ssize(some), projection)())->columns();
    ColumnBuilder builder = TRY(ColumnBuilder::Make({TypeId::kLong}));
    for (const int64_t position : some) TRY(builder.Append(position));
    for (size_t i = 0; i < columns.size(); ++i) {
      if (projection.fields[i].id == kDeletedPositionId) columns[i] = TRY(builder.Finish());
    }
    return MakeBatch(std::ssize(some), std::move(columns));
  };
}

Result<BatchStream> RowsOfDeleteFile(const ScanSpec& spec, const DataFile& file,
                                     const std::vector<Field>& fields) {
  const PartitionValues partition = InAllSpecs(file, *spec.table, AllPartitionFields(*spec.table));
  const Projection projection{
      .fields = fields,
      .constants = {{kPartitionColumnId, Datum::Nested({partition.begin(), partition.end()})},
                    {kSpecIdColumnId, file.spec_id},
                    {kDeleteFileColumnId, file.path},
                    {kContentOffsetColumnId, file.content_offset},
                    {kContentSizeColumnId, file.content_size}}};
  if (IsDeletionVector(file)) return RowsOfVector(spec, file, projection);
  return [path = file.path, rows = ReadProjected(TRY(OpenTableFile(spec, file, fields)),
                                                 projection)]() mutable { return At(path, rows()); };
}

}  // namespace

MetadataTable PositionDeletesTable(const ScanSpec& spec) {
  using enum TypeId;
  std::vector<Field> fields = PositionDeleteFields();
  fields.push_back({kDeletedRowId, "row", StructType(spec.table->schema().fields)});
  if (const auto partition = AllPartitionFields(*spec.table); !partition.empty())
    fields.push_back({kPartitionColumnId, "partition", StructType(partition)});
  fields.insert(fields.end(),
                {{kSpecIdColumnId, "spec_id", {kInt}}, {kDeleteFileColumnId, "delete_file_path", {kString}}});
  if (HasDeletionVectors(spec.table->format_version))
    fields.insert(fields.end(), {{kContentOffsetColumnId, "content_offset", {kLong}},
                                 {kContentSizeColumnId, "content_size_in_bytes", {kLong}}});
  return {fields, [spec, fields](const std::vector<size_t>& columns) -> Result<BatchStream> {
            std::vector<Field> wanted;
            for (const size_t column : columns) wanted.push_back(fields[column]);
            return Concatenated(
                [spec, wanted, files = TRY(LivePositionDeletes(spec)), next = size_t{0}]() mutable {
                  return next < files.size() ? RowsOfDeleteFile(spec, files[next++], wanted) : BatchStream();
                });
          }};
}

}  // namespace bergy
