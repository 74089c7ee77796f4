#include "columns/arrow_types.h"

#include <arrow/extension_type.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/key_value_metadata.h>

#include "base/text.h"
#include "bergy/rows.h"
#include "schema/variant.h"

namespace bergy {
namespace {

constexpr const char* kExtensionKey = "ARROW:extension:name";
constexpr const char* kUuidExtension = "arrow.uuid";
constexpr const char* kVariantExtension = "arrow.parquet.variant";
constexpr const char* kFieldIdKey = "PARQUET:field_id";

std::string MetadataOf(const arrow::Field& field, const char* key) {
  return field.metadata() ? field.metadata()->Get(key).ValueOr("") : "";
}

// Extensions are marked on the field, as they would be in the C interface, so that arrays stay plain.
std::shared_ptr<arrow::Field> PlainArrowField(const Field& field) {
  const auto plain = arrow::field(field.name, PlainArrowType(field.type), !field.required);
  if (field.type.id == TypeId::kUuid) return MarkedAs(*plain, kUuidExtension);
  return field.type.id == TypeId::kVariant ? MarkedAs(*plain, kVariantExtension) : plain;
}

// A list's child is its element, and a map's children are its key and value.
const arrow::FieldVector& ChildrenOf(const arrow::DataType& type) {
  return type.id() == arrow::Type::MAP ? type.field(0)->type()->fields() : type.fields();
}

// The result only describes arrays, so every kind of list may as well become the usual one.
std::shared_ptr<arrow::Field> WithChildren(const std::shared_ptr<arrow::Field>& field,
                                           const arrow::FieldVector& children) {
  const arrow::Type::type id = BareType(*field->type()).id();
  if (children.empty() || ExtensionOf(*field) == kVariantExtension) return field;
  if (id == arrow::Type::MAP)
    return field->WithType(std::make_shared<arrow::MapType>(children[0], children[1]));
  if (id == arrow::Type::STRUCT) return field->WithType(arrow::struct_(children));
  return arrow::is_union(id) ? field : field->WithType(arrow::list(children[0]));
}

std::shared_ptr<arrow::Field> WithId(const std::shared_ptr<arrow::Field>& field, int id) {
  return id < 0 ? field
                : field->WithMergedMetadata(arrow::key_value_metadata({kFieldIdKey}, {std::to_string(id)}));
}

arrow::FieldVector FieldsWithIds(std::span<const Field> fields) {
  arrow::FieldVector converted;
  for (const Field& field : fields)
    converted.push_back(
        WithId(WithChildren(PlainArrowField(field), FieldsWithIds(field.type.fields)), field.id));
  return converted;
}

// `roles` are the names that a mapping has for the children of a list or map, whatever a file calls them.
arrow::FieldVector MappedFields(const arrow::FieldVector& fields, const NameMapping& mapping,
                                std::span<const Field> roles) {
  arrow::FieldVector mapped = fields;
  for (size_t i = 0; i < fields.size(); ++i) {
    const int id = FieldIdOf(*fields[i]);
    const auto by_id = std::ranges::find(mapping, id, &MappedField::id);
    const MappedField* entry = by_id != mapping.end()
                                   ? &*by_id
                                   : FindMapped(mapping, roles.empty() ? fields[i]->name() : roles[i].name);
    if (entry == nullptr || (id >= 0 && entry->id != id)) continue;
    const arrow::DataType& type = BareType(*fields[i]->type());
    Type container;
    if (type.id() == arrow::Type::MAP)
      container = MapType({}, {});
    else if (arrow::is_list(type.id()) || arrow::is_list_view(type.id()))
      container = ListType({});
    mapped[i] =
        WithId(WithChildren(fields[i], MappedFields(ChildrenOf(type), entry->fields, container.fields)),
               entry->id.value_or(-1));
  }
  return mapped;
}

arrow::FieldVector PlainArrowFields(std::span<const Field> fields) {
  arrow::FieldVector converted;
  for (const Field& field : fields) converted.push_back(PlainArrowField(field));
  return converted;
}

Type TimestampFromArrow(const arrow::TimestampType& type) {
  const bool nanos = type.unit() == arrow::TimeUnit::NANO;
  if (type.timezone().empty()) return {nanos ? TypeId::kTimestampNs : TypeId::kTimestamp};
  return {nanos ? TypeId::kTimestampTzNs : TypeId::kTimestampTz};
}

Result<Type> DecimalFromArrow(const arrow::DecimalType& type) {
  const int scale = std::max(type.scale(), 0);
  const int precision = std::max(type.precision() - type.scale(), 0) + scale;
  if (precision > kMaxDecimalPrecision)
    return Unsupported("{} has more than the 38 digits of Iceberg's decimals", type.ToString());
  return DecimalType(precision, scale);
}

Result<std::vector<Field>> FieldsFromArrow(const arrow::FieldVector& fields) {
  std::vector<Field> converted;
  for (const auto& field : fields) {
    converted.push_back({0, field->name(), TRY(At("column " + field->name(), TypeFromArrow(*field)))});
  }
  return converted;
}

}  // namespace

std::shared_ptr<arrow::DataType> PlainArrowType(const Type& type) {
  if (IsTimestamp(type.id)) {
    return arrow::timestamp(IsNanos(type.id) ? arrow::TimeUnit::NANO : arrow::TimeUnit::MICRO,
                            HasZone(type.id) ? "UTC" : "");
  }
  switch (type.id) {
    case TypeId::kBoolean: return arrow::boolean();
    case TypeId::kInt: return arrow::int32();
    case TypeId::kLong: return arrow::int64();
    case TypeId::kFloat: return arrow::float32();
    case TypeId::kDouble: return arrow::float64();
    case TypeId::kDecimal: return arrow::decimal128(type.precision, type.scale);
    case TypeId::kDate: return arrow::date32();
    case TypeId::kTime: return arrow::time64(arrow::TimeUnit::MICRO);
    case TypeId::kString: return arrow::utf8();
    case TypeId::kUuid: return arrow::fixed_size_binary(16);
    case TypeId::kFixed: return arrow::fixed_size_binary(type.length);
    case TypeId::kUnknown: return arrow::null();
    case TypeId::kVariant: return arrow::struct_(PlainArrowFields(VariantParts()));
    case TypeId::kStruct: return arrow::struct_(PlainArrowFields(type.fields));
    case TypeId::kList: return arrow::list(PlainArrowField(type.fields[0]));
    case TypeId::kMap:
      return std::make_shared<arrow::MapType>(PlainArrowField(type.fields[0]),
                                              PlainArrowField(type.fields[1]));
    default: return arrow::binary();
  }
}

std::shared_ptr<arrow::Schema> PlainArrowSchema(std::span<const Field> fields) {
  return arrow::schema(PlainArrowFields(fields));
}

Result<Type> TypeFromArrow(const arrow::Field& field) {
  using Id = arrow::Type;
  const arrow::DataType& type = *field.type();
  const Id::type id = type.id();
  if (ExtensionOf(field) == kVariantExtension) return Type{TypeId::kVariant};
  if (arrow::is_decimal(id)) return DecimalFromArrow(static_cast<const arrow::DecimalType&>(type));
  if (arrow::is_string(id) || id == Id::STRING_VIEW) return Type{TypeId::kString};
  if (arrow::is_binary(id) || id == Id::BINARY_VIEW) return Type{TypeId::kBinary};
  if (id == Id::MAP) {
    const std::vector<Field> pair = TRY(FieldsFromArrow(type.field(0)->type()->fields()));
    return MapType(pair[0].type, pair[1].type);
  }
  if (arrow::is_list(id) || arrow::is_list_view(id)) return ListType(TRY(TypeFromArrow(*type.field(0))));
  switch (id) {
    case Id::NA: return Type{TypeId::kUnknown};
    case Id::BOOL: return Type{TypeId::kBoolean};
    case Id::INT8:
    case Id::INT16:
    case Id::INT32:
    case Id::UINT8:
    case Id::UINT16: return Type{TypeId::kInt};
    case Id::INT64:
    case Id::UINT32: return Type{TypeId::kLong};
    case Id::UINT64: return DecimalType(20, 0);
    case Id::HALF_FLOAT:
    case Id::FLOAT: return Type{TypeId::kFloat};
    case Id::DOUBLE: return Type{TypeId::kDouble};
    case Id::DATE32:
    case Id::DATE64: return Type{TypeId::kDate};
    case Id::TIME32:
    case Id::TIME64: return Type{TypeId::kTime};
    case Id::TIMESTAMP: return TimestampFromArrow(static_cast<const arrow::TimestampType&>(type));
    case Id::STRUCT: return StructType(TRY(FieldsFromArrow(type.fields())));
    case Id::FIXED_SIZE_BINARY:
      if (type.byte_width() == 16 && MetadataOf(field, kExtensionKey) == kUuidExtension)
        return Type{TypeId::kUuid};
      return FixedType(type.byte_width());
    case Id::DICTIONARY:
      return TypeFromArrow(*field.WithType(static_cast<const arrow::DictionaryType&>(type).value_type()));
    case Id::EXTENSION: {
      const auto& extension = static_cast<const arrow::ExtensionType&>(type);
      if (extension.extension_name() == kUuidExtension) return Type{TypeId::kUuid};
      return TypeFromArrow(*field.WithType(extension.storage_type()));
    }
    default:
      return Unsupported("Iceberg has no type for {}; cast it to a number or a string", type.ToString());
  }
}

Result<Schema> SchemaFromArrow(const arrow::Schema& schema) {
  return Schema{.fields = TRY(FieldsFromArrow(schema.fields()))};
}

std::shared_ptr<arrow::Schema> SchemaToArrow(const Schema& schema) { return PlainArrowSchema(schema.fields); }

bool IsCompactFormOf(const arrow::DataType& arrow_type, const Type& type) {
  if (IsNested(type.id) || type.id == TypeId::kVariant) return false;
  if (arrow_type.id() == arrow::Type::DICTIONARY) {
    const auto& dictionary = static_cast<const arrow::DictionaryType&>(arrow_type);
    return dictionary.index_type()->id() == arrow::Type::INT32 &&
           arrow::is_binary_like(dictionary.value_type()->id()) &&
           dictionary.value_type()->Equals(PlainArrowType(type));
  }
  if (type.id == TypeId::kDecimal && arrow::is_decimal(arrow_type.id()) && arrow_type.byte_width() <= 16) {
    const auto& decimal = static_cast<const arrow::DecimalType&>(arrow_type);
    return decimal.scale() == type.scale && decimal.precision() <= type.precision;
  }
  return arrow_type.Equals(PlainArrowType(type));
}

std::shared_ptr<arrow::Schema> ArrowSchemaWithIds(std::span<const Field> fields) {
  return arrow::schema(FieldsWithIds(fields));
}

const arrow::DataType& BareType(const arrow::DataType& type) {
  if (type.id() == arrow::Type::EXTENSION)
    return BareType(*static_cast<const arrow::ExtensionType&>(type).storage_type());
  if (type.id() == arrow::Type::DICTIONARY)
    return BareType(*static_cast<const arrow::DictionaryType&>(type).value_type());
  return type;
}

std::string ExtensionOf(const arrow::Field& field) {
  if (field.type()->id() != arrow::Type::EXTENSION) return MetadataOf(field, kExtensionKey);
  return static_cast<const arrow::ExtensionType&>(*field.type()).extension_name();
}

std::shared_ptr<arrow::Field> MarkedAs(const arrow::Field& field, const char* extension) {
  return field.WithMergedMetadata(arrow::key_value_metadata({kExtensionKey}, {extension}));
}

int FieldIdOf(const arrow::Field& field) {
  return ParseNumber<int>(MetadataOf(field, kFieldIdKey)).value_or(-1);
}

std::vector<int> LeafIdsOf(const arrow::FieldVector& fields) {
  std::vector<int> ids;
  for (const auto& field : fields) {
    const arrow::DataType& type = BareType(*field->type());
    if (!arrow::is_nested(type.id())) ids.push_back(FieldIdOf(*field));
    ids.append_range(LeafIdsOf(type.fields()));
  }
  return ids;
}

arrow::FieldVector WithMappedIds(const arrow::FieldVector& fields, const NameMapping& mapping) {
  return MappedFields(fields, mapping, {});
}

}  // namespace bergy
