// The parts of a MERGE statement.
#pragma once

#include "sql/row_query.h"

namespace bergy {

struct MergeClause {
  enum class When : uint8_t { kMatched, kNotMatched, kNotMatchedBySource };
  When when = When::kMatched;
  std::span<const Token> condition;  // May be empty.
  RowAction::Kind kind = RowAction::Kind::kDelete;
  bool is_star = false;
  std::span<const Token> columns;  // Of an INSERT that lists them.
  std::span<const Token> values;   // Its values, or an UPDATE's assignments.
};

struct MergeStatement {
  QueryTarget target;
  std::span<const Token> source;  // With its alias.
  std::string source_alias;
  std::span<const Token> on;
  std::vector<MergeClause> clauses;

  bool has(MergeClause::When when) const { return std::ranges::contains(clauses, when, &MergeClause::when); }
};

Result<MergeStatement> ParseMerge(Session& session, TokenCursor& cursor);

}  // namespace bergy
