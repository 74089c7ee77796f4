#include "table/cell_text.h"

#include <arrow/buffer.h>
#include <arrow/scalar.h>

#include "base/json.h"
#include "base/text.h"
#include "columns/arrow_types.h"
#include "columns/cells.h"
#include "columns/plain.h"
#include "columns/variant_columns.h"
#include "schema/convert.h"

namespace bergy {
namespace {

std::string FormatInterval(const arrow::MonthDayNanoIntervalType::MonthDayNanos& interval) {
  std::vector<std::string> parts;
  if (interval.months != 0) parts.push_back(Counted(interval.months, "month"));
  if (interval.days != 0) parts.push_back(Counted(interval.days, "day"));
  const int64_t micros = interval.nanoseconds / 1000;
  if (micros != 0 || parts.empty())
    parts.push_back((micros < 0 ? "-" : "") + FormatTimeOfDay(std::abs(micros), 1'000'000));
  return Join(parts, " ");
}

// A query may give what no table could hold, such as an interval.
Result<ArrayPtr> AsStrings(const arrow::Array& array) {
  ColumnBuilder builder = TRY(ColumnBuilder::Make({TypeId::kString}));
  for (int64_t row = 0; row < array.length(); ++row) {
    const std::shared_ptr<arrow::Scalar> cell = TRY(FromArrow(array.GetScalar(row)));
    const auto* interval = dynamic_cast<const arrow::MonthDayNanoIntervalScalar*>(cell.get());
    if (!cell->is_valid) {
      TRY(builder.Append({}));
    } else {
      TRY(builder.Append(interval != nullptr ? FormatInterval(interval->value) : cell->ToString()));
    }
  }
  return builder.Finish();
}

Result<ArrayPtr> VariantsAsJson(const ArrayPtr& array, const arrow::Field& field) {
  if (!HoldsVariants(*array->type()))
    return Invalid("column {} is marked as variant, but is not laid out as one", field.name());
  const VariantSource variants = TRY(StoredVariants(array, field));
  ColumnBuilder builder = TRY(ColumnBuilder::Make({TypeId::kString}));
  for (int64_t row = 0; row < array->length(); ++row)
    TRY(builder.Append(array->IsNull(row) ? Datum() : ToString(ToJson(TRY(variants(row))))));
  return builder.Finish();
}

}  // namespace

Result<PrintableColumn> PrintableColumn::Make(const ArrayPtr& array, const arrow::Field& field,
                                              const TimeZone& zone) {
  PrintableColumn column;
  column.array_ = TRY(Unwrapped(array));
  column.name_ = field.name();
  column.zone_ = zone;
  const arrow::Type::type id = column.array_->type_id();
  ArrayPtr members = column.array_;
  column.is_json_ = ExtensionOf(field) == kJsonExtension;
  if (TypeFromArrow(field) == Type{TypeId::kVariant}) {
    return Make(TRY(VariantsAsJson(column.array_, field)),
                *MarkedAs(*field.WithType(arrow::utf8()), kJsonExtension), zone);
  }
  if (arrow::is_list(id) || arrow::is_list_view(id) || id == arrow::Type::MAP) {
    const PackedList list = TRY(Pack(*column.array_));
    column.offsets_ = list.offsets;
    column.type_.id = id == arrow::Type::MAP ? TypeId::kMap : TypeId::kList;
    members = list.elements;
  } else if (id == arrow::Type::STRUCT) {
    column.type_.id = TypeId::kStruct;
  } else {
    const Result<Type> type = TypeFromArrow(field);
    column.type_ = type.value_or(Type{TypeId::kString});
    column.array_ = TRY(type ? ToPlain(column.array_, *type) : AsStrings(*column.array_));
    return column;
  }
  if (column.type_.id == TypeId::kList) {
    column.children_.push_back(TRY(Make(members, *column.array_->type()->field(0), zone)));
    return column;
  }
  for (int i = 0; i < members->num_fields(); ++i) {
    column.children_.push_back(TRY(
        Make(static_cast<const arrow::StructArray&>(*members).field(i), *members->type()->field(i), zone)));
  }
  return column;
}

std::string PrintableColumn::Text(int64_t row) const {
  if (!IsNested(type_.id)) return FormatValue(ValueAt(*array_, row), type_, zone_);
  std::string json;
  AppendNested(row, json);
  return json;
}

void PrintableColumn::AppendJson(int64_t row, std::string& out) const {
  if (IsNull(row)) {
    out += "null";
  } else if (IsNested(type_.id)) {
    AppendNested(row, out);
  } else if (const Result<Json> json = is_json_ ? ParseJson(Text(row)) : Failure(Error())) {
    bergy::AppendJson(out, *json);
  } else if (const std::string text = Text(row);
             type_.id == TypeId::kBoolean || (is_number() && IsDigit(text.back()))) {
    out += text;
  } else {
    AppendJsonString(out, text);
  }
}

void PrintableColumn::AppendNested(int64_t row, std::string& out) const {
  const bool is_struct = type_.id == TypeId::kStruct;
  const int64_t first = is_struct ? 0 : offsets_->data_as<int32_t>()[row];
  const int64_t end = is_struct ? std::ssize(children_) : offsets_->data_as<int32_t>()[row + 1];
  out += type_.id == TypeId::kList ? '[' : '{';
  for (int64_t i = first; i < end; ++i) {
    if (i > first) out += ',';
    if (type_.id != TypeId::kList) {
      AppendJsonString(out, is_struct ? children_[i].name_ : children_[0].Text(i));
      out += ':';
    }
    (is_struct ? children_[i] : children_.back()).AppendJson(is_struct ? row : i, out);
  }
  out += type_.id == TypeId::kList ? ']' : '}';
}

}  // namespace bergy
