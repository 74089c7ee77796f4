#include "sql/merge_syntax.h"

namespace bergy {
namespace {

std::string AliasOfSource(std::span<const Token> source) {
  TokenCursor cursor(source);
  std::string alias = "bergy_source";
  if (const auto name = cursor.Dotted("")) alias = name->back();
  // What follows the table, call or subquery: perhaps time travel, and an alias with or without its columns.
  while (!cursor.AtEnd()) {
    if (cursor.Sees("(") && cursor.Parenthesized()) continue;
    const Token& token = cursor.Next();
    if (token.is_name() &&
        !token.IsAnyOf({"AS", "OF", "FOR", "AT", "VERSION", "TIMESTAMP", "SYSTEM_TIME", "SYSTEM_VERSION"}))
      alias = token.value();
  }
  return alias;
}

Status ParseMergeAction(TokenCursor& cursor, MergeClause& clause) {
  if (clause.when == MergeClause::When::kNotMatched) {
    TRY(cursor.Expect("INSERT"));
    clause.kind = RowAction::Kind::kInsert;
    clause.is_star = cursor.Accept("*");
    if (clause.is_star) return {};
    if (cursor.Sees("(")) clause.columns = TRY(cursor.Parenthesized());
    TRY(cursor.Expect("VALUES"));
    clause.values = TRY(cursor.Parenthesized());
    return {};
  }
  if (cursor.Accept("DELETE")) return {};
  if (!cursor.Accept("UPDATE SET")) return cursor.Unexpected("UPDATE SET or DELETE");
  clause.kind = RowAction::Kind::kUpdate;
  clause.is_star = clause.when == MergeClause::When::kMatched && cursor.Accept("*");
  if (!clause.is_star) clause.values = cursor.TakeUntil({"WHEN"});
  return {};
}

Result<MergeClause> ParseMergeClause(TokenCursor& cursor) {
  MergeClause clause;
  if (cursor.Accept("WHEN NOT MATCHED BY SOURCE")) {
    clause.when = MergeClause::When::kNotMatchedBySource;
  } else if (cursor.Accept("WHEN NOT MATCHED")) {
    cursor.Accept("BY TARGET");
    clause.when = MergeClause::When::kNotMatched;
  } else if (!cursor.Accept("WHEN MATCHED")) {
    return cursor.Unexpected("WHEN MATCHED or WHEN NOT MATCHED");
  }
  if (cursor.Accept("AND")) {
    clause.condition = cursor.TakeUntil({"THEN", ")"});
    if (clause.condition.empty()) return cursor.Unexpected("a condition");
  }
  TRY(cursor.Expect("THEN"));
  TRY(ParseMergeAction(cursor, clause));
  return clause;
}

}  // namespace

Result<MergeStatement> ParseMerge(Session& session, TokenCursor& cursor) {
  if (cursor.Sees("WITH SCHEMA"))
    return Unsupported("MERGE WITH SCHEMA EVOLUTION is not supported; add the columns first");
  TRY(cursor.Expect("INTO"));
  MergeStatement merge{TRY(ParseQueryTarget(session, cursor))};
  TRY(cursor.Expect("USING"));
  merge.source = cursor.TakeUntil({"ON"});
  if (merge.source.empty()) return cursor.Unexpected("a table or a subquery");
  merge.source_alias = AliasOfSource(merge.source);
  TRY(cursor.Expect("ON"));
  merge.on = cursor.TakeUntil({"WHEN", ")"});
  if (merge.on.empty()) return cursor.Unexpected("a condition");
  for (bool more = true; more; more = !cursor.AtEnd()) {
    const MergeClause clause = TRY(ParseMergeClause(cursor));
    if (std::ranges::any_of(merge.clauses, [&](const MergeClause& earlier) {
          return earlier.when == clause.when && earlier.condition.empty();
        }))
      return Invalid("clause {} can never apply, since an earlier one of its kind has no condition",
                     merge.clauses.size() + 1);
    merge.clauses.push_back(clause);
  }
  return merge;
}

}  // namespace bergy
