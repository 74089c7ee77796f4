#include "metadata/evolution.h"
#include <algorithm>
#include "base/limits.h"
#include "base/text.h"
#include "base/tokens.h"
#include "schema/evolve.h"
#include "schema/format_versions.h"
#include "schema/name_mapping.h"

namespace bergy {
namespace {

bool IsSameTerm(const PartitionField& a, const PartitionField& b) {
  return a.source_id == b.source_id && a.transform == b.transform;
}

// Null if there is none. A wanted field without a name takes any.
const PartitionField* EarlierField(const TableMetadata& table, const PartitionField& wanted) {
  for (const PartitionSpec& spec : table.specs) {
    for (const PartitionField& field : spec.fields) {
      if (IsSameTerm(field, wanted) && (wanted.name.empty() || wanted.name == field.name)) return &field;
    }
  }
  return nullptr;
}

// The id that the field has or had, unless one of `others` has it. In format 1, a field that was dropped and
// added again got a second id, and left its first to a void field.
std::optional<int> EarlierId(const TableMetadata& table, const PartitionField& wanted,
                             std::span<const PartitionField> others) {
  const std::vector<PartitionField>& current = table.spec().fields;
  const auto kept = std::ranges::find(current, wanted.name, &PartitionField::name);
  const PartitionField* earlier =
      kept != current.end() && IsSameTerm(*kept, wanted) ? &*kept : EarlierField(table, wanted);
  if (earlier == nullptr || std::ranges::contains(others, earlier->field_id, &PartitionField::field_id))
    return std::nullopt;
  return earlier->field_id;
}

template <typename LayoutField>
bool IsSourceOf(const std::vector<LayoutField>& fields, int id) {
  return std::ranges::any_of(fields, [&](const LayoutField& field) {
    return field.source_id == id && field.transform.kind != Transform::Kind::kVoid;
  });
}

// Such as write.metadata.metrics.column.NAME.
void FollowColumnProperties(const TableMetadata& table, const Schema& next, Properties& set,
                            std::vector<std::string>& remove) {
  for (const FieldPath& before : AllFields(table.schema().fields)) {
    const std::optional<FieldPath> after = FindField(next.fields, before.field->id);
    if (after && after->name == before.name) continue;
    for (const auto& [key, value] : table.properties) {
      if (!key.starts_with("write.") || !key.ends_with(".column." + before.name)) continue;
      remove.push_back(key);
      if (after) set[key.substr(0, key.size() - before.name.size()) + after->name] = value;
    }
  }
}

Result<size_t> FindPartitionField(const TableMetadata& table, std::span<const PartitionField> fields,
                                  std::string_view text) {
  const std::vector<std::string> name = ParseDottedName(text).value_or({});
  auto found = std::ranges::find_if(
      fields, [&](const PartitionField& field) { return EqualsIgnoreCase(field.name, Join(name, ".")); });
  if (found == fields.end()) {
    const Result<PartitionField> term = ParsePartitionField(text, table.schema());
    found = std::ranges::find_if(
        fields, [&](const PartitionField& field) { return term && IsSameTerm(field, *term); });
  }
  if (found != fields.end()) return found - fields.begin();
  return Invalid("no partition field {}; the table is partitioned by ({})", text,
                 FormatPartitioning(fields, table.schema()));
}

}  // namespace

Status CheckLayoutSurvives(const TableMetadata& table, const Schema& next) {
  for (const FieldPath& before : AllFields(table.schema().fields)) {
    if (FindField(next.fields, before.field->id)) continue;
    if (IsSourceOf(table.spec().fields, before.field->id))
      return Invalid("cannot drop column {}: the table is partitioned by it; DROP PARTITION FIELD first",
                     before.name);
    if (IsSourceOf(table.sort_order().fields, before.field->id))
      return Invalid(
          "cannot drop column {}: the table's sort order uses it; change that first, with WRITE ORDERED BY "
          "or WRITE UNORDERED",
          before.name);
  }
  for (const PartitionSpec& spec : table.specs) {
    for (const PartitionField& field : spec.fields) {
      const std::optional<FieldPath> before = FindField(table.schema().fields, field.source_id);
      const std::optional<FieldPath> after = FindField(next.fields, field.source_id);
      if (!after) continue;
      const bool gains_time =
          before && before->field->type.id == TypeId::kDate && after->field->type.id != TypeId::kDate;
      if (gains_time && !field.transform.is_temporal() && field.transform.kind != Transform::Kind::kVoid)
        return Invalid("cannot change the type of column {}: the values of partition field {} would differ",
                       before->name, field.name);
      // Java could no longer load the table.
      const auto namesake = std::ranges::find(next.fields, field.name, &Field::name);
      if (namesake != next.fields.end() && namesake->id != field.source_id)
        return Invalid(
            "a column cannot be named {}: a partition field of another column has, or had, that name",
            field.name);
    }
  }
  return {};
}

Result<Properties> MappingPropertyFor(const TableMetadata& table, const Schema& next) {
  const auto json = table.properties.find(kNameMappingKey);
  if (json == table.properties.end()) return Properties();
  NameMapping mapping = TRY(ParseNameMapping(json->second));
  ExtendMapping(mapping, next.fields);
  return Properties{{json->first, ToString(mapping)}};
}

Result<std::vector<Update>> SchemaUpdates(const TableMetadata& table, std::span<const SchemaChange> changes) {
  const Schema next = TRY(Evolve(table.schema(), changes, table.last_column_id, table.format_version));
  if (next == table.schema()) return {};
  TRY(CheckLayoutSurvives(table, next));
  Properties set = TRY(MappingPropertyFor(table, next));
  std::vector<std::string> remove;
  FollowColumnProperties(table, next, set, remove);
  std::vector<Update> updates = {update::AddSchema{next}, update::SetCurrentSchema{}};
  if (!remove.empty()) updates.emplace_back(update::RemoveProperties{std::move(remove)});
  if (!set.empty()) updates.emplace_back(update::SetProperties{std::move(set)});
  return updates;
}

Result<std::vector<Update>> PartitionFieldUpdates(const TableMetadata& table, std::string_view drop,
                                                  std::string_view add) {
  const Schema& schema = table.schema();
  std::vector<PartitionField> fields = table.spec().fields;
  std::erase_if(fields, [&](const PartitionField& field) {
    return !HasPartitionFieldIds(table.format_version) && field.transform.kind == Transform::Kind::kVoid;
  });
  if (!drop.empty()) fields.erase(fields.begin() + TRY(FindPartitionField(table, fields, drop)));
  if (!add.empty()) {
    PartitionField added = TRY(ParsePartitionField(add, schema));
    const PartitionField* earlier = EarlierField(table, added);
    if (added.name.empty())
      added.name = earlier != nullptr ? earlier->name
                                      : DefaultPartitionName(added.transform,
                                                             FindField(schema.fields, added.source_id)->name,
                                                             /*with_width=*/true);
    for (const PartitionField& other : fields) {
      if (IsSameTerm(other, added)) return Invalid("the table is already partitioned by {}", add);
      if (other.name == added.name && other.transform.kind != Transform::Kind::kVoid)
        return Invalid("there is already a partition field named {}; give the new one another with AS",
                       added.name);
    }
    std::erase_if(fields, [&](const PartitionField& other) { return other.name == added.name; });
    TRY(CheckPartitionName(added, schema));
    fields.push_back(std::move(added));
  }
  PartitionSpec spec = SpecOfFields(table, std::move(fields));
  if (spec.fields == table.spec().fields) return {};
  return std::vector<Update>{update::AddSpec{std::move(spec)}, update::SetDefaultSpec{}};
}

Result<std::vector<Update>> SortOrderUpdates(const TableMetadata& table, std::string_view order) {
  std::vector<SortField> fields = TRY(At("sort order", ParseSortFields(order, table.schema())));
  if (fields == table.sort_order().fields) return {};
  return std::vector<Update>{update::AddSortOrder{{.fields = std::move(fields)}},
                             update::SetDefaultSortOrder{}};
}

PartitionSpec SpecOfFields(const TableMetadata& table, std::vector<PartitionField> wanted) {
  PartitionSpec spec;
  if (!HasPartitionFieldIds(table.format_version)) spec.fields = table.spec().fields;
  for (PartitionField& field : spec.fields) {
    const auto kept =
        std::ranges::find_if(wanted, [&](const PartitionField& each) { return IsSameTerm(each, field); });
    field.transform = kept == wanted.end() ? Transform{Transform::Kind::kVoid} : field.transform;
    if (kept == wanted.end()) continue;
    field.name = kept->name;
    wanted.erase(kept);
  }
  int last_id = table.last_partition_id;
  for (PartitionField& field : wanted) {
    for (PartitionField& voided : spec.fields) {
      if (voided.name == field.name) voided.name += std::format("_{}", voided.field_id);
    }
    const std::optional<int> earlier =
        HasPartitionFieldIds(table.format_version) ? EarlierId(table, field, spec.fields) : std::nullopt;
    if (!earlier) last_id = NextFieldId(last_id);
    field.field_id = earlier.value_or(last_id);
    spec.fields.push_back(std::move(field));
  }
  return spec;
}

}  // namespace bergy
