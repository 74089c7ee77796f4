// Schemas, and the changes to them.
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include "python/bindings.h"
#include "python/streams.h"

namespace bergy::python {
namespace {

// As PyIceberg reads Arrow's fields: one that is not nullable is required. pandas and Polars have nanoseconds
// by habit, which older formats lack; a value that would lose digits is refused when it is written.
void AdoptArrowDetails(std::vector<Field>& fields, const arrow::FieldVector& sources, int format_version) {
  for (size_t i = 0; i < std::min(fields.size(), sources.size()); ++i) {
    const arrow::Field& source = *sources[i];
    Type& type = fields[i].type;
    fields[i].required |= !source.nullable();
    if (source.metadata()) fields[i].doc = source.metadata()->Get("doc").ValueOr("");
    if (format_version < 3 && type.id == TypeId::kTimestampNs) type.id = TypeId::kTimestamp;
    if (format_version < 3 && type.id == TypeId::kTimestampTzNs) type.id = TypeId::kTimestampTz;
    if (format_version < 3 && type.id == TypeId::kUnknown)
      Raise({ErrorKind::kInvalid, "column " + source.name() + " has only nulls, so its type must be given"});
    const arrow::DataType& outer = *source.type();
    AdoptArrowDetails(type.fields,
                      (outer.id() == arrow::Type::MAP ? *outer.field(0)->type() : outer).fields(),
                      format_version);
  }
}

Schema SchemaOfCapsule(const nb::capsule& capsule, int format_version) {
  const std::shared_ptr<arrow::Schema> source = ImportSchema(capsule);
  Schema schema = OrRaise(SchemaFromArrow(*source));
  AdoptArrowDetails(schema.fields, source->fields(), format_version);
  return schema;
}

// A type comes as a schema of one column.
Schema Joined(const std::vector<std::pair<std::string, Schema>>& columns) {
  Schema schema;
  for (const auto& [name, type] : columns) schema.fields.emplace_back(type.fields.at(0)).name = name;
  return schema;
}

nb::dict FieldDict(const Field& field) {
  return Dict("field_id", field.id, "name", Text(field.name), "field_type", Text(ToString(field.type)),
              "required", field.required, "doc", field.doc.empty() ? nb::none() : Text(field.doc), "fields",
              ListOf(field.type.fields, FieldDict));
}

// Python holds a change without looking into it.
struct HeldChange {
  SchemaChange change;
};

void BindChanges(nb::module_& module) {
  using Name = const std::string&;
  nb::class_<HeldChange>(module, "SchemaChange")
      .def_static(
          "add",
          [](Name parent, Name name, const Schema& type, bool required, Name doc, Name default_json) {
            const Field& given = type.fields.at(0);
            return HeldChange{change::AddColumn{
                parent, {0, name, given.type, required || given.required, doc, default_json, default_json}}};
          })
      .def_static("drop", [](Name column) { return HeldChange{change::DropColumn{column}}; })
      .def_static("rename",
                  [](Name column, Name name) { return HeldChange{change::RenameColumn{column, name}}; })
      .def_static("move",
                  [](Name column, Name after) {
                    return HeldChange{change::MoveColumn{column, {after.empty(), after}}};
                  })
      .def_static("set_type",
                  [](Name column, const Schema& type) {
                    return HeldChange{change::SetType{column, type.fields.at(0).type}};
                  })
      .def_static(
          "set_required",
          [](Name column, bool required) { return HeldChange{change::SetRequired{column, required}}; })
      .def_static("set_comment",
                  [](Name column, Name text) { return HeldChange{change::SetComment{column, text}}; })
      .def_static("set_default",
                  [](Name column, Name json) { return HeldChange{change::SetDefault{column, json}}; })
      .def_static("set_identifiers",
                  [](const std::vector<std::string>& columns) {
                    return HeldChange{change::SetIdentifierFields{columns}};
                  })
      .def_static("union", [](const Schema& schema) { return HeldChange{change::UnionByName{schema}}; });
}

}  // namespace

std::vector<SchemaChange> ChangesIn(const nb::list& held) {
  std::vector<SchemaChange> changes;
  for (const nb::handle each : held) changes.push_back(nb::cast<const HeldChange&>(each).change);
  return changes;
}

void BindSchemas(nb::module_& module) {
  nb::class_<Schema>(module, "Schema")
      .def_static("parse", [](std::string_view text) { return OrRaise(ParseSchema(text)); })
      .def_static("from_arrow", SchemaOfCapsule)
      .def_static("joined", Joined)
      .def("no_rows",
           [](const Schema& schema) {
             return Stream(*arrow::RecordBatchReader::Make({}, SchemaToArrow(schema)), NewCancel());
           })
      .def("to_json", SchemaToJson)
      .def("fields", [](const Schema& schema) { return ListOf(schema.fields, FieldDict); })
      .def_ro("id", &Schema::id)
      .def_ro("identifier_field_ids", &Schema::identifier_field_ids);
  BindChanges(module);
}

}  // namespace bergy::python
