// Tables and their databases as Glue's API has them.
#pragma once

#include "metadata/table_metadata.h"

namespace bergy {

// Empty unless it is an Iceberg table.
std::string MetadataLocationInGlue(const Json& table);

// What of a table may be sent back, under this name.
Json GlueInputOf(const Json& table, const std::string& name);
// The same, leading to a new metadata file. Glue's own readers take the columns from here. `table` is null if
// it is new.
Json GlueInputAfter(const Json& table, const std::string& name, const std::string& location,
                    const TableMetadata& metadata);

Properties PropertiesOfGlueDatabase(const Json& database);
// With these properties and no others. `database` is null if it is new.
Json GlueDatabaseInput(const Json& database, const std::string& name, Properties properties);

}  // namespace bergy
