#include "datafile/orc_vectors.h"

#include <arrow/array.h>
#include <arrow/util/bitmap_builders.h>
#include <orc/Vector.hh>
#include "base/text.h"
#include "columns/arrow_types.h"
#include "columns/cells.h"
#include "schema/convert.h"
#include "schema/variant.h"

namespace bergy {
namespace {

constexpr int64_t kOrcNanosPerSecond = 1'000'000'000;

template <typename Vector>
const Vector& As(const orc::ColumnVectorBatch& vector) {
  return static_cast<const Vector&>(vector);
}
template <typename Vector>
Vector& As(orc::ColumnVectorBatch& vector) {
  return static_cast<Vector&>(vector);
}

bool IsWideDecimal(const Type& type) { return type.id == TypeId::kDecimal && type.precision > 18; }
bool IsOrcString(TypeId id) { return id == TypeId::kString || IsBytes(id) || IsGeospatial(id); }

Result<Value> OrcCell(const orc::ColumnVectorBatch& vector, const Type& type, int64_t row,
                      Rounding rounding) {
  if (IsFloating(type.id)) return As<orc::DoubleVectorBatch>(vector).data.data()[row];
  if (IsWideDecimal(type)) {
    const orc::Int128& wide = As<orc::Decimal128VectorBatch>(vector).values.data()[row];
    return static_cast<Int128>((static_cast<Uint128>(wide.getHighBits()) << 64U) | wide.getLowBits());
  }
  if (type.id == TypeId::kDecimal) return Int128{As<orc::Decimal64VectorBatch>(vector).values.data()[row]};
  if (IsTimestamp(type.id)) {
    const auto& times = As<orc::TimestampVectorBatch>(vector);
    const Int128 nanos =
        (Int128{times.data.data()[row]} * kOrcNanosPerSecond) + times.nanoseconds.data()[row];
    const auto ticks = FloorDiv<Int128>(nanos, kOrcNanosPerSecond / TicksPerSecond(type.id));
    if (static_cast<int64_t>(ticks) != ticks) return Corrupt("a timestamp is out of range");
    if (rounding == Rounding::kRefuse && ticks * (kOrcNanosPerSecond / TicksPerSecond(type.id)) != nanos)
      return Unsupported("the time {} has nanoseconds besides, which cannot be loaded from ORC",
                         FormatValue(static_cast<int64_t>(ticks), type));
    return static_cast<int64_t>(ticks);
  }
  if (IsOrcString(type.id)) {
    const auto& strings = As<orc::StringVectorBatch>(vector);
    if (strings.length.data()[row] < 0) return Corrupt("a string has a negative length");
    std::string bytes(strings.data.data()[row], strings.length.data()[row]);
    if (type.id == TypeId::kString && !IsValidUtf8(bytes))
      return Corrupt("a string column is not valid UTF-8");
    if (type.id == TypeId::kUuid && bytes.size() != 16) return Corrupt("a uuid has {} bytes", bytes.size());
    return bytes;
  }
  const int64_t number = As<orc::LongVectorBatch>(vector).data.data()[row];
  return type.id == TypeId::kBoolean ? Value(number != 0) : Value(number);
}

Result<BufferPtr> NarrowOffsets(const int64_t* wide, int64_t rows) {
  if (!std::is_sorted(wide, wide + rows + 1) || wide[0] != 0 || wide[rows] > INT32_MAX)
    return Corrupt("a list has an impossible length");
  BufferPtr offsets = Allocate((rows + 1) * 4);
  std::copy_n(wide, rows + 1, offsets->mutable_data_as<int32_t>());
  return offsets;
}

Status SetOrcCell(orc::ColumnVectorBatch& vector, const Value& value, const Type& type, int64_t row) {
  if (IsFloating(type.id)) {
    As<orc::DoubleVectorBatch>(vector).data[row] = std::get<double>(value);
  } else if (IsWideDecimal(type)) {
    const auto bits = static_cast<Uint128>(std::get<Int128>(value));
    As<orc::Decimal128VectorBatch>(vector).values[row] = {static_cast<int64_t>(bits >> 64U),
                                                          static_cast<uint64_t>(bits)};
  } else if (type.id == TypeId::kDecimal) {
    As<orc::Decimal64VectorBatch>(vector).values[row] = static_cast<int64_t>(std::get<Int128>(value));
  } else if (IsTimestamp(type.id)) {
    const int64_t per_second = TicksPerSecond(type.id);
    auto& times = As<orc::TimestampVectorBatch>(vector);
    times.data[row] = FloorDiv(std::get<int64_t>(value), per_second);
    times.nanoseconds[row] =
        FloorMod(std::get<int64_t>(value), per_second) * (kOrcNanosPerSecond / per_second);
    // The format rounds these toward zero and loses their sign, so every reader would get the next second.
    if (times.data[row] == -1 && times.nanoseconds[row] >= 1'000'000)
      return Unsupported("ORC cannot hold {}, or any other time within the last second before 1970",
                         FormatValue(value, type));
  } else {
    As<orc::LongVectorBatch>(vector).data[row] =
        type.id == TypeId::kBoolean ? (std::get<bool>(value) ? 1 : 0) : std::get<int64_t>(value);
  }
  return {};
}

void SetOrcString(orc::StringVectorBatch& vector, const arrow::Array& array, int64_t row) {
  const std::string_view bytes = arrow::is_binary_like(array.type_id())
                                     ? static_cast<const arrow::BinaryArray&>(array).GetView(row)
                                     : static_cast<const arrow::FixedSizeBinaryArray&>(array).GetView(row);
  // The library only reads through this pointer, but takes a null one for a null value.
  vector.data[row] = const_cast<char*>(bytes.empty() ? "" : bytes.data());
  vector.length[row] = std::ssize(bytes);
}

template <typename Vector>
ArrayPtr FillOrcOffsets(Vector& vector, const arrow::ListArray& list) {
  for (int64_t row = 0; row <= list.length(); ++row)
    vector.offsets[row] = list.value_offset(row) - list.value_offset(0);
  return list.values()->Slice(list.value_offset(0), vector.offsets[list.length()]);
}

Status FillOrcNested(orc::ColumnVectorBatch& vector, const arrow::Array& array, const Type& type) {
  if (type.id == TypeId::kList) {
    auto& list = As<orc::ListVectorBatch>(vector);
    return FillOrcVector(*list.elements, *FillOrcOffsets(list, static_cast<const arrow::ListArray&>(array)),
                         type.fields[0]);
  }
  if (type.id == TypeId::kMap) {
    auto& map = As<orc::MapVectorBatch>(vector);
    const auto pairs = std::static_pointer_cast<arrow::StructArray>(
        FillOrcOffsets(map, static_cast<const arrow::ListArray&>(array)));
    TRY(FillOrcVector(*map.keys, *pairs->field(0), type.fields[0]));
    return FillOrcVector(*map.elements, *pairs->field(1), type.fields[1]);
  }
  const std::vector<Field>& fields = type.id == TypeId::kVariant ? VariantParts() : type.fields;
  const std::vector<ArrayPtr> members =
      TRY(FromArrow(static_cast<const arrow::StructArray&>(array).Flatten()));
  auto next = As<orc::StructVectorBatch>(vector).fields.begin();
  for (size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].type.id != TypeId::kUnknown) TRY(FillOrcVector(**next++, *members[i], fields[i]));
  }
  return {};
}

}  // namespace

