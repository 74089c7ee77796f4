#include "schema/layout.h"

#include <algorithm>

#include "base/text.h"
#include "base/tokens.h"

namespace bergy {
namespace {

// A transform of a column.
struct Term {
  Transform transform;
  FieldPath column;
};

Result<Transform> TransformNamed(const std::string& written) {
  std::string name = Lower(written);
  if (name.ends_with('s')) name.pop_back();
  if (name == "date") name = "day";
  if (name == "date_hour") name = "hour";
  Transform transform = ParseTransform(name == "bucket" || name == "truncate" ? name + "[1]" : name);
  if (transform.kind != Transform::Kind::kUnknown) return transform;
  const std::vector<std::string> known = {"identity", "bucket", "truncate", "year",
                                          "month",    "day",    "hour",     "void"};
  return Invalid("no transform {}{}", written, Suggestion(written, known));
}

Result<Term> ParseTerm(TokenCursor& cursor, const Schema& schema) {
  Term term;
  std::vector<std::string> path = TRY(cursor.Dotted("a column or a transform such as day(ts)"));
  if (cursor.Accept("(")) {
    term.transform = TRY(TransformNamed(path.back()));
    const bool has_width = term.transform.width > 0;
    const bool width_first = has_width && !cursor.Peek().is_name();
    int64_t width = width_first ? TRY(cursor.Integer("a width")) : 0;
    if (width_first) TRY(cursor.Expect(","));
    path = TRY(cursor.Dotted("a column"));
    if (has_width && !width_first && cursor.Accept(",")) width = TRY(cursor.Integer("a width"));
    TRY(cursor.Expect(")"));
    if (has_width && (width < 1 || width > INT32_MAX)) {
      return Invalid("{0} needs a positive width, as in {0}(16, {1})", KindName(term.transform),
                     DottedName(path));
    }
    term.transform.width = static_cast<int>(width);
  }
  term.column = TRY(ResolveColumn(schema.fields, path));
  if (!AppliesTo(term.transform, term.column.field->type)) {
    return Invalid("the {} transform does not apply to column {}, which is a {}", KindName(term.transform),
                   term.column.name, ToString(term.column.field->type));
  }
  return term;
}

Status CheckAgainstEarlier(const PartitionField& field, std::span<const PartitionField> earlier,
                           const Schema& schema) {
  for (const PartitionField& other : earlier) {
    const bool alike = other.transform == field.transform ||
                       (other.transform.is_temporal() && field.transform.is_temporal());
    if (other.source_id == field.source_id && alike && field.transform.kind != Transform::Kind::kVoid) {
      return Invalid("partitioning by both {} and {} is redundant", other.name, field.name);
    }
    if (other.name == field.name)
      return Invalid("two partition fields are named {}; rename one with AS", field.name);
  }
  return CheckPartitionName(field, schema);
}

std::string FormatTerm(const Transform& transform, int source_id, const Schema& schema) {
  std::string column = FindField(schema.fields, source_id) ? QuotedPathOf(schema, source_id)
                                                           : std::format("<dropped column {}>", source_id);
  if (transform.kind == Transform::Kind::kIdentity) return column;
  if (transform.width == 0) return std::format("{}({})", KindName(transform), column);
  return std::format("{}({}, {})", KindName(transform), transform.width, column);
}

// As in an HTML form.
std::string EscapePathSegment(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (IsLetter(c) || IsDigit(c) || std::string_view(".-*_").contains(c)) {
      escaped += c;
    } else {
      escaped += c == ' ' ? "+" : "%" + Upper(ToHex({&c, 1}));
    }
  }
  return escaped;
}

}  // namespace

bool PartitionSpec::is_unpartitioned() const {
  return std::ranges::all_of(
      fields, [](const PartitionField& field) { return field.transform.kind == Transform::Kind::kVoid; });
}

std::string DefaultPartitionName(const Transform& transform, const std::string& column, bool with_width) {
  const std::string width = with_width && transform.width > 0 ? std::format("_{}", transform.width) : "";
  switch (transform.kind) {
    case Transform::Kind::kIdentity: return column;
    case Transform::Kind::kTruncate: return column + "_trunc" + width;
    case Transform::Kind::kVoid: return column + "_null";
    default: return std::format("{}_{}{}", column, KindName(transform), width);
  }
}

Status CheckPartitionName(const PartitionField& field, const Schema& schema) {
  const auto namesake = std::ranges::find(schema.fields, field.name, &Field::name);
  const bool is_identity = field.transform.kind == Transform::Kind::kIdentity;
  if (namesake == schema.fields.end() || (is_identity && namesake->id == field.source_id)) return {};
  return Invalid("partition field {} has the name of a column; rename it with AS", field.name);
}

