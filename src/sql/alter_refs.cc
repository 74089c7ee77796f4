#include "sql/alter_refs.h"

#include "sql/evaluate.h"

namespace bergy {
namespace {

Result<int64_t> InMillis(int64_t count, TokenCursor& cursor) {
  int64_t unit = 60'000;
  if (cursor.Peek().IsAnyOf({"DAYS", "DAY"})) {
    unit *= 24 * 60;
  } else if (cursor.Peek().IsAnyOf({"HOURS", "HOUR"})) {
    unit *= 60;
  } else if (!cursor.Peek().IsAnyOf({"MINUTES", "MINUTE"})) {
    return cursor.Unexpected("DAYS, HOURS or MINUTES");
  }
  cursor.Next();
  if (__builtin_mul_overflow(count, unit, &unit)) return Invalid("the retention is too long");
  return unit;
}

// [AS OF VERSION v] [RETAIN 7 DAYS] [WITH SNAPSHOT RETENTION [3 SNAPSHOTS] [2 DAYS]]
Result<RefOptions> ParseRefOptions(Session& session, TokenCursor& cursor) {
  RefOptions options;
  if (cursor.Accept("AS OF VERSION"))
    options.at = TRY(EvaluateText(session, TRY(ParseSimpleExpression(cursor))));
  if (cursor.Accept("RETAIN"))
    options.retention.max_ref_age_ms = TRY(InMillis(TRY(cursor.Integer("a number")), cursor));
  for (bool more = cursor.Accept("WITH SNAPSHOT RETENTION"); more; more = !cursor.AtEnd()) {
    const int64_t count = TRY(cursor.Integer("a number"));
    if (cursor.Accept("SNAPSHOTS") || cursor.Accept("SNAPSHOT")) {
      options.retention.min_snapshots_to_keep = static_cast<int>(std::clamp<int64_t>(count, 0, INT32_MAX));
    } else {
      options.retention.max_snapshot_age_ms = TRY(InMillis(count, cursor));
    }
  }
  return options;
}

}  // namespace

Result<bool> AlterRefs(Session& session, TokenCursor& cursor, Transaction& transaction) {
  const size_t words = cursor.Sees("CREATE OR REPLACE") ? 3 : 1;
  if (!cursor.Peek().IsAnyOf({"CREATE", "REPLACE", "DROP"}) || !cursor.Peek(words).IsAnyOf({"BRANCH", "TAG"}))
    return false;
  const Token verb = cursor.Peek();
  cursor.Rewind(cursor.position() + words);
  const bool is_branch = cursor.Next().Is("BRANCH");
  const bool is_lenient = cursor.Accept(verb.Is("DROP") ? "IF EXISTS" : "IF NOT EXISTS");
  const std::string name = TRY(cursor.Name("a name"));
  const bool exists = std::ranges::contains(TRY(transaction.table()).Refs(), name, &RefInfo::name);
  if (verb.Is("DROP")) {
    if (exists || !is_lenient) TRY(is_branch ? transaction.DropBranch(name) : transaction.DropTag(name));
    return true;
  }
  RefOptions options = TRY(ParseRefOptions(session, cursor));
  options.replace = words > 1 || verb.Is("REPLACE");
  if (verb.Is("REPLACE") && !exists)
    return NotFound("no {} {} to replace", is_branch ? "branch" : "tag", name);
  if (!exists || !is_lenient)
    TRY(is_branch ? transaction.CreateBranch(name, options) : transaction.CreateTag(name, options));
  return true;
}

}  // namespace bergy
