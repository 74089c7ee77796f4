#include "datafile/orc_types.h"

#include <orc/Type.hh>
#include "base/text.h"
#include "schema/variant.h"

namespace bergy {
namespace {

using OrcTypePtr = std::unique_ptr<orc::Type>;

constexpr const char* kOrcIdKey = "iceberg.id";
constexpr const char* kOrcLengthKey = "iceberg.length";
constexpr const char* kOrcBinaryKey = "iceberg.binary-type";
constexpr const char* kOrcUnitKey = "iceberg.timestamp-unit";

struct OrcForm {
  TypeId type;
  orc::TypeKind kind;
  const char* key = nullptr;  // The attribute that tells it from the others of its kind.
  const char* value = nullptr;
};

// The first of a type is how it is written, and the first of a kind is what it is without an attribute.
constexpr auto kOrcForms = std::to_array<OrcForm>({
    {TypeId::kBoolean, orc::BOOLEAN},
    {TypeId::kInt, orc::INT},
    {TypeId::kInt, orc::SHORT},
    {TypeId::kInt, orc::BYTE},
    {TypeId::kLong, orc::LONG, "iceberg.long-type", "LONG"},
    {TypeId::kTime, orc::LONG, "iceberg.long-type", "TIME"},
    {TypeId::kFloat, orc::FLOAT},
    {TypeId::kDouble, orc::DOUBLE},
    {TypeId::kDate, orc::DATE},
    {TypeId::kTimestamp, orc::TIMESTAMP, kOrcUnitKey, "MICROS"},
    {TypeId::kTimestampNs, orc::TIMESTAMP, kOrcUnitKey, "NANOS"},
    {TypeId::kTimestampTz, orc::TIMESTAMP_INSTANT, kOrcUnitKey, "MICROS"},
    {TypeId::kTimestampTzNs, orc::TIMESTAMP_INSTANT, kOrcUnitKey, "NANOS"},
    {TypeId::kString, orc::STRING},
    {TypeId::kString, orc::VARCHAR},
    {TypeId::kString, orc::CHAR},
    {TypeId::kBinary, orc::BINARY, kOrcBinaryKey, "BINARY"},
    {TypeId::kUuid, orc::BINARY, kOrcBinaryKey, "UUID"},
    {TypeId::kFixed, orc::BINARY, kOrcBinaryKey, "FIXED"},
    {TypeId::kGeometry, orc::BINARY, kOrcBinaryKey, "GEOMETRY"},
    {TypeId::kGeography, orc::BINARY, kOrcBinaryKey, "GEOGRAPHY"},
    {TypeId::kGeometry, orc::GEOMETRY},
    {TypeId::kGeography, orc::GEOGRAPHY},
});

std::string AttributeOf(const orc::Type& type, const char* key) {
  return type.hasAttributeKey(key) ? type.getAttributeValue(key) : "";
}

Result<OrcTypePtr> OrcFieldOf(const Field& field);

Result<OrcTypePtr> OrcTypeOf(const Type& type) {
  switch (type.id) {
    case TypeId::kUnknown: return Unsupported("ORC cannot hold a list or map of unknown");
    case TypeId::kDecimal: return orc::createDecimalType(type.precision, type.scale);
    case TypeId::kStruct: return OrcSchemaOf(type.fields);
    case TypeId::kVariant: return OrcSchemaOf(VariantParts());
    case TypeId::kList: return orc::createListType(TRY(OrcFieldOf(type.fields[0])));
    case TypeId::kMap: {
      OrcTypePtr key = TRY(OrcFieldOf(type.fields[0]));
      return orc::createMapType(std::move(key), TRY(OrcFieldOf(type.fields[1])));
    }
    default: break;
  }
  const OrcForm& form = *std::ranges::find(kOrcForms, type.id, &OrcForm::type);
  OrcTypePtr flat = orc::createPrimitiveType(form.kind);
  if (form.key != nullptr) flat->setAttribute(form.key, form.value);
  return flat;
}

Result<OrcTypePtr> OrcFieldOf(const Field& field) {
  OrcTypePtr type = TRY(At("column " + field.name, OrcTypeOf(field.type)));
  if (field.id < 0) return type;
  type->setAttribute(kOrcIdKey, std::to_string(field.id))
      .setAttribute("iceberg.required", field.required ? "true" : "false");
  if (field.type.id == TypeId::kFixed) type->setAttribute(kOrcLengthKey, std::to_string(field.type.length));
  if (field.type.id == TypeId::kVariant) type->setAttribute("iceberg.struct-type", "VARIANT");
  return type;
}

Result<Type> FlatFromOrc(const orc::Type& type) {
  if (type.getKind() == orc::DECIMAL)
    return ParsePrimitiveType(std::format("decimal({}, {})", type.getPrecision(), type.getScale()));
  std::optional<TypeId> id;
  for (const OrcForm& form : kOrcForms) {
    if (form.kind == type.getKind() && (!id || AttributeOf(type, form.key) == form.value)) id = form.type;
  }
  if (!id) return Unsupported("Iceberg has no type for ORC's {}", type.toString());
  // A value's length is checked when it becomes the table's type.
  return Type{id == TypeId::kFixed ? TypeId::kBinary : *id};
}

}  // namespace

Result<OrcTypePtr> OrcSchemaOf(std::span<const Field> fields) {
  OrcTypePtr record = orc::createStructType();
  for (const Field& field : fields) {
    if (field.type.id != TypeId::kUnknown) record->addStructField(field.name, TRY(OrcFieldOf(field)));
  }
  return record;
}

int OrcFieldId(const orc::Type& type) { return ParseNumber<int>(AttributeOf(type, kOrcIdKey)).value_or(-1); }

Result<Field> FieldFromOrc(const orc::Type& type, const std::string& name) {
  Field field{OrcFieldId(type), name};
  const orc::TypeKind kind = type.getKind();
  if (kind != orc::STRUCT && kind != orc::LIST && kind != orc::MAP) {
    field.type = TRY(At("column " + name, FlatFromOrc(type)));
    return field;
  }
  field.type = kind == orc::MAP ? MapType({}, {}) : ListType({});
  if (kind == orc::STRUCT) field.type = StructType(std::vector<Field>(type.getSubtypeCount()));
  for (size_t i = 0; i < field.type.fields.size(); ++i) {
    Field& child = field.type.fields[i];
    child = TRY(FieldFromOrc(*type.getSubtype(i), kind == orc::STRUCT ? type.getFieldName(i) : child.name));
    child.required = kind == orc::MAP && i == 0;
  }
  return field;
}

}  // namespace bergy
