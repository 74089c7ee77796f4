// A schema with changes made to it, under the spec's rules.
#pragma once

#include "bergy/schema_change.h"
#include "schema/types.h"

namespace bergy {

// New fields are numbered from `last_id` + 1. An unsafe change is refused with the reason.
Result<Schema> Evolve(Schema schema, std::span<const SchemaChange> changes, int last_id, int format_version);

// The column that a change names. Unlike ResolveColumn, it goes into lists and maps too.
Result<FieldPath> ResolveForChange(const Schema& schema, std::string_view column);

// Numbers the columns that replace `old`. One keeps its id if old files can still be read as it.
void ReuseFieldIds(std::vector<Field>& fields, std::span<const Field> old, int& last_id);

}  // namespace bergy
