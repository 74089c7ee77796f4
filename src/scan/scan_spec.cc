#include "scan/scan_spec.h"

namespace bergy {

std::vector<Field> HiddenColumns(const TableMetadata& table) {
  std::vector<Field> columns = AddressColumns();
  columns.push_back({kSpecIdColumnId, "_spec_id", {TypeId::kInt}, true});
  columns.append_range(LineageColumns());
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

ScanSpec OnNewerTable(ScanSpec spec, const TableMetadata& table) {
  const int schema_id = spec.version.schema->id;
  spec.table = std::make_shared<const TableMetadata>(table);
  const Schema* schema = spec.table->FindSchema(schema_id);
  spec.version = {nullptr, schema != nullptr ? schema : &spec.table->schema()};
  return spec;
}

}  // namespace bergy
