#include "columns/plain.h"

#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>
#include <arrow/extension_type.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>
#include <cstring>

#include "columns/arrow_types.h"
#include "columns/gather.h"
#include "schema/value.h"

namespace bergy {
namespace {

Result<ArrayPtr> CastTo(const arrow::Array& array, const std::shared_ptr<arrow::DataType>& type) {
  arrow::compute::ExecContext context(Pool());
  return FromArrow(arrow::compute::Cast(array, type, arrow::compute::CastOptions::Safe(), &context));
}

// Most dictionaries are a few short words. In cells of one size, each is copied without a call. Null if they
// are not.
ArrayPtr DecodeShortWords(std::span<const uint32_t> indices, const arrow::BinaryArray& words) {
  using Cell = std::array<char, 32>;
  if (words.length() * 4 > std::ssize(indices) || indices.size() > INT32_MAX / sizeof(Cell) ||
      words.null_count() > 0)
    return nullptr;
  std::vector<Cell> cells(words.length());
  for (int64_t i = 0; i < words.length(); ++i) {
    if (words.GetView(i).size() > sizeof(Cell)) return nullptr;
    std::ranges::copy(words.GetView(i), cells[i].begin());
  }
  const BufferPtr offsets = Allocate((std::ssize(indices) + 1) * 4);
  auto* const starts = offsets->mutable_data_as<int32_t>();
  const int32_t* const own_starts = words.raw_value_offsets();
  int32_t total = starts[0] = 0;
  for (size_t row = 0; row < indices.size(); ++row)
    starts[row + 1] = total += own_starts[indices[row] + 1] - own_starts[indices[row]];
  const BufferPtr bytes = Allocate(total + int64_t{sizeof(Cell)});
  uint8_t* const out = bytes->mutable_data();
  for (size_t row = 0; row < indices.size(); ++row)
    std::memcpy(out + starts[row], &cells[indices[row]], sizeof(Cell));
  return arrow::MakeArray(
      arrow::ArrayData::Make(words.type(), std::ssize(indices), {nullptr, offsets, bytes}, 0));
}

Result<ArrayPtr> DecodeDictionary(const arrow::DictionaryArray& array) {
  ArrayPtr values = array.dictionary();
  if (values->type_id() == arrow::Type::STRING_VIEW) values = TRY(CastTo(*values, arrow::utf8()));
  const bool is_simple = array.null_count() == 0 && arrow::is_binary_like(values->type_id()) &&
                         array.indices()->type_id() == arrow::Type::INT32;
  if (!is_simple) {
    const auto type = arrow::dictionary(array.indices()->type(), values->type());
    return CastTo(arrow::DictionaryArray(type, array.indices(), values), values->type());
  }
  const std::span indices(array.data()->GetValues<uint32_t>(1), array.length());
  if (!indices.empty() && std::ranges::max(indices) >= values->length())
    return Corrupt("an index lies outside its dictionary");
  if (ArrayPtr words = DecodeShortWords(indices, static_cast<const arrow::BinaryArray&>(*values)))
    return words;
  std::vector<RowRef> rows(indices.size());
  for (size_t i = 0; i < rows.size(); ++i) rows[i].row = indices[i];
  return ArrayGatherer({values}).Gather(rows);
}

template <typename Narrow>
Result<ArrayPtr> WidenDecimal(const arrow::Array& array, const Type& type) {
  const BufferPtr wide = Allocate(array.length() * 16);
  std::copy_n(array.data()->GetValues<Narrow>(1), array.length(), wide->mutable_data_as<Int128>());
  return arrow::MakeArray(
      arrow::ArrayData::Make(PlainArrowType(type), array.length(), {TRY(ValidityOf(array)), wide}));
}

template <typename List>
Result<PackedList> PackAs(const arrow::Array& array) {
  const auto& list = static_cast<const List&>(array);
  PackedList packed{Allocate((list.length() + 1) * 4), TRY(FromArrow(list.Flatten()))};
  if (packed.elements->length() > INT32_MAX)
    return Unsupported("a batch of lists has over two billion elements");
  auto* offsets = packed.offsets->mutable_data_as<int32_t>();
  offsets[0] = 0;
  for (int64_t i = 0; i < list.length(); ++i) {
    offsets[i + 1] = offsets[i] + (list.IsNull(i) ? 0 : static_cast<int32_t>(list.value_length(i)));
  }
  return packed;
}

}  // namespace

Result<ArrayPtr> Unwrapped(const ArrayPtr& array) {
  if (array->type_id() == arrow::Type::EXTENSION)
    return Unwrapped(static_cast<const arrow::ExtensionArray&>(*array).storage());
  if (array->type_id() != arrow::Type::DICTIONARY) return array;
  return Unwrapped(TRY(DecodeDictionary(static_cast<const arrow::DictionaryArray&>(*array))));
}

Result<ArrayPtr> ToPlain(const ArrayPtr& array, const Type& type) {
  const ArrayPtr bare = TRY(Unwrapped(array));
  const std::shared_ptr<arrow::DataType> plain = PlainArrowType(type);
  if (bare->type()->Equals(plain)) return bare;
  if (!IsCompactFormOf(*bare->type(), type)) return CastTo(*bare, plain);
  if (bare->type_id() == arrow::Type::DECIMAL32) return WidenDecimal<int32_t>(*bare, type);
  if (bare->type_id() == arrow::Type::DECIMAL64) return WidenDecimal<int64_t>(*bare, type);
  return FromArrow(bare->View(plain));
}

Result<PackedList> Pack(const arrow::Array& list) {
  switch (list.type_id()) {
    case arrow::Type::LARGE_LIST: return PackAs<arrow::LargeListArray>(list);
    case arrow::Type::FIXED_SIZE_LIST: return PackAs<arrow::FixedSizeListArray>(list);
    case arrow::Type::LIST_VIEW: return PackAs<arrow::ListViewArray>(list);
    case arrow::Type::LARGE_LIST_VIEW: return PackAs<arrow::LargeListViewArray>(list);
    default: return PackAs<arrow::ListArray>(list);
  }
}

Result<BufferPtr> ValidityOf(const arrow::Array& array) {
  if (array.null_count() == 0) return nullptr;
  if (array.offset() == 0) return array.null_bitmap();
  return FromArrow(
      arrow::internal::CopyBitmap(Pool(), array.null_bitmap_data(), array.offset(), array.length()));
}

}  // namespace bergy
