#include "scan/scan_spec.h"

namespace bergy {

std::vector<Field> HiddenColumns(const TableMetadata& table) {
  std::vector<Field> columns = {{kFileColumnId, "_file", {TypeId::kString}, true},
                                {kPositionColumnId, "_pos", {TypeId::kLong}, true},
                                {kSpecIdColumnId, "_spec_id", {TypeId::kInt}, true},
                                {kRowIdColumnId, "_row_id", {TypeId::kLong}},
                                {kLastUpdatedColumnId, "_last_updated_sequence_number", {TypeId::kLong}}};
  if (std::vector<Field> partition = AllPartitionFields(table); !partition.empty())
    columns.push_back({kPartitionColumnId, "_partition", StructType(std::move(partition))});
  return columns;
}

PartitionValues InAllSpecs(const DataFile& file, const TableMetadata& table,
                           std::span<const Field> all_fields) {
  PartitionValues values(all_fields.size());
  const PartitionSpec& spec = *table.FindSpec(file.spec_id);
  for (size_t i = 0; i < spec.fields.size(); ++i) {
    values[std::ranges::find(all_fields, spec.fields[i].field_id, &Field::id) - all_fields.begin()] =
        file.partition[i];
  }
  return values;
}

}  // namespace bergy
