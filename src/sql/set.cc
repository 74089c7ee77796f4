#include "base/text.h"
#include "sql/statements.h"

namespace bergy {

Outcome Set(Session& session, TokenCursor& cursor) {
  const std::string name =
      cursor.Accept("TIME ZONE") ? "timezone" : Lower(Join(TRY(cursor.Dotted("a setting")), "."));
  if (!cursor.Accept("=")) cursor.Accept("TO");
  const std::span<const Token> tokens = cursor.TakeRest();
  if (tokens.empty()) return cursor.Unexpected("a value");
  const std::string value = tokens.size() == 1 ? tokens[0].value() : std::string(SourceOf(tokens));

  if (name == "timezone" || name == "spark.sql.session.timezone") {
    session.zone = TRY(TimeZone::Find(value));
    session.engine.reset();  // The next one starts in that zone.
  } else if (name == "bergy.filter_pushdown") {
    session.push_filters = std::get<bool>(TRY(At(name, ParseValue(value, {TypeId::kBoolean}))));
  } else {
    return Unsupported("the setting {} is not supported; there are TIME ZONE and bergy.filter_pushdown",
                       name);
  }
  return SqlResult{};
}

}  // namespace bergy
