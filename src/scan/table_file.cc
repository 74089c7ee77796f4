#include "scan/table_file.h"

namespace bergy {
namespace {

void ForgetIds(NameMapping& mapping, const std::map<int, Datum>& ids) {
  for (MappedField& field : mapping) {
    if (field.id && ids.contains(*field.id)) field.id.reset();
    ForgetIds(field.fields, ids);
  }
}

Result<NameMapping> MappingFor(const ScanSpec& spec, const DataFile& file, bool has_field_ids) {
  const TableMetadata& table = *spec.table;
  const bool has_mapping = table.properties.contains(kNameMappingKey);
  if (has_field_ids && !has_mapping) return {};
  if (!has_mapping && !spec.warned_of_names->test_and_set())
    spec.context.Warn(
        std::format("{} has no field ids and the table has no {}, so columns are matched by name", file.path,
                    kNameMappingKey));
  NameMapping mapping = TRY(NameMappingOf(table));
  // The partition's value wins over a column that is known only by its name.
  if (!mapping.empty()) ForgetIds(mapping, IdentityValues(file, table));
  return mapping;
}

}  // namespace

std::map<int, Datum> IdentityValues(const DataFile& file, const TableMetadata& table) {
  std::map<int, Datum> values;
  const std::vector<PartitionField>& fields = table.FindSpec(file.spec_id)->fields;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].transform.kind == Transform::Kind::kIdentity)
      values[fields[i].source_id] = file.partition[i];
  }
  return values;
}

Result<std::shared_ptr<const FileReader>> OpenTableFile(const ScanSpec& spec, const DataFile& file,
                                                        std::span<const Field> fields) {
  const std::shared_ptr<FileReader> reader =
      TRY(At(file.path, OpenFileReader(TRY(spec.storage->OpenSized(file.path, file.size)), file.format,
                                       file.seal, spec.context.memory_limit)));
  TRY(At(file.path, reader->ExpectRows(file.record_count)));
  TRY(At(file.path, reader->Identify(TRY(MappingFor(spec, file, reader->has_field_ids())), fields)));
  if (!reader->has_field_ids() && !spec.warned_of_names->test_and_set())
    spec.context.Warn(
        std::format("{} has no field ids and {} knows none of its names, so its columns read as null",
                    file.path, kNameMappingKey));
  return reader;
}

}  // namespace bergy
