#include "sql/column_definition.h"

#include "schema/schema_json.h"
#include "sql/evaluate.h"
#include "sql/sql_types.h"

namespace bergy {

Result<std::string> ParseDefault(Session& session, TokenCursor& cursor, const Field& column) {
  const std::span<const Token> expression = TRY(ParseSimpleExpression(cursor));
  for (TokenCursor scan(expression); !scan.AtEnd(); scan.Next()) {
    // Iceberg stores a value, not an expression, so every row would get the same.
    if (scan.Sees("uuid (") || scan.Peek().IsAnyOf({"now", "current_timestamp", "current_date",
                                                    "current_time", "today", "random", "gen_random_uuid"})) {
      return Invalid("a default must be a constant, and {} is not", scan.Peek().text);
    }
  }
  if (column.type.id >= TypeId::kUnknown && !expression[0].Is("NULL"))
    return Unsupported("the default of a {} can only be NULL", ToString(column.type));
  const Value value = TRY(EvaluateDatum(session, expression, column)).value;
  return IsNull(value) ? "" : ToString(ValueToJson(value, column.type));
}

Status ParseColumnDefinition(Session& session, TokenCursor& cursor, Field& column) {
  column.type = TRY(ParseSqlType(cursor));
  TRY(ParseFieldOptions(cursor, column));
  if (cursor.Accept("DEFAULT")) column.write_default = TRY(ParseDefault(session, cursor, column));
  return ParseFieldOptions(cursor, column);
}

}  // namespace bergy
