#include "sql/column_names.h"

#include <algorithm>

#include "base/text.h"

namespace bergy {
namespace {

bool EndsSelectItem(const Rewrite& query, size_t at) {
  if (query[at].IsAnyOf({",", ")", ";"})) return true;
  return !query[at - 1].IsAnyOf({".", "AS", "DISTINCT", "WITHIN"}) &&
         query[at].IsAnyOf({"FROM", "WHERE", "GROUP", "HAVING", "WINDOW", "QUALIFY", "ORDER", "LIMIT",
                            "OFFSET", "FETCH", "USING", "UNION", "EXCEPT", "INTERSECT"});
}

// False if in doubt, since a second alias would be an error.
bool LacksAlias(const Rewrite& query, size_t first, size_t end) {
  const Token& last = query[end - 1];
  const Token& before = query[end - 2];
  if (query[first + 1].Is(":") || before.Is("AS")) return false;
  if (last.kind == Token::Kind::kNumber || last.IsAnyOf({")", "]", "}", "END", "NULL", "TRUE", "FALSE"}))
    return true;
  return before.IsAnyOf({".",  "::", "+", "-",  "*", "/",  "%",   "||",  "=",  "==",
                         "<>", "!=", "<", "<=", ">", ">=", "<=>", "AND", "OR", "LIKE"});
}

bool IsManyColumns(const Rewrite& query, size_t first, size_t end) {
  for (size_t at = first; at < end; ++at) {
    if (query[at].Is("COLUMNS") || (query[at].Is("*") && (at == first || query[at - 1].Is(".")))) return true;
  }
  return false;
}

void NameSelectItem(Rewrite& query, size_t first, size_t end) {
  if (first == end || !LacksAlias(query, first, end) || IsManyColumns(query, first, end)) return;
  const std::string_view source = SourceOf(query.tokens().subspan(first, end - first));
  const std::string text = query.Text(first, end);
  const bool is_named_call = query[end - 1].Is(")") && text.ends_with('"');  // By BridgeSparkFunction.
  if (text.contains("bergy_") && !source.contains("bergy_") && !is_named_call)
    query.Append(end - 1, " AS " + Quote(source, '"'));
}

}  // namespace

void NameRewrittenColumns(Rewrite& query) {
  const size_t size = query.tokens().size();
  // A query within a select item is passed over, as its names do not come out.
  for (size_t at = 0; at < size; ++at) {
    if (!query[at].Is("SELECT") || query[at - 1].IsAnyOf({".", "AS"})) continue;
    if (query[at + 1].IsAnyOf({"ALL", "DISTINCT"})) ++at;
    if (query[at + 1].Is("ON") && query[at + 2].Is("(")) at = query.CloserOf(at + 2);
    for (bool has_item = at < size; has_item; has_item = query[at].Is(",")) {
      const size_t first = ++at;
      while (at < size && !EndsSelectItem(query, at))
        at = std::min(size, (query[at].IsAnyOf({"(", "[", "{"}) ? query.CloserOf(at) : at) + 1);
      NameSelectItem(query, first, at);
    }
  }
}

}  // namespace bergy
