#include "base/text.h"
#include "sql/statements.h"

namespace bergy {

namespace {

// An empty value is the default.
Outcome SetTo(Session& session, const std::string& name, const std::string& value) {
  if (name == "timezone" || name == "spark.sql.session.timezone") {
    if (session.open) return Unsupported("the time zone cannot change within a transaction");
    session.zone = TRY(value.empty() ? TimeZone::Local() : TimeZone::Find(value));
    session.engine.reset();  // The next one starts in that zone.
  } else if (name == "bergy.filter_pushdown") {
    session.push_filters =
        value.empty() || std::get<bool>(TRY(At(name, ParseValue(value, {TypeId::kBoolean}))));
  } else if (name == "spark.sql.sources.partitionoverwritemode") {
    if (!value.empty() && Lower(value) != "static" && Lower(value) != "dynamic")
      return Invalid("the overwrite mode is static or dynamic, not {}", Excerpt(value));
    session.overwrites_dynamically = Lower(value) == "dynamic";
  } else if (name == "spark.wap.id" || name == "spark.wap.branch") {
    (name == "spark.wap.id" ? session.wap_id : session.wap_branch) = value;
  } else {
    return Unsupported(
        "the setting {} is not supported; there are TIME ZONE, spark.sql.sources.partitionOverwriteMode, "
        "spark.wap.id, spark.wap.branch and bergy.filter_pushdown",
        name);
  }
  return SqlResult{};
}

Result<std::string> ParseSettingName(TokenCursor& cursor) {
  return cursor.Accept("TIME ZONE") ? "timezone" : Lower(Join(TRY(cursor.Dotted("a setting")), "."));
}

}  // namespace

Outcome Set(Session& session, TokenCursor& cursor) {
  const std::string name = TRY(ParseSettingName(cursor));
  if (!cursor.Accept("=")) cursor.Accept("TO");
  const std::span<const Token> tokens = cursor.TakeRest();
  if (tokens.empty()) return cursor.Unexpected("a value");
  return SetTo(session, name, tokens.size() == 1 ? tokens[0].value() : std::string(SourceOf(tokens)));
}

Outcome Reset(Session& session, TokenCursor& cursor) {
  const std::string name = TRY(ParseSettingName(cursor));
  TRY(cursor.ExpectEnd());
  return SetTo(session, name, "");
}

}  // namespace bergy
