// A table's definition as the updates that create it, or put it in the place of another.
#pragma once

#include "metadata/commit.h"

namespace bergy {

// Field ids are assigned afresh. "format-version" among the properties chooses the format.
Result<std::vector<Update>> CreationUpdates(Schema schema, std::string_view partition_by,
                                            std::string_view sort_by, Properties properties,
                                            const std::string& location);

// The same, where the spec and the order name columns by their ids in `schema`.
Result<std::vector<Update>> CreationUpdates(const Schema& schema, PartitionSpec spec, SortOrder order,
                                            Properties properties, const std::string& location);

// The same for a table that takes the place of `table`, and keeps its history and properties. An empty
// location keeps that too.
Result<std::vector<Update>> ReplacementUpdates(const TableMetadata& table, const Schema& schema,
                                               std::string_view partition_by, std::string_view sort_by,
                                               Properties properties, const std::string& location);

// For properties that a user gave. The version is set like one but is not stored as one, so it is taken out.
// Refuses the other keys that stand for parts of the metadata.
Result<int> TakeFormatVersion(Properties& properties, int otherwise);

}  // namespace bergy
