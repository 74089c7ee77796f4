// ListPlannedFiles.
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>

#include "columns/arrow_types.h"
#include "columns/read_ahead.h"
#include "scan/table_of_rows.h"
#include "scan/table_scan.h"
#include "schema/sort_key.h"

namespace bergy {
namespace {

struct FileListing {
  ScanSpec spec;
  std::unique_ptr<Planner> planner;
  std::map<int, std::vector<Field>> fields;  // Of each partition spec.
};

// Goes from entries straight to columns, since a million ScanTasks cost more than decoding does.
Result<BatchPtr> BatchOfFiles(const Planner::Part& part, const FileListing& listing) {
  const ScanSpec& spec = listing.spec;
  arrow::StringBuilder partitions(Pool());
  arrow::Int64Builder records(Pool());
  arrow::Int64Builder bytes(Pool());
  arrow::StringBuilder paths(Pool());
  std::optional<std::string> last_key;
  std::string partition;
  TRY(part([&](const DataFile& file, bool) {
    if (std::string key = PartitionKey(file.spec_id, file.partition); key != last_key) {
      const PartitionSpec& layout = *spec.table->FindSpec(file.spec_id);
      partition = FormatPartition(layout, listing.fields.at(file.spec_id), file.partition);
      last_key = std::move(key);
    }
    return FromArrow(partitions.Append(partition) & records.Append(file.record_count) &
                     bytes.Append(file.size) & paths.Append(spec.storage->Resolve(file.path)));
  }));
  const int64_t rows = paths.length();
  std::vector<ArrayPtr> columns;
  for (arrow::ArrayBuilder* builder :
       std::array<arrow::ArrayBuilder*, 4>{&partitions, &records, &bytes, &paths})
    columns.push_back(TRY(FromArrow(builder->Finish())));
  return MakeBatch(rows, std::move(columns));
}

}  // namespace

Result<ReaderPtr> ListPlannedFiles(ScanSpec spec) {
  const auto listing = std::make_shared<FileListing>(std::move(spec));
  listing->planner = TRY(Planner::Open(listing->spec));
  const TableMetadata& table = *listing->spec.table;
  for (const PartitionSpec& each : table.specs) listing->fields[each.id] = PartitionFields(table, each);
  StreamSource parts = [listing]() -> Result<BatchStream> {
    Planner::Part part = TRY(listing->planner->NextPart());
    if (!part) return BatchStream();
    return [listing, part = std::move(part)]() mutable -> Result<BatchPtr> {
      const BatchPtr batch = part ? TRY(BatchOfFiles(std::exchange(part, nullptr), *listing)) : nullptr;
      return batch && batch->num_rows() > 0 ? batch : nullptr;
    };
  };
  const std::array fields = {Named("partition", TypeId::kString), Named("records", TypeId::kLong),
                             Named("bytes", TypeId::kLong), Named("path", TypeId::kString)};
  return MakeReader(PlainArrowSchema(fields), ReadAhead(std::move(parts), listing->spec.context));
}

}  // namespace bergy
