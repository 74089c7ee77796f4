#include "schema/evolve.h"
#include <algorithm>
#include "base/limits.h"
#include "base/text.h"
#include "base/tokens.h"
#include "schema/convert.h"
#include "schema/schema_json.h"

namespace bergy {
namespace {

Status CheckNewDefaults(const Field& field) {
  for (const auto which : {&Field::initial_default, &Field::write_default}) {
    if (TRY(DefaultOf(field, which)).is_nested)
      return Unsupported(
          "column {} cannot have a default: Java cannot load a table in which a struct, list or map has one",
          field.name);
  }
  return {};
}

class SchemaEditor {
 public:
  SchemaEditor(Schema& schema, int last_id, int format_version)
      : schema_(schema), last_id_(last_id), format_version_(format_version) {}

  Status operator()(const change::AddColumn& c) {
    std::vector<Field>* siblings = &schema_.fields;
    if (!c.parent.empty()) {
      const Found parent = TRY(Find(c.parent));
      // As in Spark, a list or map stands for the struct that it holds.
      Type& type =
          IsRepeated(parent.field().type.id) ? parent.field().type.fields.back().type : parent.field().type;
      if (type.id != TypeId::kStruct)
        return Invalid("cannot add a member to {}, which is a {} and not a struct", parent.name,
                       ToString(type));
      TRY(RefuseInKey(parent));
      siblings = &type.fields;
    }
    if (FindByName(*siblings, c.field.name)) return Invalid("column {} already exists", c.field.name);
    if (c.field.required && c.field.initial_default.empty())
      return Invalid(
          "cannot add column {} as required (NOT NULL) without a default: existing rows have no value for it",
          c.field.name);
    for (const FieldPath& path : AllFields({&c.field, 1})) TRY(CheckNewDefaults(*path.field));
    Field added = Numbered(c.field);
    if (added.write_default.empty()) added.write_default = added.initial_default;
    return Insert(*siblings, std::move(added), c.place);
  }

  Status operator()(const change::DropColumn& c) {
    const Found found = TRY(FindMember(c.column, "drop"));
    for (const int id : schema_.identifier_field_ids) {
      if (FindField({&found.field(), 1}, id))
        return Invalid("cannot drop column {}: it holds an identifier field; DROP IDENTIFIER FIELDS first",
                       found.name);
    }
    if (found.siblings->size() == 1)
      return Invalid("cannot drop column {}: it is the only one there", found.name);
    found.siblings->erase(found.siblings->begin() + found.position);
    return {};
  }

  Status operator()(const change::RenameColumn& c) {
    const Found found = TRY(FindMember(c.column, "rename"));
    const std::optional<size_t> namesake = FindByName(*found.siblings, c.name);
    if (namesake && namesake != found.position)
      return Invalid("cannot rename column {}: {} already exists", found.name, c.name);
    found.field().name = c.name;
    return {};
  }

  Status operator()(const change::MoveColumn& c) {
    const Found found = TRY(FindMember(c.column, "move"));
    if (FindByName(*found.siblings, c.place.after) == found.position)
      return Invalid("cannot move column {} after itself", found.name);
    Field moved = std::move(found.field());
    found.siblings->erase(found.siblings->begin() + found.position);
    return Insert(*found.siblings, std::move(moved), c.place);
  }

  Status operator()(const change::SetType& c) {
    const Found found = TRY(Find(c.column));
    const Type& type = found.field().type;
    if (type == c.type) return {};
    TRY(RefuseInKey(found));
    if (CanPromote(type, c.type, format_version_)) return Promote(found.field(), c.type);
    if (IsNested(type.id))
      return Invalid("cannot change the type of column {} as a whole; change its members one by one",
                     found.name);
    return Invalid("cannot change column {} from {} to {}: {}", found.name, ToString(type), ToString(c.type),
                   CanPromote(type, c.type, 3)
                       ? "that needs 'format-version'='3'"
                       : "existing files could not be read as that. An int may become a long, a float a "
                         "double, and a decimal gain digits before its point");
  }

  Status operator()(const change::SetRequired& c) {
    const Found found = TRY(Find(c.column));
    TRY(RefuseInKey(found));
    found.field().required = c.required;
    return {};
  }

  Status operator()(const change::SetComment& c) {
    TRY(FindMember(c.column, "comment on")).field().doc = c.comment;
    return {};
  }

  Status operator()(const change::SetDefault& c) {
    Field& field = TRY(FindMember(c.column, "set the default of")).field();
    field.write_default = c.json;
    return CheckNewDefaults(field);
  }

  Status operator()(const change::SetIdentifierFields& c) {
    std::vector<int>& ids = schema_.identifier_field_ids;
    ids.clear();
    for (const std::string& column : c.columns) {
      if (const int id = TRY(Find(column)).field().id; !std::ranges::contains(ids, id)) ids.push_back(id);
    }
    return {};
  }

