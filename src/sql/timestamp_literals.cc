#include "sql/timestamp_literals.h"

#include <algorithm>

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

bool IsComparison(const Token& token) {
  return token.IsAnyOf({"=", "==", "<>", "!=", "<", "<=", ">", ">=", "<=>", "BETWEEN"});
}

// The last token of what the literal is compared with, if that may be a column. `list` is the bracket of the
// IN list that it is in, and `between` is the BETWEEN whose AND is the last one before it.
std::optional<size_t> OtherOperand(const Rewrite& query, const TimestampLiteral& literal,
                                   std::optional<size_t> list, std::optional<size_t> between) {
  const auto left_of = [&](size_t word) { return word - (query[word - 1].Is("NOT") ? 2 : 1); };
  const Token& before = query[literal.first - 1];
  if (IsComparison(before)) return left_of(literal.first - 1);
  if (between && before.Is("AND")) return left_of(*between);
  if (list && (literal.first - 1 == *list || before.Is(","))) return left_of(*list - 1);
  if (!IsComparison(query[literal.end])) return std::nullopt;
  size_t last = literal.end + 1;
  while (query[last + 1].Is(".")) last += 2;
  return query[last + 1].IsAnyOf({"(", "[", "::", "AT"}) ? std::nullopt : std::optional(last);
}

// The dotted name that ends here, if it is that of a timestamptz column. Otherwise empty.
std::string ZonedMicrosColumn(const Rewrite& query, std::optional<size_t> last, const TimestampRules& rules) {
  if (!last || !query[*last].is_name() || !rules.zoned_micros_columns.contains(Lower(query[*last].value())))
    return "";
  // A column may be called date or day, as in x::date, DATE '…' and INTERVAL 1 DAY.
  const Token& before = query[*last - 1];
  if (before.IsAnyOf({"::", ")"}) || before.kind == Token::Kind::kNumber ||
      before.kind == Token::Kind::kString || query[*last + 1].kind == Token::Kind::kString)
    return "";
  std::string name = Quote(query[*last].value(), '"');
  for (size_t at = *last; query[at - 1].Is(".") && !query.IsReplaced(at - 1); at -= 2) {
    if (!query[at - 2].is_name()) return "";
    name.insert(0, Quote(query[at - 2].value(), '"') + ".");
  }
  return name;
}

// `column` is a timestamptz that the literal is compared with, or empty.
Status BridgeTimestampLiteral(Rewrite& query, size_t at, const TimestampLiteral& literal,
                              const std::string& column, const TimestampRules& rules) {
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
  // The name may also be an alias for nanoseconds, so the choice of type is left to DuckDB. Or for a
  // date, which must not cost the literal its time of day.
  if (!column.empty() && !IsNanos(literal.type)) {
    query.Replace(literal.first, literal.end,
                  std::format(" cast_to_type({}, coalesce({}, NULL::DATETIME))", Quote(text, '\''), column));
    return {};
  }
  const char* const cast = query[literal.first].Is("TRY_CAST") ? "TRY_CAST" : "CAST";
  query.Replace(literal.first, literal.end, std::format("{}({} AS TIMESTAMP_NS)", cast, Quote(text, '\'')));
  return {};
}

// Whether the string here has no type of its own, and takes that of what it is compared with.
bool IsComparedText(const Rewrite& query, size_t at, bool is_in_list) {
  const Token& before = query[at - 1];
  if (query[at + 1].Is("::")) return false;
  if (IsComparison(before) || before.Is("AND") || (before.Is("FROM") && query[at - 2].Is("DISTINCT")))
    return true;
  if (is_in_list) return before.IsAnyOf({"(", ","});
  return IsComparison(query[at + 1]);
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
  std::vector<size_t> brackets;  // Those that are open.
  std::optional<size_t> open_between;
  std::optional<size_t> between;
  for (size_t at = 0; at < query.tokens().size(); ++at) {
    if (query[at].IsAnyOf({"(", "[", "{"})) brackets.push_back(at);
    if (!brackets.empty() && query.CloserOf(brackets.back()) == at) brackets.pop_back();
    if (query[at].Is("BETWEEN")) open_between = at;
    if (query[at].Is("AND")) between = std::exchange(open_between, std::nullopt);
    if (query[at].Is("(") && query[at - 1].Is("IN")) list_end = std::max(list_end, query.CloserOf(at));
    if (query[at].kind != Token::Kind::kString || query.IsReplaced(at)) continue;
    if (const std::optional<TimestampLiteral> literal = TimestampLiteralAt(query, at)) {
      const auto around = std::ranges::lower_bound(brackets, literal->first);
      std::optional<size_t> list;
      if (around != brackets.begin() && query[around[-1] - 1].Is("IN") && !query[around[-1] + 1].Is("SELECT"))
        list = around[-1];
      const std::string column =
          ZonedMicrosColumn(query, OtherOperand(query, *literal, list, between), rules);
      TRY(BridgeTimestampLiteral(query, at, *literal, column, rules));
    } else if (doubts_offsets && IsComparedText(query, at, at < list_end)) {
      TRY(CheckHasNoOffset(query[at], rules));
    }
  }
  return {};
}

}  // namespace bergy
