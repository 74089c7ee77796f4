// ComputeTableStatistics and ComputePartitionStatistics.
#include <arrow/record_batch.h>
#include <cstring>
#include "base/world.h"
#include "bergy/maintenance.h"
#include "columns/cells.h"
#include "datafile/file_writer.h"
#include "datafile/puffin.h"
#include "maintain/job.h"
#include "maintain/theta_sketch.h"
#include "metadata/folders.h"
#include "scan/partition_totals.h"
#include "scan/table_scan.h"
#include "schema/format_versions.h"
#include "storage/location.h"

namespace bergy {
namespace {

Result<std::vector<Field>> ColumnsToSketch(const Schema& schema, const std::vector<std::string>& names) {
  std::vector<Field> columns;
  for (const std::string& name : names) {
    const Field& column = *TRY(ResolveColumn(schema.fields, {&name, 1})).field;
    if (column.type.id >= TypeId::kUnknown)
      return Invalid("column {} is {}, whose distinct values cannot be counted", name, ToString(column.type));
    if (!std::ranges::contains(columns, column)) columns.push_back(column);
  }
  if (names.empty())
    std::ranges::copy_if(schema.fields, std::back_inserter(columns),
                         [](const Field& column) { return column.type.id < TypeId::kUnknown; });
  return columns;
}

Status WriteSketches(const ScanSpec& spec, StatisticsFile& file, Ledger& ledger) {
  std::vector<ThetaSketch> sketches(spec.columns.size());
  BatchStream rows = TRY(ReadRows(spec));
  while (const BatchPtr batch = TRY(rows())) {
    TRY(ParallelFor(sketches.size(), spec.context.threads, [&](size_t i) {
      for (int64_t row = 0; row < batch->num_rows(); ++row) {
        if (const Value value = ValueAt(*batch->columns()[i], row); !IsNull(value))
          sketches[i].Add(ValueToBytes(value, spec.columns[i].type));
      }
      return Status();
    }));
  }
  PuffinWriter puffin;
  Json blobs = Json::Array();
  for (size_t i = 0; i < sketches.size(); ++i) {
    const PuffinBlob blob{.type = "apache-datasketches-theta-v1",
                          .properties = {{"ndv", std::to_string(sketches[i].Estimate())}},
                          .field_ids = {spec.columns[i].id},
                          .snapshot_id = file.snapshot_id,
                          .sequence_number = spec.version.snapshot->sequence_number};
    puffin.Add(blob, sketches[i].Serialize());
    blobs.Push(ToJson(blob));
  }
  const int64_t footer_start = puffin.size();
  const std::string bytes = std::move(puffin).Finish();
  file.size = std::ssize(bytes);
  file.other.Set("file-footer-size-in-bytes", file.size - footer_start)
      .Set("blob-metadata", std::move(blobs));
  return ledger.Write(file.path, bytes);
}

Status WritePartitionTotals(const ScanSpec& spec, StatisticsFile& file, Ledger& ledger) {
  using enum TypeId;
  const bool has_vectors = HasDeletionVectors(spec.table->format_version);
  std::vector<Field> fields = {{1, "partition", StructType(AllPartitionFields(*spec.table)), true},
                               {2, "spec_id", {kInt}, true},
                               {3, "data_record_count", {kLong}, true},
                               {4, "data_file_count", {kInt}, true},
                               {5, "total_data_file_size_in_bytes", {kLong}, true},
                               {6, "position_delete_record_count", {kLong}, has_vectors},
                               {7, "position_delete_file_count", {kInt}, has_vectors},
                               {8, "equality_delete_record_count", {kLong}, has_vectors},
                               {9, "equality_delete_file_count", {kInt}, has_vectors},
                               {10, "total_record_count", {kLong}},
                               {11, "last_updated_at", {kLong}},
                               {12, "last_updated_snapshot_id", {kLong}}};
  if (has_vectors) fields.push_back({13, "dv_count", {kInt}, true});
  std::vector<Datum> rows;
  // total_record_count stays null, since Java would carry it unchanged into its next file.
  for (const PartitionTotals& each : TRY(TotalsByPartition(spec, /*by_spec=*/true))) {
    const Snapshot* last = each.last_update;
    Datum& row = rows.emplace_back(Datum::Nested(
        {Datum::Nested({each.partition.begin(), each.partition.end()}), each.spec_id, each.records[0],
         each.files[0], each.data_bytes, each.records[1], each.files[1] - each.deletion_vectors,
         each.records[2], each.files[2], Datum(), last != nullptr ? last->timestamp_ms : Datum(),
         last != nullptr ? last->id : Datum()}));
    if (has_vectors) row.children.emplace_back(each.deletion_vectors);
  }
  const std::unique_ptr<FileWriter> writer =
      TRY(TRY(WritersFor("parquet", fields, {}, nullptr))(TRY(ledger.Create(file.path))));
  const ReaderPtr reader = TRY(ReaderOfRows(fields, rows));
  while (const BatchPtr batch = TRY(FromArrow(reader->Next()))) TRY(writer->Write(*batch, 1));
  file.size = TRY(writer->Close()).size;
  return {};
}

Result<std::string> ComputeStatistics(const Table& table, const StatisticsOptions& options,
                                      bool of_partitions) {
  ScanSpec spec =
      WholeScan(table, TRY(ResolveVersion(MetadataIn(table), options.at, TRY(TimeZone::Local()))));
  if (of_partitions && AllPartitionFields(*spec.table).empty())
    return Invalid("the table is not partitioned");
  spec.columns = TRY(ColumnsToSketch(*spec.version.schema, options.columns));
  if (spec.version.snapshot == nullptr) return "";
  const std::string stem = std::format("{}-{}", spec.version.snapshot->id, RandomUuid());
  StatisticsFile file{of_partitions, spec.version.snapshot->id,
                      JoinPath(MetadataFolder(*spec.table),
                               of_partitions ? "partition-stats-" + stem + ".parquet" : stem + ".stats")};
  if (options.dry_run) return file.path;
  Ledger written(spec.storage);
  TRY(of_partitions ? WritePartitionTotals(spec, file, written) : WriteSketches(spec, file, written));
  TRY(CommitStep(
      table, [&](const TableMetadata&, Attempt&) { return std::vector<Update>{update::SetStatistics{file}}; },
      &written));
  return file.path;
}

}  // namespace

Result<std::string> ComputeTableStatistics(const Table& table, const StatisticsOptions& options) {
  return RunJob(table, options.dry_run,
                [&](const Table& now) { return ComputeStatistics(now, options, /*of_partitions=*/false); });
}

Result<std::string> ComputePartitionStatistics(const Table& table, const StatisticsOptions& options) {
  return RunJob(table, options.dry_run,
                [&](const Table& now) { return ComputeStatistics(now, options, /*of_partitions=*/true); });
}

}  // namespace bergy