Result<ArrayPtr> ArrayFromOrc(const orc::ColumnVectorBatch& vector, const Type& type, int64_t rows,
                              Rounding times) {
  // The library leaves the children of empty lists as the batch before had them.
  if (rows == 0) return RepeatValue({}, type, 0);
  if (!IsNested(type.id)) {
    ColumnBuilder builder = TRY(ColumnBuilder::Make(type));
    for (int64_t row = 0; row < rows; ++row)
      TRY(builder.Append(vector.hasNulls && vector.notNull.data()[row] == 0
                             ? Value()
                             : TRY(OrcCell(vector, type, row, times))));
    return builder.Finish();
  }
  const auto data = arrow::ArrayData::Make(PlainArrowType(type), rows, {nullptr});
  if (vector.hasNulls) {
    const std::vector<uint8_t> present(vector.notNull.data(), vector.notNull.data() + rows);
    data->buffers[0] = TRY(FromArrow(arrow::internal::BytesToBits(present, Pool())));
    data->null_count = arrow::kUnknownNullCount;
  }
  if (type.id == TypeId::kStruct) {
    for (size_t i = 0; i < type.fields.size(); ++i)
      data->child_data.push_back(
          TRY(ArrayFromOrc(*As<orc::StructVectorBatch>(vector).fields[i], type.fields[i].type, rows, times))
              ->data());
  } else if (type.id == TypeId::kList) {
    const auto& list = As<orc::ListVectorBatch>(vector);
    data->buffers.push_back(TRY(NarrowOffsets(list.offsets.data(), rows)));
    data->child_data = {
        TRY(ArrayFromOrc(*list.elements, type.fields[0].type, list.offsets.data()[rows], times))->data()};
  } else {
    const auto& map = As<orc::MapVectorBatch>(vector);
    data->buffers.push_back(TRY(NarrowOffsets(map.offsets.data(), rows)));
    const ArrayPtr keys = TRY(ArrayFromOrc(*map.keys, type.fields[0].type, map.offsets.data()[rows], times));
    const ArrayPtr values = TRY(ArrayFromOrc(*map.elements, type.fields[1].type, keys->length(), times));
    if (keys->null_count() > 0) return Corrupt("a map has a null key");
    data->child_data = {arrow::ArrayData::Make(data->type->field(0)->type(), keys->length(), {nullptr},
                                               {keys->data(), values->data()}, 0)};
  }
  return arrow::MakeArray(data);
}

Status FillOrcVector(orc::ColumnVectorBatch& vector, const arrow::Array& array, const Field& field) {
  vector.resize(array.length());
  vector.numElements = array.length();
  vector.hasNulls = array.null_count() > 0;
  for (int64_t row = 0; row < array.length(); ++row) vector.notNull[row] = array.IsValid(row) ? 1 : 0;
  if (arrow::is_nested(array.type_id())) return FillOrcNested(vector, array, field.type);
  for (int64_t row = 0; row < array.length(); ++row) {
    if (array.IsNull(row)) continue;
    if (IsOrcString(field.type.id)) {
      SetOrcString(As<orc::StringVectorBatch>(vector), array, row);
    } else if (Status set = SetOrcCell(vector, ValueAt(array, row), field.type, row); !set) {
      return At("column " + field.name, std::move(set));
    }
  }
  return {};
}

}  // namespace bergy
