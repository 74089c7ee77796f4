#include "schema/name_mapping.h"
#include <algorithm>
#include "base/json_members.h"

namespace bergy {
namespace {

Result<NameMapping> MappingFromJson(const Json& array) {
  if (array.kind != Json::Kind::kArray) return Invalid("a name mapping must be a JSON array");
  NameMapping mapping;
  for (const Json& json : array.items) {
    JsonMembers members(json, "a mapped field");
    MappedField& field = mapping.emplace_back(members.OptionalInt("field-id"));
    for (const Json& name : members.OptionalArray("names")) field.names.push_back(name.text);
    TRY(members.status());
    if (!json["fields"].is_null()) field.fields = TRY(MappingFromJson(json["fields"]));
  }
  return mapping;
}

Json MappingToJson(const NameMapping& mapping) {
  Json array = Json::Array();
  for (const MappedField& field : mapping) {
    Json json = Json::Object();
    if (field.id) json.Set("field-id", *field.id);
    json.Set("names", ToJson(field.names));
    if (!field.fields.empty()) json.Set("fields", MappingToJson(field.fields));
    array.Push(std::move(json));
  }
  return array;
}

bool ContradictsBelow(const NameMapping& mapping, std::span<const Field> siblings,
                      std::span<const Field> all) {
  return std::ranges::any_of(mapping, [&](const MappedField& mapped) {
    const auto field = std::ranges::find(siblings, mapped.id, &Field::id);
    return field != siblings.end() ? ContradictsBelow(mapped.fields, field->type.fields, all)
                                   : mapped.id && FindField(all, *mapped.id);
  });
}

}  // namespace

Result<NameMapping> ParseNameMapping(std::string_view json) {
  return At(std::format("property {}", kNameMappingKey), ParseJson(json).and_then(MappingFromJson));
}

std::string ToString(const NameMapping& mapping) { return ToString(MappingToJson(mapping)); }

const MappedField* FindMapped(const NameMapping& mapping, std::string_view name) {
  const auto found = std::ranges::find_if(
      mapping, [&](const MappedField& field) { return std::ranges::contains(field.names, name); });
  return found == mapping.end() ? nullptr : &*found;
}

void ExtendMapping(NameMapping& mapping, std::span<const Field> fields) {
  for (const Field& field : fields) {
    auto mapped = std::ranges::find(mapping, field.id, &MappedField::id);
    if (mapped == mapping.end()) mapped = mapping.insert(mapped, {field.id});
    if (FindMapped(mapping, field.name) == nullptr) mapped->names.push_back(field.name);
    ExtendMapping(mapped->fields, field.type.fields);
  }
}

bool Contradicts(const NameMapping& mapping, std::span<const Field> fields) {
  return ContradictsBelow(mapping, fields, fields);
}

}  // namespace bergy
