// The JSON of schemas, partition specs, sort orders and default values.
#pragma once

#include "base/json.h"
#include "schema/datum.h"
#include "schema/layout.h"

namespace bergy {

Json ToJson(const Schema& schema);
Json ToJson(const PartitionSpec& spec);
Json ToJson(const SortOrder& order);

Result<Schema> SchemaFromJson(const Json& json);
// Also takes format 1's bare array of fields, as spec 0.
Result<PartitionSpec> SpecFromJson(const Json& json);
Result<SortOrder> SortOrderFromJson(const Json& json);

// For primitive types.
Json ValueToJson(const Value& value, const Type& type);
Result<Value> ValueFromJson(const Json& json, const Type& type);

// What a field holds where a file or a writer gives it nothing. `which` is &Field::initial_default or
// &Field::write_default.
Result<Datum> DefaultOf(const Field& field, std::string Field::* which);

}  // namespace bergy
