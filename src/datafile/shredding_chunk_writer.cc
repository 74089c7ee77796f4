// MakeShreddingChunkWriter: nested rows into the levels and values of one leaf.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "datafile/chunk_writer.h"
#include "schema/value.h"

namespace bergy {
namespace {

// The entries of a leaf column, worked out one level of nesting at a time.
struct Shredded {
  static constexpr int32_t kAbsent = -1;

  std::vector<int32_t> slots;  // In the array reached so far; absent below a null or an empty list.
  std::vector<int16_t> definitions;
  std::vector<int16_t> repetitions;

  void EnterOptional(const arrow::Array& array) {
    const bool has_nulls = array.null_count() > 0;
    for (size_t i = 0; i < slots.size(); ++i) {
      if (has_nulls && slots[i] != kAbsent && array.IsNull(slots[i])) slots[i] = kAbsent;
      definitions[i] = static_cast<int16_t>(definitions[i] + (slots[i] == kAbsent ? 0 : 1));
    }
  }

  void EnterList(const arrow::ListArray& list, int16_t depth) {
    Shredded inner;
    for (size_t i = 0; i < slots.size(); ++i) {
      const int32_t length = slots[i] == kAbsent ? 0 : list.value_length(slots[i]);
      for (int32_t element = 0; element < std::max(length, 1); ++element) {
        inner.slots.push_back(length == 0 ? kAbsent : list.value_offset(slots[i]) + element);
        inner.definitions.push_back(static_cast<int16_t>(definitions[i] + (length == 0 ? 0 : 1)));
        inner.repetitions.push_back(element == 0 ? repetitions[i] : depth);
      }
    }
    *this = std::move(inner);
  }
};

template <typename Physical, typename CellAt>
int64_t WriteCells(parquet::ColumnWriter& writer, const Shredded& entries, const CellAt& cell_at) {
  using Cell = Physical::c_type;
  const auto cells = std::make_unique_for_overwrite<Cell[]>(
      entries.slots.size());  // NOLINT(*-c-arrays): vector<bool> would not do.
  size_t count = 0;
  for (const int32_t slot : entries.slots) {
    if (slot != Shredded::kAbsent) cells[count++] = cell_at(slot);
  }
  static_cast<parquet::TypedColumnWriter<Physical>&>(writer).WriteBatch(
      std::ssize(entries.slots), entries.definitions.data(), entries.repetitions.data(), cells.get());
  if constexpr (std::is_floating_point_v<Cell>)
    return std::count_if(cells.get(), cells.get() + count, [](Cell cell) { return std::isnan(cell); });
  return 0;
}

// A narrow decimal is the low bytes of its wide form.
template <typename Physical>
int64_t WriteNumbers(parquet::ColumnWriter& writer, const Shredded& entries, const arrow::Array& array) {
  const int64_t stride = array.type()->byte_width();
  const auto* bytes = array.data()->GetValues<uint8_t>(1, array.offset() * stride);
  return WriteCells<Physical>(writer, entries, [=](int32_t slot) {
    typename Physical::c_type cell{};
    std::memcpy(&cell, bytes + (slot * stride), sizeof cell);
    return cell;
  });
}

int64_t WriteFixedLength(parquet::ColumnWriter& writer, const Shredded& entries, const arrow::Array& array) {
  const auto& values = static_cast<const arrow::FixedSizeBinaryArray&>(array);
  if (array.type_id() != arrow::Type::DECIMAL128) {
    return WriteCells<parquet::FLBAType>(writer, entries,
                                         [&](int32_t slot) { return parquet::FLBA(values.GetValue(slot)); });
  }
  const size_t width = writer.descr()->type_length();
  std::vector<uint8_t> big_endian(entries.slots.size() * width);
  uint8_t* next = big_endian.data();
  return WriteCells<parquet::FLBAType>(writer, entries, [&](int32_t slot) {
    const uint8_t* little_endian = values.GetValue(slot);
    return parquet::FLBA(std::exchange(next, std::reverse_copy(little_endian, little_endian + width, next)));
  });
}

int64_t WriteValues(parquet::ColumnWriter& writer, const Shredded& entries, const arrow::Array& array) {
  switch (writer.type()) {
    case parquet::Type::INT32: return WriteNumbers<parquet::Int32Type>(writer, entries, array);
    case parquet::Type::INT64: return WriteNumbers<parquet::Int64Type>(writer, entries, array);
    case parquet::Type::FLOAT: return WriteNumbers<parquet::FloatType>(writer, entries, array);
    case parquet::Type::DOUBLE: return WriteNumbers<parquet::DoubleType>(writer, entries, array);
    case parquet::Type::BOOLEAN:
      return WriteCells<parquet::BooleanType>(writer, entries, [&](int32_t slot) {
        return static_cast<const arrow::BooleanArray&>(array).Value(slot);
      });
    case parquet::Type::BYTE_ARRAY:
      return WriteCells<parquet::ByteArrayType>(writer, entries, [&](int32_t slot) {
        // The writer's statistics take a string with no address for a missing one.
        const std::string_view text = static_cast<const arrow::BinaryArray&>(array).GetView(slot);
        return parquet::ByteArray(text.empty() ? std::string_view("") : text);
      });
    default: return WriteFixedLength(writer, entries, array);
  }
}

// Returns how many NaNs it wrote.
int64_t WriteLeaf(parquet::ColumnWriter& writer, const arrow::RecordBatch& batch,
                  std::span<const Field> fields, const FieldPath& leaf) {
  const size_t rows = batch.num_rows();
  Shredded entries{std::vector<int32_t>(rows), std::vector<int16_t>(rows), std::vector<int16_t>(rows)};
  std::ranges::iota(entries.slots, 0);
  ArrayPtr array = batch.column(leaf.positions[0]);
  const Field* field = &fields[leaf.positions[0]];
  int16_t depth = 0;
  for (const int position : std::span(leaf.positions).subspan(1)) {
    if (!field->required) entries.EnterOptional(*array);
    if (IsRepeated(field->type.id)) {
      const auto& list = static_cast<const arrow::ListArray&>(*array);
      entries.EnterList(list, ++depth);
      array = ArrayPtr(list.values());
    }
    if (field->type.id != TypeId::kList)
      array = ArrayPtr(static_cast<const arrow::StructArray&>(*array).field(position));
    field = &field->type.fields[position];
  }
  if (!field->required) entries.EnterOptional(*array);
  return WriteValues(writer, entries, *array);
}

class ShreddingChunkWriter final : public ChunkWriter {
 public:
  explicit ShreddingChunkWriter(const ChunkOutlet& outlet)
      : fields_(outlet.layout.fields),
        leaf_(outlet.leaf),
        writer_(parquet::ColumnWriter::Make(&outlet.metadata, outlet.open_pages(/*is_buffered=*/true),
                                            outlet.layout.properties.get(), outlet.bloom_filter)) {}

  Result<int64_t> Write(const arrow::RecordBatch& batch) override {
    return WriteLeaf(*writer_, batch, fields_, leaf_);
  }
  Result<int64_t> Close() override { return writer_->Close(); }

  // What is not yet in a page is counted as if it will shrink by half.
  int64_t size() const override {
    return writer_->total_compressed_bytes() + writer_->total_compressed_bytes_written() +
           ((writer_->estimated_buffered_value_bytes() + writer_->estimated_buffered_dict_bytes()) / 2);
  }
  // Buffers grow by doubling, and a dictionary's hash table is several times its values.
  int64_t memory() const override {
    constexpr int64_t kLeastBytes = 200 << 10;
    return kLeastBytes + (2 * size()) + (2 * writer_->estimated_buffered_value_bytes()) +
           (10 * writer_->estimated_buffered_dict_bytes());
  }

 private:
  std::span<const Field> fields_;
  const FieldPath& leaf_;
  std::shared_ptr<parquet::ColumnWriter> writer_;
};

}  // namespace

std::unique_ptr<ChunkWriter> MakeShreddingChunkWriter(const ChunkOutlet& outlet) {
  return std::make_unique<ShreddingChunkWriter>(outlet);
}

}  // namespace bergy
