// Schemas to and from text, for the public interface.
#include "base/limits.h"
#include "base/text.h"
#include "base/tokens.h"
#include "schema/schema_json.h"

namespace bergy {
namespace {

Result<std::vector<Field>> ParseMembers(TokenCursor& cursor, bool are_named, int depth);

Result<Type> ParseOneType(TokenCursor& cursor, int depth) {
  if (depth > kMaxTypeDepth) return Invalid("types nest deeper than {} levels", kMaxTypeDepth);
  const size_t start = cursor.position();
  const Token& word = cursor.Peek();
  TRY(cursor.Name("a type"));
  if (!word.IsAnyOf({"struct", "list", "map"})) {
    if (cursor.Sees("(")) TRY(cursor.Parenthesized());
    if (cursor.Accept("["))
      TRY(cursor.Integer("a length").and_then([&](int64_t) { return cursor.Expect("]"); }));
    Result<Type> type = ParsePrimitiveType(SourceOf(cursor.Since(start)));
    if (type) return type;
    return Invalid(
        "{}; Iceberg has boolean, int, long, float, double, decimal(P, S), date, time, timestamp, "
        "timestamptz, "
        "string, uuid, binary, list<T>, map<K, V>, struct<name: T> and more",
        type.error().message);
  }
  TRY(cursor.Expect("<"));
  std::vector<Field> members = TRY(ParseMembers(cursor, word.Is("struct"), depth + 1));
  TRY(cursor.Expect(">"));
  if (word.Is("struct")) return StructType(std::move(members));
  if (word.Is("list") && members.size() == 1) return ListType(members[0].type, members[0].required);
  if (word.Is("map") && members.size() == 2)
    return MapType(members[0].type, members[1].type, members[1].required);
  return Invalid("a list has one type, and a map two");
}

Result<std::vector<Field>> ParseMembers(TokenCursor& cursor, bool are_named, int depth) {
  std::vector<Field> members;
  for (bool more = true; more; more = cursor.Accept(",")) {
    Field& member = members.emplace_back();
    if (are_named) member.name = TRY(cursor.Name("a column's name"));
    if (are_named) cursor.Accept(":");
    member.type = TRY(are_named ? At("column " + member.name, ParseOneType(cursor, depth))
                                : ParseOneType(cursor, depth));
    member.required = cursor.Accept("NOT NULL");
  }
  return members;
}

}  // namespace

Result<Schema> ParseSchema(std::string_view text) {
  if (Trim(text).starts_with('{')) return SchemaFromJson(TRY(ParseJson(text)));
  const std::vector<Token> tokens = Tokenize(text);
  TokenCursor cursor(tokens);
  Schema schema{.fields = TRY(ParseMembers(cursor, /*are_named=*/true, 0))};
  TRY(cursor.ExpectEnd());
  return schema;
}

std::string SchemaToJson(const Schema& schema) { return ToString(ToJson(schema)); }

}  // namespace bergy
