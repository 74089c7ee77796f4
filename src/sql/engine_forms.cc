#include "sql/engine_forms.h"

#include <arrow/array.h>
#include "columns/cells.h"
#include "schema/convert.h"
#include "schema/variant.h"

namespace bergy {
namespace {

Type WithVariantsAsText(Type type) {
  if (type.id == TypeId::kVariant) type.id = TypeId::kString;
  for (Field& field : type.fields) field.type = WithVariantsAsText(field.type);
  return type;
}

}  // namespace

Result<Value> OnSessionClock(const Value& instant, const TimeZone& zone, bool must_come_back) {
  const Type zoned{TypeId::kTimestampTzNs};
  const Type local{TypeId::kTimestampNs};
  Value reading = TRY(ConvertValue(instant, zoned, local, {.zone = zone}));
  if (must_come_back && TRY(ConvertValue(reading, local, zoned, {.zone = zone})) != instant)
    return Invalid(
        "the clocks of {} show {} twice, so it could not be stored again exactly; SET TIME ZONE 'UTC' first",
        zone.name(), FormatValue(reading, local));
  return reading;
}

Result<ArrayPtr> EngineForms::Convert(const ArrayPtr& array, const Field& field) const {
  if (!HasType(field.type, TypeId::kVariant) &&
      (zone_.name() == "UTC" || !HasType(field.type, TypeId::kTimestampTzNs)))
    return array;
  ColumnBuilder builder = TRY(ColumnBuilder::Make(WithVariantsAsText(field.type)));
  for (int64_t row = 0; row < array->length(); ++row) {
    Datum datum = DatumAt(*array, row);
    TRY(At("column " + field.name, Convert(datum, field)));
    TRY(builder.Append(datum));
  }
  return builder.Finish();
}

Status EngineForms::Convert(Datum& datum, const Field& field) const {
  const Type& type = field.type;
  if (datum.is_null()) return {};
  if (type.id == TypeId::kVariant) {
    const Variant variant = TRY(DecodeVariant(datum));
    if (is_stored_again_ && !IsPlainJson(variant) && !warned_.test_and_set())
      context_.Warn(std::format(
          "column {}: SQL sees a variant as JSON, so the dates, times and bytes in it become strings",
          field.name));
    datum = ToString(ToJson(variant));
  } else if (type.id == TypeId::kTimestampTzNs) {
    datum = TRY(OnSessionClock(datum.value, zone_, is_stored_again_));
  }
  for (size_t i = 0; i < datum.children.size(); ++i)
    TRY(Convert(datum.children[i], type.fields[i % type.fields.size()]));
  return {};
}

}  // namespace bergy
