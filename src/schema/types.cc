#include "schema/types.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "base/limits.h"
#include "base/text.h"
#include "base/tokens.h"
#include "schema/format_versions.h"

namespace bergy {
namespace {

// In the order of TypeId.
constexpr std::array<std::string_view, 23> kTypeNames = {
    "boolean",   "int",         "long",         "float",          "double", "decimal", "date",  "time",
    "timestamp", "timestamptz", "timestamp_ns", "timestamptz_ns", "string", "uuid",    "fixed", "binary",
    "unknown",   "variant",     "geometry",     "geography",      "struct", "list",    "map"};

void CollectFields(std::span<const Field> fields, const FieldPath& parent, std::vector<FieldPath>& paths) {
  for (const Field& field : fields) {
    FieldPath path = parent;
    path.field = &field;
    path.positions.push_back(static_cast<int>(&field - fields.data()));
    path.name += (parent.field != nullptr ? "." : "") + field.name;
    path.repeated |= parent.field != nullptr && parent.field->type.id != TypeId::kStruct;
    path.below_optional |= parent.field != nullptr && !parent.field->required;
    paths.push_back(path);
    CollectFields(field.type.fields, path, paths);
  }
}

Status ValidateSiblings(std::span<const Field> fields) {
  std::set<std::string> names;
  for (const Field& field : fields) {
    if (field.name.empty() || !IsValidUtf8(field.name) || field.name.contains('\0')) {
      return Invalid("{} cannot be a column's name", Excerpt(field.name));
    }
    // The spec allows names that differ only in case, but SQL could not tell them apart.
    if (!names.insert(Lower(field.name)).second) return Invalid("column {} appears twice", field.name);
  }
  return {};
}

Status ValidateField(const Field& field, int format_version) {
  const Type& type = field.type;
  if (FirstFormatVersion(type.id) > format_version) {
    return Invalid("type {} needs 'format-version'='3'", ToString(type));
  }
  // Only an initial default changes what readers must do.
  if (!HasInitialDefaults(format_version) && !field.initial_default.empty()) {
    return Invalid("a default for existing rows needs 'format-version'='3'");
  }
  if (type.id >= TypeId::kUnknown && !IsNested(type.id) &&
      !(field.initial_default + field.write_default).empty())
    return Invalid("the default of a {} can only be null", ToString(type));
  if (type.id == TypeId::kUnknown && field.required)
    return Invalid("an unknown is always null, so it cannot be required");
  if (type.id == TypeId::kDecimal && (type.precision < 1 || type.precision > kMaxDecimalPrecision ||
                                      type.scale < 0 || type.scale > type.precision)) {
    return Invalid("{} is not a type: a decimal has 1 to 38 digits and no more after the point",
                   ToString(type));
  }
  if (type.id == TypeId::kFixed && (type.length < 1 || type.length > kMaxFixedBytes))
    return Invalid("a fixed type needs a length from 1 to {}", kMaxFixedBytes);
  if (type.id == TypeId::kStruct && type.fields.empty()) return Invalid("a struct needs a member");
  if ((type.id == TypeId::kList && type.fields.size() != 1) ||
      (type.id == TypeId::kMap && (type.fields.size() != 2 || !type.fields[0].required))) {
    return Invalid("a list needs an element, and a map a required key and a value");
  }
  return ValidateSiblings(type.fields);
}

}  // namespace

Type PrimitiveType(TypeId id) { return {.id = id}; }
Type DecimalType(int precision, int scale) {
  return {.id = TypeId::kDecimal, .precision = precision, .scale = scale};
}
Type FixedType(int length) { return {.id = TypeId::kFixed, .length = length}; }
Type StructType(std::vector<Field> fields) { return {.id = TypeId::kStruct, .fields = std::move(fields)}; }

Type ListType(Type element, bool element_required) {
  return {.id = TypeId::kList, .fields = {{0, "element", std::move(element), element_required}}};
}

Type MapType(Type key, Type value, bool value_required) {
  return {.id = TypeId::kMap,
          .fields = {{0, "key", std::move(key), true}, {0, "value", std::move(value), value_required}}};
}

std::string ToString(const Type& type) {
  const std::string_view name = kTypeNames[static_cast<size_t>(type.id)];
  if (type.id == TypeId::kDecimal) return std::format("decimal({}, {})", type.precision, type.scale);
  if (type.id == TypeId::kFixed) return std::format("fixed[{}]", type.length);
  if (!type.parameters.empty()) return std::format("{}({})", name, type.parameters);
  if (!IsNested(type.id)) return std::string(name);
  std::vector<std::string> members;
  for (const Field& field : type.fields) {
    members.push_back((type.id == TypeId::kStruct ? field.name + ": " : "") + ToString(field.type));
  }
  return std::format("{}<{}>", name, Join(members, ", "));
}

int DecimalBytes(int precision) { return static_cast<int>(std::ceil(((precision * std::log2(10)) + 1) / 8)); }

int FirstFormatVersion(TypeId id) {
  return IsNanos(id) || (id >= TypeId::kUnknown && id <= TypeId::kGeography) ? 3 : 1;
}

bool CanPromote(const Type& from, const Type& to, int format_version) {
  switch (from.id) {
    case TypeId::kInt: return to.id == TypeId::kLong;
    case TypeId::kFloat: return to.id == TypeId::kDouble;
    case TypeId::kDecimal: return to.id == from.id && to.scale == from.scale && to.precision > from.precision;
    case TypeId::kDate: return format_version > 2 && IsTimestamp(to.id) && !HasZone(to.id);
    case TypeId::kUnknown: return to.id != from.id;
    default: return false;
  }
}

Result<Type> ParsePrimitiveType(std::string_view name) {
  const size_t open = std::min(name.find_first_of("(["), name.size());
  const bool has_arguments = open + 1 < name.size() && (name.ends_with(')') || name.ends_with(']'));
  const std::string_view inside = has_arguments ? name.substr(open + 1, name.size() - open - 2) : "";
  const auto* const known = std::ranges::find(kTypeNames, Lower(Trim(name.substr(0, open))));
  const auto id = static_cast<TypeId>(known - kTypeNames.begin());
  const std::vector<std::string> arguments = Split(inside, ',');
  const int first = ParseNumber<int>(Trim(arguments.front())).value_or(-1);
  const int last = ParseNumber<int>(Trim(arguments.back())).value_or(-1);
  if (id == TypeId::kDecimal) {
    const bool fits =
        first >= 1 && first <= kMaxDecimalPrecision && last >= 0 && last <= kMaxDecimalPrecision;
    if (arguments.size() == 2 && fits) return DecimalType(first, last);
  } else if (id == TypeId::kFixed) {
    if (first > kMaxFixedBytes) return Unsupported("a fixed type may have {} bytes at most", kMaxFixedBytes);
    if (arguments.size() == 1 && first >= 0) return FixedType(first);
  } else if (id == TypeId::kGeometry || id == TypeId::kGeography) {
    return Type{.id = id, .parameters = std::string(inside)};
  } else if (!IsNested(id) && open == name.size()) {
    return PrimitiveType(id);
  }
  return Unsupported("unknown type {}", Excerpt(name));
}

std::vector<FieldPath> AllFields(std::span<const Field> fields) {
  std::vector<FieldPath> paths;
  CollectFields(fields, {}, paths);
  return paths;
}

bool HasType(const Type& type, TypeId id) {
  return type.id == id ||
         std::ranges::any_of(type.fields, [&](const Field& field) { return HasType(field.type, id); });
}

std::optional<FieldPath> FindField(std::span<const Field> fields, int id) {
  for (const Field& field : fields) {
    std::optional<FieldPath> path = FieldPath{.field = &field};
    if (field.id != id) path = FindField(field.type.fields, id);
    if (!path) continue;
    path->positions.insert(path->positions.begin(), static_cast<int>(&field - fields.data()));
    path->name = field.id == id ? field.name : field.name + "." + path->name;
    path->repeated |= field.id != id && field.type.id != TypeId::kStruct;
    path->below_optional |= field.id != id && !field.required;
    return path;
  }
  return std::nullopt;
}

Field OnlyPathTo(std::span<const Field> fields, const FieldPath& path) {
  Field top = fields[path.positions[0]];
  Field* level = &top;
  for (const int position : std::span(path.positions).subspan(1)) {
    level->type.fields = std::vector{level->type.fields[position]};
    level = level->type.fields.data();
  }
  return top;
}

std::optional<size_t> FindByName(std::span<const Field> fields, std::string_view name) {
  auto found = std::ranges::find(fields, name, &Field::name);
  if (found == fields.end()) {
    const std::string folded = FoldCase(name);
    found = std::ranges::find_if(fields, [&](const Field& field) { return FoldCase(field.name) == folded; });
  }
  return found == fields.end() ? std::nullopt : std::optional<size_t>(found - fields.begin());
}

Result<FieldPath> ResolveColumn(std::span<const Field> fields, std::span<const std::string> path) {
  FieldPath resolved;
  for (const std::string& name : path) {
    const std::optional<size_t> position = FindByName(fields, name);
    if (!position) return Invalid("no column {}{}", Join(path, "."), Suggestion(name, FieldNames(fields)));
    const Field& field = fields[*position];
    resolved.name += (resolved.field != nullptr ? "." : "") + field.name;
    resolved.field = &field;
    resolved.positions.push_back(static_cast<int>(*position));
    fields = field.type.id == TypeId::kStruct ? field.type.fields : std::span<const Field>();
  }
  return resolved;
}

std::string QuotedPathOf(const Schema& schema, int field_id) {
  std::vector<std::string> names;
  std::span<const Field> level = schema.fields;
  for (const int position : FindField(schema.fields, field_id)->positions) {
    names.push_back(level[position].name);
    level = level[position].type.fields;
  }
  return DottedName(names);
}

std::vector<std::string> FieldNames(std::span<const Field> fields) {
  std::vector<std::string> names;
  for (const Field& field : fields) names.push_back(field.name);
  return names;
}

void AssignFieldIds(std::vector<Field>& fields, int& last_id) {
  for (Field& field : fields) field.id = last_id = NextFieldId(last_id);
  for (Field& field : fields) AssignFieldIds(field.type.fields, last_id);
}

int HighestFieldId(std::span<const Field> fields) {
  int highest = 0;
  for (const Field& field : fields)
    highest = std::max({highest, field.id, HighestFieldId(field.type.fields)});
  return highest;
}

Status ValidateSchema(const Schema& schema, int format_version) {
  if (schema.fields.empty()) return Invalid("a table needs a column");
  TRY(ValidateSiblings(schema.fields));
  std::set<int> ids;
  for (const FieldPath& path : AllFields(schema.fields)) {
    if (path.positions.size() > kMaxTypeDepth)
      return Invalid("types nest deeper than {} levels", kMaxTypeDepth);
    if (path.field->id > kMaxFieldId)
      return Invalid("column {} would have a field id above {}, the last there is", path.name, kMaxFieldId);
    if (!ids.insert(path.field->id).second) return Invalid("field id {} is used twice", path.field->id);
    TRY(At("column " + path.name, ValidateField(*path.field, format_version)));
  }
  for (const int id : schema.identifier_field_ids) {
    const std::optional<FieldPath> path = FindField(schema.fields, id);
    if (!path) return Invalid("identifier field {} is not in the schema", id);
    const Field& field = *path->field;
    if (path->repeated || path->below_optional || !field.required || field.type.id >= TypeId::kUnknown ||
        IsFloating(field.type.id)) {
      return Invalid(
          "identifier column {} must be required (NOT NULL), primitive, not floating, and in no list, map or "
          "optional struct",
          path->name);
    }
  }
  return {};
}

}  // namespace bergy