Result<PartitionField> ParsePartitionField(std::string_view text, const Schema& schema) {
  const std::vector<Token> tokens = Tokenize(text);
  TokenCursor cursor(tokens);
  const Term term = TRY(ParseTerm(cursor, schema));
  const std::string name = cursor.Accept("AS") ? TRY(cursor.Name("a name")) : "";
  TRY(cursor.ExpectEnd());
  return PartitionField{.source_id = term.column.field->id, .name = name, .transform = term.transform};
}

Result<std::vector<PartitionField>> ParsePartitioning(std::string_view text, const Schema& schema) {
  const std::vector<Token> tokens = Tokenize(text);
  std::vector<PartitionField> fields;
  for (const std::span<const Token> part : SplitAtCommas(tokens)) {
    PartitionField field = TRY(ParsePartitionField(SourceOf(part), schema));
    field.field_id = kFirstPartitionFieldId + static_cast<int>(fields.size());
    if (field.name.empty())
      field.name = DefaultPartitionName(field.transform, FindField(schema.fields, field.source_id)->name);
    TRY(CheckAgainstEarlier(field, fields, schema));
    fields.push_back(field);
  }
  return fields;
}

Result<std::vector<SortField>> ParseSortFields(std::string_view text, const Schema& schema) {
  const std::vector<Token> tokens = Tokenize(text);
  std::vector<SortField> fields;
  for (const std::span<const Token> part : SplitAtCommas(tokens)) {
    TokenCursor cursor(part);
    const Term term = TRY(ParseTerm(cursor, schema));
    const bool descending = !cursor.Accept("ASC") && cursor.Accept("DESC");
    // As in Spark, nulls are the least values unless told otherwise.
    const bool nulls_first = cursor.Accept("NULLS FIRST") || (!cursor.Accept("NULLS LAST") && !descending);
    TRY(cursor.ExpectEnd());
    fields.push_back({term.column.field->id, term.transform, descending, nulls_first});
  }
  return fields;
}

std::string FormatPartitioning(std::span<const PartitionField> fields, const Schema& schema) {
  std::vector<std::string> terms;
  for (const PartitionField& field : fields) {
    const std::optional<FieldPath> column = FindField(schema.fields, field.source_id);
    const bool usual_name =
        column && (field.name == DefaultPartitionName(field.transform, column->name) ||
                   field.name == DefaultPartitionName(field.transform, column->name, true));
    terms.push_back(FormatTerm(field.transform, field.source_id, schema) +
                    (usual_name ? "" : " AS " + QuoteNameIfNeeded(field.name)));
  }
  return Join(terms, ", ");
}

std::string FormatSortFields(std::span<const SortField> fields, const Schema& schema) {
  std::vector<std::string> terms;
  for (const SortField& field : fields) {
    std::string& term = terms.emplace_back(FormatTerm(field.transform, field.source_id, schema));
    if (field.descending) term += " DESC";
    if (field.nulls_first == field.descending) term += field.nulls_first ? " NULLS FIRST" : " NULLS LAST";
  }
  return Join(terms, ", ");
}

std::string FormatPartition(const PartitionSpec& spec, std::span<const Field> fields,
                            const PartitionValues& values) {
  std::vector<std::string> parts;
  for (size_t i = 0; i < spec.fields.size(); ++i) {
    parts.push_back(spec.fields[i].name + "=" +
                    FormatTransformed(spec.fields[i].transform, values[i], fields[i].type));
  }
  return Join(parts, "/");
}

std::string PartitionFolder(const PartitionSpec& spec, std::span<const Field> fields,
                            const PartitionValues& values) {
  // File systems stop at 255 bytes. Nothing reads a value back from a path, so cutting loses nothing.
  static constexpr size_t kLongestPart = 100;
  const auto escaped = [](std::string_view text) {
    std::string part = EscapePathSegment(text);
    if (part.size() > kLongestPart) part.resize(std::min(part.find('%', kLongestPart - 2), kLongestPart));
    return part;
  };
  std::vector<std::string> parts;
  for (size_t i = 0; i < spec.fields.size(); ++i) {
    const std::string value = FormatTransformed(spec.fields[i].transform, values[i], fields[i].type);
    parts.push_back(escaped(spec.fields[i].name) + "=" + escaped(value));
  }
  return Join(parts, "/");
}

}  // namespace bergy
