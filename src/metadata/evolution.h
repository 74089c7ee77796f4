// The updates that change a table's schema or partitioning in place, and those that replace it.
#pragma once

#include "bergy/schema_change.h"
#include "metadata/commit.h"

namespace bergy {

// Whether the table's partition specs and sort order would still hold with `next` as its schema.
Status CheckLayoutSurvives(const TableMetadata& table, const Schema& next);
// The property of the table's name mapping, with the names of `next` added. Empty if it has no mapping.
Result<Properties> MappingPropertyFor(const TableMetadata& table, const Schema& next);

// The next three give no updates if nothing would change.

// The first adds the schema. Keeps the name mapping and the columns' own properties in step.
Result<std::vector<Update>> SchemaUpdates(const TableMetadata& table, std::span<const SchemaChange> changes);

// `drop` is a field's name or its term, and `add` a term such as "bucket(16, id) AS shard". Either may be
// empty.
Result<std::vector<Update>> PartitionFieldUpdates(const TableMetadata& table, std::string_view drop,
                                                  std::string_view add);

// As in "ts DESC NULLS LAST, id".
Result<std::vector<Update>> SortOrderUpdates(const TableMetadata& table, std::string_view order);

// A spec of these fields, which keep the ids that they had in any earlier spec. Format 1 can neither drop
// nor reorder fields, so there the others become void.
PartitionSpec SpecOfFields(const TableMetadata& table, std::vector<PartitionField> wanted);

}  // namespace bergy
