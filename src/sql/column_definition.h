// A column as CREATE TABLE and ADD COLUMN define it.
#pragma once

#include "sql/session.h"

namespace bergy {

// The expression after DEFAULT, as Field::write_default.
Result<std::string> ParseDefault(Session& session, TokenCursor& cursor, const Field& column);

// What follows the column's name: its type, then NOT NULL, DEFAULT and COMMENT.
Status ParseColumnDefinition(Session& session, TokenCursor& cursor, Field& column);

}  // namespace bergy
