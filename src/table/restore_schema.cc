// Making an earlier schema current again. Its field ids are still in the data files, so none is rewritten.
#include <ranges>

#include "catalog/metadata_file.h"
#include "metadata/evolution.h"
#include "metadata/history.h"
#include "metadata/properties.h"
#include "table/state.h"

namespace bergy {
namespace {

// Ids do not tell, because a change that leads back to an old schema reuses its id. Older metadata files do,
// and once they are deleted, the snapshots may.
Result<int> PreviousSchemaId(const TableMetadata& table, const PendingCommit& pending) {
  const int current = table.current_schema_id;
  if (pending.base() != nullptr && pending.base()->current_schema_id != current)
    return pending.base()->current_schema_id;
  for (const MetadataLogEntry& entry : std::views::reverse(table.metadata_log)) {
    if (table.schemas.size() == 1) break;
    TRY(pending.context().CheckCancelled());
    const Result<LoadedTable> older = ReadMetadataFile(pending.storage(), entry.file);
    if (FailedWith(older, ErrorKind::kNotFound)) break;
    if (const int id = TRY(older).metadata->current_schema_id; id != current) return id;
  }
  for (const Snapshot* snapshot : Ancestors(table, table.Head())) {
    if (const int id = snapshot->schema_id.value_or(current); id != current) return id;
  }
  return NotFound("no earlier schema is on record");
}

// Whether rows written under `other` may have a null for a column of `wanted` where they have its parent.
bool MayLackValue(const Schema& other, const Schema& wanted, const FieldPath& column) {
  if (const auto same = FindField(other.fields, column.field->id)) return !same->field->required;
  const Field* parent = nullptr;
  for (const int position : std::span(column.positions).first(column.positions.size() - 1))
    parent = &(parent == nullptr ? wanted.fields : parent->type.fields)[position];
  return parent == nullptr || FindField(other.fields, parent->id).has_value();
}

Status CheckValuesFit(const TableMetadata& table, const Schema& wanted, const FieldPath& column) {
  const Type& type = column.field->type;
  const bool is_dropped = !FindField(table.schema().fields, column.field->id);
  for (const Schema& other : table.schemas) {
    const bool is_current = other.id == table.current_schema_id;
    if (!is_current && !is_dropped) continue;
    if (const auto same = FindField(other.fields, column.field->id)) {
      const Type& written = same->field->type;
      const bool is_same = IsNested(type.id) ? written.id == type.id : written == type;
      if (!is_same && (is_current || !CanPromote(written, type, table.format_version)))
        return Invalid("column {} would go from {} back to {}", column.name, ToString(written),
                       ToString(type));
    }
    if (column.field->required && (is_current || other.id > wanted.id) && MayLackValue(other, wanted, column))
      return Invalid("column {} would be required (NOT NULL), and rows written since may have no value",
                     column.name);
  }
  return {};
}

Result<std::vector<Update>> RestoreUpdates(const TableMetadata& table, int id) {
  if (id == table.current_schema_id) return {};
  const Schema* wanted = table.FindSchema(id);
  if (wanted == nullptr) return NotFound("the table has no such schema; expiry may have removed it");
  for (const FieldPath& column : AllFields(wanted->fields)) TRY(CheckValuesFit(table, *wanted, column));
  TRY(CheckLayoutSurvives(table, *wanted));
  std::vector<Update> updates = {update::SetCurrentSchema{id}};
  if (Properties mapping = TRY(MappingPropertyFor(table, *wanted)); !mapping.empty())
    updates.emplace_back(update::SetProperties{std::move(mapping)});
  return updates;
}

}  // namespace

Status Transaction::RestoreSchema(std::optional<int> schema_id) {
  const PendingCommit& pending = *TRY(StillOpen(*state_));
  const TableMetadata& table = pending.staged();
  const std::string& name = state_->table.display_name;
  if (!schema_id) schema_id = TRY(At(name, PreviousSchemaId(table, pending)));
  const std::string place = std::format("{}: cannot restore schema {}", name, *schema_id);
  return AddStep(*state_, LayoutIntent(table, TRY(At(place, RestoreUpdates(table, *schema_id)))));
}

}  // namespace bergy
