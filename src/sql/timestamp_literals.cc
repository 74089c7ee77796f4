#include "sql/timestamp_literals.h"

#include "base/text.h"
#include "schema/convert.h"
#include "sql/engine_forms.h"
#include "sql/sql_types.h"

namespace bergy {
namespace {

struct TimestampLiteral {
  size_t first;
  size_t end;
  TypeId type;
};

bool StartsTimestampType(const Token& token) {
  return token.IsAnyOf({"TIMESTAMP", "TIMESTAMPTZ", "TIMESTAMP_LTZ", "TIMESTAMP_NTZ", "DATETIME",
                        "TIMESTAMP_NS", "TIMESTAMPTZ_NS"});
}

// The string here, if it is in TYPE 'text', 'text'::TYPE or CAST('text' AS TYPE) with a type of timestamp.
std::optional<TimestampLiteral> TimestampLiteralAt(const Rewrite& query, size_t at) {
  const bool is_cast =
      query[at + 1].Is("AS") && query[at - 1].Is("(") && query[at - 2].IsAnyOf({"CAST", "TRY_CAST"});
  size_t type_start = at - (query[at - 1].Is("ZONE") ? 4 : 1);  // As in TIMESTAMP WITH TIME ZONE.
  if (!StartsTimestampType(query[type_start]) && (is_cast || query[at + 1].Is("::"))) type_start = at + 2;
  if (!StartsTimestampType(query[type_start])) return std::nullopt;
  TokenCursor cursor(query.tokens());
  cursor.Rewind(type_start);
  const TypeId type = ParseSqlType(cursor).value_or({}).id;
  const size_t end = cursor.position();
  if (!IsTimestamp(type)) return std::nullopt;
  if (type_start < at)
    return end == at ? std::optional(TimestampLiteral{type_start, at + 1, type}) : std::nullopt;
  if (!is_cast) return TimestampLiteral{at, end, type};
  return query[end].Is(")") ? std::optional(TimestampLiteral{at - 2, end + 1, type}) : std::nullopt;
}

// DuckDB reads an offset only after seconds.
std::string WithSeconds(std::string text) {
  const size_t colon = text.find(':');
  const size_t minutes_end = colon + 3;
  if (colon != std::string::npos && minutes_end < text.size() && text[minutes_end] != ':')
    text.insert(minutes_end, ":00");
  return text;
}

Status BridgeTimestampLiteral(Rewrite& query, size_t at, const TimestampLiteral& literal,
                              const TimestampRules& rules) {
  std::string text = query[at].value();
  const std::optional<DateTimeText> parsed = ParseDateTime(text);
  if (!parsed || !parsed->days) return {};
  if (parsed->offset_seconds) text = WithSeconds(std::move(text));
  const bool has_nanos = parsed->nanos_of_day.value_or(0) % 1000 != 0;
  if (!IsNanos(literal.type) && !(has_nanos && rules.keeps_nanos)) {
    if (parsed->offset_seconds) query.Replace(at, Quote(text, '\''));
    return {};
  }
  if (HasZone(literal.type) && parsed->offset_seconds) {
    const Value instant = TRY(ParseValue(text, {TypeId::kTimestampTzNs}, {Rounding::kDown}));
    text = FormatValue(TRY(OnSessionClock(instant, rules.zone, /*must_come_back=*/true)),
                       {TypeId::kTimestampNs});
  }
  // A type without a zone ignores an offset, which DuckDB's TIMESTAMP_NS would apply.
  if (!HasZone(literal.type) && parsed->offset_seconds)
    text = text.substr(0, text.find_first_not_of("0123456789:.", text.find(':')));
  const char* const cast = query[literal.first].Is("TRY_CAST") ? "TRY_CAST" : "CAST";
  query.Replace(literal.first, literal.end, std::format("{}({} AS TIMESTAMP_NS)", cast, Quote(text, '\'')));
  return {};
}

// Whether the string here has no type of its own, and takes that of what it is compared with.
bool IsComparedText(const Rewrite& query, size_t at, bool is_in_list) {
  const auto compares = [](const Token& token) {
    return token.IsAnyOf({"=", "==", "<>", "!=", "<", "<=", ">", ">=", "<=>", "BETWEEN"});
  };
  const Token& before = query[at - 1];
  if (query[at + 1].Is("::")) return false;
  if (compares(before) || before.Is("AND") || (before.Is("FROM") && query[at - 2].Is("DISTINCT")))
    return true;
  if (is_in_list) return before.IsAnyOf({"(", ","});
  return compares(query[at + 1]);
}

// DuckDB would move it to UTC's clock, while the column is on the session's.
Status CheckHasNoOffset(const Token& string, const TimestampRules& rules) {
  const std::optional<DateTimeText> parsed = ParseDateTime(string.value());
  if (!parsed || !parsed->days || !parsed->offset_seconds) return {};
  return Invalid(
      "{0} has an offset and no type, and SQL sees column {1} on the clock of {2}; write TIMESTAMPTZ_NS {0} "
      "to compare it with that column, or else cast it",
      string.text, rules.zoned_nanos_column, rules.zone.name());
}

}  // namespace

Status BridgeTimestampLiterals(Rewrite& query, const TimestampRules& rules) {
  const bool doubts_offsets = !rules.zoned_nanos_column.empty() && rules.zone.name() != "UTC";
  size_t list_end = 0;
  for (size_t at = 0; at < query.tokens().size(); ++at) {
    if (query[at].Is("(") && query[at - 1].Is("IN")) list_end = std::max(list_end, query.CloserOf(at));
    if (query[at].kind != Token::Kind::kString || query.IsReplaced(at)) continue;
    if (const std::optional<TimestampLiteral> literal = TimestampLiteralAt(query, at)) {
      TRY(BridgeTimestampLiteral(query, at, *literal, rules));
    } else if (doubts_offsets && IsComparedText(query, at, at < list_end)) {
      TRY(CheckHasNoOffset(query[at], rules));
    }
  }
  return {};
}

}  // namespace bergy
