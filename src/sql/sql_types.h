// Types as SQL spells them.
#pragma once

#include "base/tokens.h"
#include "schema/types.h"

namespace bergy {

// Spark's names, Iceberg's and DuckDB's: BIGINT, TIMESTAMP_NTZ, ARRAY<STRING>, STRUCT<a: INT>, INT[].
Result<Type> ParseSqlType(TokenCursor& cursor);
// NOT NULL, NULL and COMMENT '…' after a column's or a member's type.
Status ParseFieldOptions(TokenCursor& cursor, Field& field);

// As Spark prints it, and ParseSqlType reads it.
std::string SparkTypeName(const Type& type);
std::string DuckTypeName(const Type& type);

}  // namespace bergy
