#include "sql/sql_types.h"

#include <algorithm>
#include <array>

#include "base/limits.h"
#include "base/text.h"

namespace bergy {
namespace {

struct TypeNames {
  TypeId id;
  std::string_view duckdb;
  std::string_view spellings;  // Spark's first.
};

constexpr auto kSqlTypeNames = std::to_array<TypeNames>({
    {TypeId::kBoolean, "BOOLEAN", "boolean bool"},
    {TypeId::kInt, "INTEGER", "int integer smallint tinyint short byte int4"},
    {TypeId::kLong, "BIGINT", "bigint long int8"},
    {TypeId::kFloat, "FLOAT", "float real float4"},
    {TypeId::kDouble, "DOUBLE", "double float8"},
    {TypeId::kDecimal, "DECIMAL", "decimal numeric dec"},
    {TypeId::kDate, "DATE", "date"},
    {TypeId::kTime, "TIME", "time"},
    {TypeId::kTimestamp, "TIMESTAMP", "timestamp_ntz datetime"},
    {TypeId::kTimestampTz, "TIMESTAMPTZ", "timestamp timestamptz timestamp_ltz"},
    {TypeId::kTimestampNs, "TIMESTAMP_NS", "timestamp_ns"},
    {TypeId::kTimestampTzNs, "TIMESTAMP_NS", "timestamptz_ns"},
    {TypeId::kString, "VARCHAR", "string varchar char text"},
    {TypeId::kUuid, "UUID", "uuid"},
    {TypeId::kFixed, "BLOB", "fixed"},
    {TypeId::kBinary, "BLOB", "binary blob varbinary bytea"},
    {TypeId::kUnknown, "INTEGER", "void unknown"},
    {TypeId::kVariant, "JSON", "variant"},
    {TypeId::kGeometry, "GEOMETRY", "geometry"},
    {TypeId::kGeography, "GEOMETRY", "geography"},
    {TypeId::kStruct, "STRUCT", "struct row"},
    {TypeId::kList, "", "array list"},
    {TypeId::kMap, "MAP", "map"},
});

Result<TypeId> TypeIdNamed(const std::string& name) {
  std::vector<std::string> all;
  for (const TypeNames& names : kSqlTypeNames) {
    const std::vector<std::string> spellings = Split(names.spellings, ' ');
    if (std::ranges::contains(spellings, Lower(name))) return names.id;
    all.append_range(spellings);
  }
  return Invalid("no type {}{}", name, Suggestion(name, all));
}

Result<Type> ParseTypeAt(TokenCursor& cursor, int depth);

Result<Type> ParseNested(TokenCursor& cursor, TypeId id, int depth) {
  const bool angled = !cursor.Accept("(");
  if (angled) TRY(cursor.Expect("<"));
  std::vector<Field> fields;
  for (bool more = true; more; more = cursor.Accept(",")) {
    Field& field = fields.emplace_back();
    if (id == TypeId::kStruct) field.name = TRY(cursor.Name("a member's name"));
    if (id == TypeId::kStruct) cursor.Accept(":");
    field.type = TRY(ParseTypeAt(cursor, depth + 1));
    TRY(ParseFieldOptions(cursor, field));
  }
  TRY(cursor.Expect(angled ? ">" : ")"));
  if (id == TypeId::kStruct) return StructType(std::move(fields));
  if (id == TypeId::kList && fields.size() == 1) return ListType(fields[0].type, fields[0].required);
  if (id == TypeId::kMap && fields.size() == 2)
    return MapType(fields[0].type, fields[1].type, fields[1].required);
  return Invalid("an ARRAY has one type, and a MAP two");
}

// GEOMETRY(3857), GEOMETRY('srid:3857'), GEOGRAPHY('OGC:CRS84', 'karney').
Result<Type> ParseGeospatial(std::span<const Token> tokens, TypeId id) {
  std::vector<std::string> parameters;
  for (const std::span<const Token> part : SplitAtCommas(tokens))
    parameters.push_back(part.size() == 1 ? part[0].value() : std::string(SourceOf(part)));
  const auto is_odd = [](const std::string& text) {
    return text.empty() || text.find_first_of("(),") != std::string::npos;
  };
  if (parameters.empty() || parameters.size() > (id == TypeId::kGeography ? 2 : 1) ||
      std::ranges::any_of(parameters, is_odd))
    return Invalid("a geometry takes a coordinate system, and a geography that and an edge algorithm");
  if (ParseNumber<int>(parameters[0]))
    parameters[0] = parameters[0] == "4326" ? "OGC:CRS84" : "srid:" + parameters[0];
  const std::vector<std::string> algorithms = {"spherical", "vincenty", "thomas", "andoyer", "karney"};
  if (parameters.size() == 2 && !std::ranges::contains(algorithms, parameters[1]))
    return Invalid("the edge algorithm must be one of {}, not {}", Join(algorithms, ", "),
                   Excerpt(parameters[1]));
  return Type{.id = id, .parameters = Join(parameters, ", ")};
}

Result<Type> ParseFlat(TokenCursor& cursor, const std::string& name, TypeId id) {
  if (IsGeospatial(id) && cursor.Sees("(")) return ParseGeospatial(TRY(cursor.Parenthesized()), id);
  std::vector<int> numbers;
  if (cursor.Accept("(") || (id == TypeId::kFixed && cursor.Accept("["))) {
    for (bool more = true; more; more = cursor.Accept(",")) {
      numbers.push_back(
          static_cast<int>(std::clamp<int64_t>(TRY(cursor.Integer("a number")), -1, INT32_MAX)));
    }
    if (!cursor.Accept("]")) TRY(cursor.Expect(")"));
  }
  if (id == TypeId::kDecimal && numbers.size() <= 2)
    return DecimalType(numbers.empty() ? 10 : numbers[0], numbers.size() < 2 ? 0 : numbers[1]);
  if (id == TypeId::kFixed && numbers.size() == 1) return FixedType(numbers[0]);
  // Iceberg has no length for strings; Spark drops it too.
  const bool harmless =
      numbers.size() == 1 && (id == TypeId::kString ||
                              (numbers[0] == 6 && !IsNanos(id) && (IsTimestamp(id) || id == TypeId::kTime)));
  if (!numbers.empty() && !harmless) return Invalid("type {} cannot have these parameters", name);
  if (id == TypeId::kDouble) cursor.Accept("PRECISION");
  if (id == TypeId::kTimestampTz && !cursor.Accept("WITH TIME ZONE") &&
      !cursor.Accept("WITH LOCAL TIME ZONE") && cursor.Accept("WITHOUT TIME ZONE")) {
    return Type{TypeId::kTimestamp};
  }
  return Type{id};
}

Result<Type> ParseTypeAt(TokenCursor& cursor, int depth) {
  const std::string name = TRY(cursor.Name("a type"));
  const TypeId id = TRY(TypeIdNamed(name));
  const auto too_deep = [] { return Invalid("types nest deeper than {} levels", kMaxTypeDepth); };
  if (depth > kMaxTypeDepth) return too_deep();
  Type type = TRY(IsNested(id) ? ParseNested(cursor, id, depth) : ParseFlat(cursor, name, id));
  for (; cursor.Accept("[ ]"); type = ListType(type)) {
    if (++depth > kMaxTypeDepth) return too_deep();
  }
  return type;
}

}  // namespace

Result<Type> ParseSqlType(TokenCursor& cursor) { return ParseTypeAt(cursor, 0); }

Status ParseFieldOptions(TokenCursor& cursor, Field& field) {
  while (true) {
    if (cursor.Accept("NOT NULL")) {
      field.required = true;
    } else if (cursor.Accept("COMMENT")) {
      field.doc = TRY(cursor.String("a comment in single quotes"));
    } else if (!cursor.Accept("NULL")) {
      return {};
    }
  }
}

std::string SparkTypeName(const Type& type) {
  const std::string_view spellings = kSqlTypeNames[static_cast<size_t>(type.id)].spellings;
  const std::string name(spellings.substr(0, spellings.find(' ')));
  if (type.id == TypeId::kDecimal) return std::format("decimal({},{})", type.precision, type.scale);
  if (type.id == TypeId::kFixed) return std::format("fixed({})", type.length);
  if (!IsNested(type.id))
    return type.parameters.empty() ? name : std::format("{}({})", name, type.parameters);
  std::vector<std::string> members;
  for (const Field& field : type.fields) {
    const bool is_key = type.id == TypeId::kMap && members.empty();
    members.push_back((type.id == TypeId::kStruct ? QuoteNameIfNeeded(field.name) + ":" : "") +
                      SparkTypeName(field.type) + (field.required && !is_key ? " NOT NULL" : ""));
  }
  return std::format("{}<{}>", name, Join(members, ","));
}

std::string DuckTypeName(const Type& type) {
  if (type.id == TypeId::kDecimal) return std::format("DECIMAL({},{})", type.precision, type.scale);
  if (type.id == TypeId::kList) return DuckTypeName(type.fields[0].type) + "[]";
  const std::string name(kSqlTypeNames[static_cast<size_t>(type.id)].duckdb);
  std::vector<std::string> members;
  for (const Field& field : type.fields) {
    members.push_back((type.id == TypeId::kStruct ? Quote(field.name, '"') + " " : "") +
                      DuckTypeName(field.type));
  }
  return members.empty() ? name : std::format("{}({})", name, Join(members, ", "));
}

}  // namespace bergy
