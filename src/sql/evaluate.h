// The single expressions within statements: versions, defaults and procedures' arguments.
#pragma once

#include "schema/datum.h"
#include "sql/session.h"

namespace bergy {

// An expression with no end marked, as after AS OF or DEFAULT: literals, calls and intervals with
// arithmetic between them.
Result<std::span<const Token>> ParseSimpleExpression(TokenCursor& cursor);
// The value of an expression that needs no row. Null is an error.
Result<std::string> EvaluateText(Session& session, std::span<const Token> expression);
// The same for a time; a number counts seconds since 1970, as in Spark.
Result<int64_t> EvaluateMillis(Session& session, std::span<const Token> expression);
// The same for a value of a column. Null is allowed.
Result<Datum> EvaluateDatum(Session& session, std::span<const Token> expression, const Field& column);

}  // namespace bergy