  Status operator()(const change::UnionByName& c) { return Unite(schema_.fields, c.schema.fields); }

 private:
  struct Found {
    std::vector<Field>* siblings;
    int position;
    std::string name;
    bool is_member;  // Not a list's element, or a map's key or value.
    bool in_key;

    Field& field() const { return (*siblings)[position]; }
  };

  Result<Found> Find(std::string_view column) {
    const FieldPath path = TRY(ResolveForChange(schema_, column));
    Found found{&schema_.fields, path.positions[0], path.name, true, false};
    for (const int position : std::span(path.positions).subspan(1)) {
      Type& parent = found.field().type;
      found = {&parent.fields, position, path.name, parent.id == TypeId::kStruct,
               found.in_key || (parent.id == TypeId::kMap && position == 0)};
    }
    return found;
  }

  Result<Found> FindMember(std::string_view column, std::string_view verb) {
    const Found found = TRY(Find(column));
    if (!found.is_member)
      return Invalid("cannot {} {}: it is a fixed part of a list or map", verb, found.name);
    TRY(RefuseInKey(found));
    return found;
  }

  static Status RefuseInKey(const Found& found) {
    return found.in_key ? Invalid("cannot change {}: a map's keys could then repeat", found.name) : Status();
  }

  static Status Insert(std::vector<Field>& siblings, Field field, const ColumnPlace& place) {
    size_t position = place.first ? 0 : siblings.size();
    if (!place.after.empty()) position = TRY(ResolveColumn(siblings, {&place.after, 1})).positions[0] + 1;
    siblings.insert(siblings.begin() + position, std::move(field));
    return {};
  }

  Field Numbered(Field field) {
    field.id = last_id_ = NextFieldId(last_id_);
    AssignFieldIds(field.type.fields, last_id_);
    return field;
  }

  Status Promote(Field& field, const Type& type) {
    for (const auto which : {&Field::initial_default, &Field::write_default}) {
      if ((field.*which).empty()) continue;
      field.*which = ToString(
          ValueToJson(TRY(ConvertValue(TRY(DefaultOf(field, which)).value, field.type, type, {})), type));
    }
    field.type = type;
    AssignFieldIds(field.type.fields, last_id_);
    return {};
  }

  Status Unite(std::vector<Field>& fields, std::span<const Field> others) {
    for (const Field& other : others) {
      const std::optional<size_t> position = FindByName(fields, other.name);
      if (!position) {
        fields.push_back(Numbered({.name = other.name, .type = other.type, .doc = other.doc}));
        continue;
      }
      Field& field = fields[*position];
      const size_t keys = field.type.id == TypeId::kMap ? 1 : 0;
      if (field.type.id == other.type.id && IsNested(other.type.id)) {
        TRY(Unite(field.type.fields, std::span(other.type.fields).subspan(keys)));
      } else if (CanPromote(field.type, other.type, format_version_)) {
        TRY(Promote(field, other.type));
      }
    }
    return {};
  }

  Schema& schema_;
  int last_id_;
  int format_version_;
};

}  // namespace

Result<Schema> Evolve(Schema schema, std::span<const SchemaChange> changes, int last_id, int format_version) {
  SchemaEditor editor(schema, last_id, format_version);
  for (const SchemaChange& each : changes) TRY(std::visit(editor, each));
  TRY(ValidateSchema(schema, format_version));
  return schema;
}

Result<FieldPath> ResolveForChange(const Schema& schema, std::string_view column) {
  std::span<const Field> level = schema.fields;
  const Field* field = nullptr;
  for (const std::string& name : TRY(ParseDottedName(column))) {
    // "stops.city" is short for "stops.element.city".
    if (field != nullptr && IsRepeated(field->type.id) && !FindByName(level, name))
      level = level.back().type.fields;
    const std::optional<size_t> position = FindByName(level, name);
    if (!position) return Invalid("no column {}{}", column, Suggestion(name, FieldNames(level)));
    field = &level[*position];
    level = field->type.fields;
  }
  return *FindField(schema.fields, field->id);
}

void ReuseFieldIds(std::vector<Field>& fields, std::span<const Field> old, int& last_id) {
  std::vector<std::span<const Field>> old_members;
  for (Field& field : fields) {
    const auto before = std::ranges::find(old, field.name, &Field::name);
    const bool is_same =
        before != old.end() &&
        (before->type == field.type || CanPromote(before->type, field.type, /*format_version=*/2) ||
         (IsNested(field.type.id) && before->type.id == field.type.id));
    if (!is_same) last_id = NextFieldId(last_id);
    field.id = is_same ? before->id : last_id;
    old_members.push_back(is_same ? before->type.fields : std::span<const Field>());
  }
  for (size_t i = 0; i < fields.size(); ++i) ReuseFieldIds(fields[i].type.fields, old_members[i], last_id);
}

}  // namespace bergy
