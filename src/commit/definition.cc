#include "commit/definition.h"

#include <algorithm>

#include "base/text.h"
#include "base/world.h"
#include "metadata/evolution.h"
#include "metadata/properties.h"
#include "schema/evolve.h"

namespace bergy {
namespace {

Result<int> IdAfterRenumbering(int id, const Schema& before, const Schema& after) {
  const std::optional<FieldPath> path = FindField(before.fields, id);
  if (!path) return Invalid("field {} is not in the schema", id);
  const std::vector<FieldPath> renumbered = AllFields(after.fields);
  return std::ranges::find(renumbered, path->positions, &FieldPath::positions)->field->id;
}

Result<Schema> Renumbered(const Schema& given, std::span<const Field> old, int& last_id) {
  Schema schema = given;
  ReuseFieldIds(schema.fields, old, last_id);
  for (int& id : schema.identifier_field_ids)
    id = TRY(At("identifier", IdAfterRenumbering(id, given, schema)));
  return schema;
}

}  // namespace

Result<int> TakeFormatVersion(Properties& properties, int otherwise) {
  const auto version = properties.extract("format-version");
  if (version) TRY(ValidateProperty(version.key(), version.mapped()));
  for (const char* key : {"uuid", "snapshot-count", "current-snapshot-id", "current-snapshot-summary",
                          "current-snapshot-timestamp-ms", "current-schema", "default-partition-spec",
                          "default-sort-order", "sort-order", "identifier-fields"}) {
    if (properties.contains(key)) return Invalid("{} is reserved, and cannot be set as a property", key);
  }
  return version ? ParseNumber<int>(version.mapped()).value_or(otherwise) : otherwise;
}

Result<std::vector<Update>> CreationUpdates(Schema schema, std::string_view partition_by,
                                            std::string_view sort_by, Properties properties,
                                            const std::string& location) {
  int last_id = 0;
  schema = TRY(Renumbered(schema, {}, last_id));
  TRY(ValidateSchema(schema, kNewestFormatVersion));
  return CreationUpdates(
      schema, PartitionSpec{.fields = TRY(At("partitioning", ParsePartitioning(partition_by, schema)))},
      SortOrder{.fields = TRY(At("sort order", ParseSortFields(sort_by, schema)))}, std::move(properties),
      location);
}

Result<std::vector<Update>> CreationUpdates(const Schema& schema, PartitionSpec spec, SortOrder order,
                                            Properties properties, const std::string& location) {
  const int version = TRY(TakeFormatVersion(properties, TableMetadata().format_version));
  properties.emplace("write.parquet.compression-codec", "zstd");

  int last_id = 0;
  const Schema fresh = TRY(Renumbered(schema, {}, last_id));
  TRY(ValidateSchema(fresh, version));
  int partition_id = kFirstPartitionFieldId;
  for (PartitionField& field : spec.fields) {
    field.source_id = TRY(At("partitioning", IdAfterRenumbering(field.source_id, schema, fresh)));
    field.field_id = partition_id++;
  }
  for (SortField& field : order.fields)
    field.source_id = TRY(At("sort order", IdAfterRenumbering(field.source_id, schema, fresh)));
  return std::vector<Update>{update::AssignUuid{RandomUuid()},
                             update::UpgradeFormatVersion{version},
                             update::AddSchema{fresh},
                             update::SetCurrentSchema{},
                             update::AddSpec{std::move(spec)},
                             update::SetDefaultSpec{},
                             update::AddSortOrder{std::move(order)},
                             update::SetDefaultSortOrder{},
                             update::SetLocation{location},
                             update::SetProperties{std::move(properties)}};
}

Result<std::vector<Update>> ReplacementUpdates(const TableMetadata& table, const Schema& schema,
                                               std::string_view partition_by, std::string_view sort_by,
                                               Properties properties, const std::string& location) {
  const int version = TRY(TakeFormatVersion(properties, table.format_version));
  int last_id = table.last_column_id;
  const Schema next = TRY(Renumbered(schema, table.schema().fields, last_id));
  TRY(ValidateSchema(next, version));
  TableMetadata upgraded = table;
  upgraded.format_version = version;
  const PartitionSpec spec =
      SpecOfFields(upgraded, TRY(At("partitioning", ParsePartitioning(partition_by, next))));
  std::vector<Update> updates = {
      update::UpgradeFormatVersion{version},
      update::AddSchema{next},
      update::SetCurrentSchema{},
      update::AddSpec{spec},
      update::SetDefaultSpec{},
      update::AddSortOrder{{.fields = TRY(At("sort order", ParseSortFields(sort_by, next)))}},
      update::SetDefaultSortOrder{},
      update::RemoveSnapshotRef{std::string(kMainBranch)},
      update::SetProperties{std::move(properties)}};
  if (table.uuid.empty()) updates.emplace_back(update::AssignUuid{RandomUuid()});
  if (!location.empty()) updates.emplace_back(update::SetLocation{location});
  return updates;
}

}  // namespace bergy
