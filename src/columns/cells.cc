#include "columns/cells.h"

#include <arrow/array/util.h>
#include <arrow/builder.h>
#include <arrow/scalar.h>

#include <cstring>

#include "columns/arrow_types.h"

namespace bergy {
namespace {

using ArrowId = arrow::Type;

template <typename Builder, typename Cell>
arrow::Status AppendAs(arrow::ArrayBuilder& builder, const Cell& cell) {
  return static_cast<Builder&>(builder).Append(cell);
}

arrow::Status AppendPrimitive(arrow::ArrayBuilder& builder, ArrowId::type id, const Value& value) {
  switch (id) {
    case ArrowId::BOOL: return AppendAs<arrow::BooleanBuilder>(builder, std::get<bool>(value));
    case ArrowId::INT32:
      return AppendAs<arrow::Int32Builder>(builder, static_cast<int32_t>(std::get<int64_t>(value)));
    case ArrowId::DATE32:
      return AppendAs<arrow::Date32Builder>(builder, static_cast<int32_t>(std::get<int64_t>(value)));
    case ArrowId::INT64: return AppendAs<arrow::Int64Builder>(builder, std::get<int64_t>(value));
    case ArrowId::TIME64: return AppendAs<arrow::Time64Builder>(builder, std::get<int64_t>(value));
    case ArrowId::TIMESTAMP: return AppendAs<arrow::TimestampBuilder>(builder, std::get<int64_t>(value));
    case ArrowId::FLOAT:
      return AppendAs<arrow::FloatBuilder>(builder, static_cast<float>(std::get<double>(value)));
    case ArrowId::DOUBLE: return AppendAs<arrow::DoubleBuilder>(builder, std::get<double>(value));
    case ArrowId::STRING:
    case ArrowId::BINARY:
      return AppendAs<arrow::BinaryBuilder>(builder, std::string_view(std::get<std::string>(value)));
    case ArrowId::DECIMAL128:
      return AppendAs<arrow::FixedSizeBinaryBuilder>(
          builder, reinterpret_cast<const uint8_t*>(&std::get<Int128>(value)));
    case ArrowId::FIXED_SIZE_BINARY: {
      // A bound of a fixed column may have been cut short.
      std::string bytes = std::get<std::string>(value);
      bytes.resize(static_cast<arrow::FixedSizeBinaryBuilder&>(builder).byte_width());
      return AppendAs<arrow::FixedSizeBinaryBuilder>(builder, bytes.data());
    }
    default: return builder.AppendNull();
  }
}

arrow::Status AppendDatum(arrow::ArrayBuilder& builder, const arrow::DataType& type, const Datum& datum) {
  if (datum.is_null()) return builder.AppendNull();
  if (!datum.is_nested) return AppendPrimitive(builder, type.id(), datum.value);
  const std::vector<Datum>& children = datum.children;
  if (type.id() == ArrowId::STRUCT) {
    ARROW_RETURN_NOT_OK(static_cast<arrow::StructBuilder&>(builder).Append());
    for (int i = 0; i < type.num_fields(); ++i) {
      ARROW_RETURN_NOT_OK(AppendDatum(*builder.child(i), *type.field(i)->type(), children.at(i)));
    }
  } else if (type.id() == ArrowId::LIST) {
    auto& list = static_cast<arrow::ListBuilder&>(builder);
    ARROW_RETURN_NOT_OK(list.Append());
    for (const Datum& child : children)
      ARROW_RETURN_NOT_OK(AppendDatum(*list.value_builder(), *type.field(0)->type(), child));
  } else {
    auto& map = static_cast<arrow::MapBuilder&>(builder);
    const auto& map_type = static_cast<const arrow::MapType&>(type);
    ARROW_RETURN_NOT_OK(map.Append());
    for (size_t i = 0; i + 1 < children.size(); i += 2) {
      ARROW_RETURN_NOT_OK(AppendDatum(*map.key_builder(), *map_type.key_type(), children[i]));
      ARROW_RETURN_NOT_OK(AppendDatum(*map.item_builder(), *map_type.item_type(), children[i + 1]));
    }
  }
  return arrow::Status::OK();
}

}  // namespace

Value ValueAt(const arrow::Array& array, int64_t row) {
  if (array.IsNull(row)) return {};
  const arrow::ArrayData& data = *array.data();
  switch (data.type->id()) {
    case ArrowId::BOOL: return static_cast<const arrow::BooleanArray&>(array).Value(row);
    case ArrowId::INT32:
    case ArrowId::DATE32: return int64_t{data.GetValues<int32_t>(1)[row]};
    case ArrowId::INT64:
    case ArrowId::TIME64:
    case ArrowId::TIMESTAMP: return data.GetValues<int64_t>(1)[row];
    case ArrowId::FLOAT: return double{data.GetValues<float>(1)[row]};
    case ArrowId::DOUBLE: return data.GetValues<double>(1)[row];
    case ArrowId::STRING:
    case ArrowId::BINARY: return static_cast<const arrow::BinaryArray&>(array).GetString(row);
    case ArrowId::FIXED_SIZE_BINARY:
      return static_cast<const arrow::FixedSizeBinaryArray&>(array).GetString(row);
    case ArrowId::DECIMAL128: {
      Int128 unscaled = 0;
      std::memcpy(&unscaled, static_cast<const arrow::Decimal128Array&>(array).GetValue(row),
                  sizeof unscaled);
      return unscaled;
    }
    default: return {};
  }
}

Datum DatumAt(const arrow::Array& array, int64_t row) {
  if (!arrow::is_nested(array.type_id()) || array.IsNull(row)) return ValueAt(array, row);
  Datum datum = Datum::Nested();
  const auto add_members = [&](const arrow::Array& parent, int64_t at) {
    for (int i = 0; i < parent.num_fields(); ++i)
      datum.children.push_back(DatumAt(*static_cast<const arrow::StructArray&>(parent).field(i), at));
  };
  if (array.type_id() == ArrowId::STRUCT) {
    add_members(array, row);
    return datum;
  }
  const auto& list = static_cast<const arrow::ListArray&>(array);
  for (int64_t at = list.value_offset(row); at < list.value_offset(row + 1); ++at) {
    if (array.type_id() == ArrowId::MAP) {
      add_members(*list.values(), at);
    } else {
      datum.children.push_back(DatumAt(*list.values(), at));
    }
  }
  return datum;
}

Result<ArrayPtr> ColumnAt(const arrow::RecordBatch& batch, std::span<const int> positions) {
  ArrayPtr column = batch.column(positions[0]);
  for (const int position : positions.subspan(1)) {
    column = TRY(FromArrow(static_cast<const arrow::StructArray&>(*column).GetFlattenedField(position)));
  }
  return column;
}

Result<ColumnBuilder> ColumnBuilder::Make(const Type& type) {
  ColumnBuilder column;
  column.type_ = PlainArrowType(type);
  column.builder_ = TRY(FromArrow(arrow::MakeBuilder(column.type_, Pool())));
  return column;
}

Status ColumnBuilder::Append(const Datum& datum) { return FromArrow(AppendDatum(*builder_, *type_, datum)); }

Result<ArrayPtr> ColumnBuilder::Finish() { return FromArrow(builder_->Finish()); }

Result<ArrayPtr> RepeatValue(const Datum& value, const Type& type, int64_t count) {
  if (value.is_null()) return FromArrow(arrow::MakeArrayOfNull(PlainArrowType(type), count, Pool()));
  ColumnBuilder builder = TRY(ColumnBuilder::Make(type));
  for (int64_t row = 0; row < (value.is_nested ? count : 1); ++row) TRY(builder.Append(value));
  if (value.is_nested) return builder.Finish();
  const auto scalar = TRY(FromArrow(TRY(builder.Finish())->GetScalar(0)));
  return FromArrow(arrow::MakeArrayFromScalar(*scalar, count, Pool()));
}

Result<ArrayPtr> RepeatCompactly(const Datum& value, const Type& type, int64_t count) {
  if (type.id != TypeId::kString || value.is_null()) return RepeatValue(value, type, count);
  return std::make_shared<arrow::DictionaryArray>(arrow::dictionary(arrow::int32(), arrow::utf8()),
                                                  TRY(RepeatValue(0, {TypeId::kInt}, count)),
                                                  TRY(RepeatValue(value, type, 1)));
}

Result<ReaderPtr> ReaderOfRows(std::span<const Field> fields, std::span<const Datum> rows) {
  std::vector<ArrayPtr> columns;
  for (size_t i = 0; i < fields.size(); ++i) {
    ColumnBuilder builder = TRY(ColumnBuilder::Make(fields[i].type));
    for (const Datum& row : rows) TRY(builder.Append(row.children[i]));
    columns.push_back(TRY(builder.Finish()));
  }
  return MakeReader(PlainArrowSchema(fields), StreamOf({MakeBatch(std::ssize(rows), std::move(columns))}));
}

}  // namespace bergy
