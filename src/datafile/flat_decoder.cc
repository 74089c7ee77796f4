#include "datafile/flat_decoder.h"

#include <arrow/buffer_builder.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/bitmap_builders.h>
#include <parquet/column_reader.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/text.h"
#include "schema/value.h"

namespace bergy {
namespace {

using ArrowTypePtr = std::shared_ptr<arrow::DataType>;

// Parquet stores only the values that are not null, and a level for each row that says which those are.
class Levels {
 public:
  explicit Levels(const parquet::ColumnDescriptor& column) : optional_(column.max_definition_level() > 0) {}

  // Calls `read(rows wanted, levels out, values so far, values read out)`, which gives the rows that it
  // read, until there are enough.
  template <typename ReadSome>
  Status Read(int64_t rows, const ReadSome& read) {
    levels_.resize(rows);
    present_ = 0;
    for (int64_t done = 0; done < rows;) {
      int64_t values = 0;
      const int64_t got = TRY(read(rows - done, optional_ ? &levels_[done] : nullptr, present_, &values));
      if (got <= 0) return Corrupt("a column has fewer values than its row group has rows");
      done += got;
      present_ += values;
    }
    const bool agrees = present_ == rows || (optional_ && std::ranges::count(levels_, 1) == present_);
    return agrees ? Status() : Corrupt("a column's values and null flags differ in number");
  }

  int64_t nulls() const { return std::ssize(levels_) - present_; }

  BufferPtr Validity() const {
    if (nulls() == 0) return nullptr;
    BufferPtr bits = Allocate(arrow::bit_util::BytesForBits(std::ssize(levels_)));
    uint8_t* out = bits->mutable_data();
    std::memset(out, 0, bits->size());
    for (size_t i = 0; i < levels_.size(); ++i)
      out[i / 8] |= static_cast<uint8_t>((levels_[i] == 1 ? 1U : 0U) << (i % 8));
    return bits;
  }

  // Moves packed values to their rows, in place, and zeroes the nulls.
  template <typename Cell>
  void Spread(Cell* values) const {
    for (int64_t row = std::ssize(levels_), left = present_; row > left;) {
      --row;
      values[row] = levels_[row] == 1 ? values[--left] : Cell{};
    }
  }

 private:
  bool optional_;
  std::vector<int16_t> levels_;
  int64_t present_ = 0;
};

template <typename Physical>
using Reader = parquet::TypedColumnReader<Physical>;

template <typename Physical>
FlatDecoder FixedWidthDecoder(const std::shared_ptr<parquet::ColumnReader>& column, ArrowTypePtr type) {
  using Cell = Physical::c_type;
  return [levels = Levels(*column->descr()), reader = std::static_pointer_cast<Reader<Physical>>(column),
          type = std::move(type)](int64_t rows) mutable -> Result<ArrayPtr> {
    const BufferPtr buffer = Allocate(rows * sizeof(Cell));
    Cell* const cells = buffer->mutable_data_as<Cell>();
    TRY(levels.Read(rows,
                    [&](int64_t wanted, int16_t* out, int64_t present, int64_t* values) -> Result<int64_t> {
                      return reader->ReadBatch(wanted, out, nullptr, cells + present, values);
                    }));
    levels.Spread(cells);
    return arrow::MakeArray(arrow::ArrayData::Make(type, rows, {levels.Validity(), buffer}, levels.nulls()));
  };
}

FlatDecoder BooleanDecoder(const std::shared_ptr<parquet::ColumnReader>& column) {
  return [bytes = FixedWidthDecoder<parquet::BooleanType>(column, arrow::uint8())](
             int64_t rows) mutable -> Result<ArrayPtr> {
    const std::shared_ptr<arrow::ArrayData> data = TRY(bytes(rows))->data();
    data->type = arrow::boolean();
    data->buffers[1] =
        TRY(FromArrow(arrow::internal::BytesToBits(std::span(data->GetValues<uint8_t>(1), rows), Pool())));
    return arrow::MakeArray(data);
  };
}

// Decimals are stored as big-endian numbers of the fewest bytes that their precision needs.
FlatDecoder FixedLengthDecoder(const std::shared_ptr<parquet::ColumnReader>& column, ArrowTypePtr type) {
  return [levels = Levels(*column->descr()),
          reader = std::static_pointer_cast<Reader<parquet::FLBAType>>(column), type = std::move(type),
          stored = std::vector<parquet::FLBA>()](int64_t rows) mutable -> Result<ArrayPtr> {
    const size_t stored_width = reader->descr()->type_length();
    const int64_t width = type->byte_width();
    const BufferPtr buffer = Allocate(rows * width);
    uint8_t* out = buffer->mutable_data();
    stored.resize(rows);
    TRY(levels.Read(
        rows, [&](int64_t wanted, int16_t* definitions, int64_t, int64_t* values) -> Result<int64_t> {
          const int64_t got = reader->ReadBatch(wanted, definitions, nullptr, stored.data(), values);
          const parquet::FLBA* value = stored.data();
          for (int64_t row = 0; row < got; ++row, out += width) {
            if (definitions != nullptr && definitions[row] != 1) {
              std::memset(out, 0, width);
            } else if (type->id() == arrow::Type::DECIMAL128) {
              const Int128 number =
                  DecimalFromBytes({reinterpret_cast<const char*>(value++->ptr), stored_width});
              std::memcpy(out, &number, sizeof number);
            } else {
              std::memcpy(out, value++->ptr, width);
            }
          }
          return got;
        }));
    return arrow::MakeArray(arrow::ArrayData::Make(type, rows, {levels.Validity(), buffer}, levels.nulls()));
  };
}

// Copies strings out of the reader's pages, which do not last.
class StringCollector {
 public:
  explicit StringCollector(int64_t rows)
      : offsets_(Allocate((rows + 1) * 4)), lengths_(offsets_->mutable_data_as<int32_t>() + 1) {}

  Status Add(std::span<const parquet::ByteArray> strings) {
    int64_t total = 0;
    for (const parquet::ByteArray& string : strings) total += string.len;
    if (bytes_.length() + total > INT32_MAX)
      return Unsupported("a few rows of one column together exceed 2 GB");
    TRY(FromArrow(bytes_.Reserve(total)));
    bool splits_character = false;
    for (const parquet::ByteArray& string : strings) {
      if (string.len > 0) {
        bytes_.UnsafeAppend(string.ptr, string.len);
        splits_character |= IsUtf8Continuation(static_cast<char>(string.ptr[0]));
      }
      lengths_[count_++] = static_cast<int32_t>(string.len);
    }
    splits_character_ |= splits_character;
    return {};
  }

  Result<ArrayPtr> Finish(const ArrowTypePtr& type, const Levels* levels) {
    const int64_t nulls = levels != nullptr ? levels->nulls() : 0;
    if (levels != nullptr) levels->Spread(lengths_);
    lengths_[-1] = 0;
    std::partial_sum(lengths_, lengths_ + count_ + nulls, lengths_);
    const BufferPtr bytes = TRY(FromArrow(bytes_.FinishWithLength(bytes_.length(), /*shrink_to_fit=*/false)));
    if (type->id() == arrow::Type::STRING && (splits_character_ || !IsValidUtf8(std::string_view(*bytes))))
      return Corrupt("a string column is not valid UTF-8");
    const BufferPtr validity = levels != nullptr ? levels->Validity() : nullptr;
    return arrow::MakeArray(arrow::ArrayData::Make(type, count_ + nulls, {validity, offsets_, bytes}, nulls));
  }

 private:
  BufferPtr offsets_;
  int32_t* lengths_;  // Become the offsets from the second on.
  int64_t count_ = 0;
  // The strings are checked as one text, in which the halves of a character would pass.
  bool splits_character_ = false;
  arrow::BufferBuilder bytes_{Pool()};
};

FlatDecoder StringDecoder(const std::shared_ptr<parquet::ColumnReader>& column, ArrowTypePtr type) {
  return [levels = Levels(*column->descr()),
          reader = std::static_pointer_cast<parquet::ByteArrayReader>(column), type = std::move(type),
          strings = std::vector<parquet::ByteArray>()](int64_t rows) mutable -> Result<ArrayPtr> {
    strings.resize(rows);
    StringCollector collector(rows);
    TRY(levels.Read(rows, [&](int64_t wanted, int16_t* out, int64_t, int64_t* values) -> Result<int64_t> {
      const int64_t got = reader->ReadBatch(wanted, out, nullptr, strings.data(), values);
      TRY(collector.Add(std::span(strings).first(*values)));
      return got;
    }));
    return collector.Finish(type, &levels);
  };
}

FlatDecoder DictionaryDecoder(const std::shared_ptr<parquet::ColumnReader>& column, ArrowTypePtr type) {
  return
      [levels = Levels(*column->descr()), reader = std::static_pointer_cast<parquet::ByteArrayReader>(column),
       type = std::move(type), dictionary = ArrayPtr()](int64_t rows) mutable -> Result<ArrayPtr> {
        const BufferPtr buffer = Allocate(rows * 4);
        auto* const indices = buffer->mutable_data_as<int32_t>();
        const parquet::ByteArray* entries = nullptr;
        int32_t entry_count = 0;
        TRY(levels.Read(
            rows, [&](int64_t wanted, int16_t* out, int64_t present, int64_t* values) -> Result<int64_t> {
              return reader->ReadBatchWithDictionary(wanted, out, nullptr, indices + present, values,
                                                     &entries, &entry_count);
            }));
        if (!dictionary) {
          StringCollector collector(entry_count);
          TRY(collector.Add({entries, static_cast<size_t>(entry_count)}));
          dictionary = TRY(collector.Finish(type, nullptr));
        }
        uint32_t highest = 0;
        for (const int32_t index : std::span(indices, rows - levels.nulls()))
          highest = std::max<uint32_t>(highest, index);
        if (rows > levels.nulls() && highest >= dictionary->length())
          return Corrupt("an index lies outside its dictionary");
        levels.Spread(indices);
        const auto data = arrow::ArrayData::Make(arrow::dictionary(arrow::int32(), type), rows,
                                                 {levels.Validity(), buffer}, levels.nulls());
        data->dictionary = dictionary->data();
        return arrow::MakeArray(data);
      };
}

// Null for a type that is not stored as its Arrow values are.
ArrowTypePtr CompactTypeOf(const parquet::ColumnDescriptor& column) {
  const parquet::LogicalType& logical = *column.logical_type();
  const bool is_wide = column.physical_type() == parquet::Type::INT64;
  switch (column.physical_type()) {
    case parquet::Type::BOOLEAN: return arrow::boolean();
    case parquet::Type::FIXED_LEN_BYTE_ARRAY:
      if (logical.is_decimal() && column.type_length() <= 16)
        return arrow::decimal128(column.type_precision(), column.type_scale());
      return logical.is_none() || logical.is_UUID() ? arrow::fixed_size_binary(column.type_length())
                                                    : nullptr;
    case parquet::Type::FLOAT: return arrow::float32();
    case parquet::Type::DOUBLE: return arrow::float64();
    case parquet::Type::BYTE_ARRAY:
      if (logical.is_string()) return arrow::utf8();
      return logical.is_none() ? arrow::binary() : nullptr;
    case parquet::Type::INT32:
    case parquet::Type::INT64: break;
    default: return nullptr;
  }
  if (logical.is_none() ||
      (logical.is_int() && static_cast<const parquet::IntLogicalType&>(logical).is_signed())) {
    return is_wide ? arrow::int64() : arrow::int32();
  }
  if (logical.is_date()) return arrow::date32();
  if (logical.is_decimal())
    return (is_wide ? arrow::decimal64 : arrow::decimal32)(column.type_precision(), column.type_scale());
  using Unit = parquet::LogicalType::TimeUnit;
  if (logical.is_time() && static_cast<const parquet::TimeLogicalType&>(logical).time_unit() == Unit::MICROS)
    return arrow::time64(arrow::TimeUnit::MICRO);
  if (!logical.is_timestamp()) return nullptr;
  const auto& timestamp = static_cast<const parquet::TimestampLogicalType&>(logical);
  if (timestamp.time_unit() == Unit::MILLIS || timestamp.is_from_converted_type()) return nullptr;
  return arrow::timestamp(
      timestamp.time_unit() == Unit::NANOS ? arrow::TimeUnit::NANO : arrow::TimeUnit::MICRO,
      timestamp.is_adjusted_to_utc() ? "UTC" : "");
}

}  // namespace

bool HasFlatDecoder(const parquet::ColumnDescriptor& column) {
  return column.max_repetition_level() == 0 && CompactTypeOf(column);
}

FlatDecoder MakeFlatDecoder(parquet::RowGroupReader& row_group, int leaf) {
  const parquet::ColumnDescriptor& column = *row_group.metadata()->schema()->Column(leaf);
  ArrowTypePtr type = CompactTypeOf(column);
  switch (column.physical_type()) {
    case parquet::Type::BOOLEAN: return BooleanDecoder(row_group.Column(leaf));
    case parquet::Type::FIXED_LEN_BYTE_ARRAY:
      return FixedLengthDecoder(row_group.Column(leaf), std::move(type));
    case parquet::Type::INT32:
      return FixedWidthDecoder<parquet::Int32Type>(row_group.Column(leaf), std::move(type));
    case parquet::Type::INT64:
      return FixedWidthDecoder<parquet::Int64Type>(row_group.Column(leaf), std::move(type));
    case parquet::Type::FLOAT:
      return FixedWidthDecoder<parquet::FloatType>(row_group.Column(leaf), std::move(type));
    case parquet::Type::DOUBLE:
      return FixedWidthDecoder<parquet::DoubleType>(row_group.Column(leaf), std::move(type));
    default: break;
  }
  const auto reader = row_group.ColumnWithExposeEncoding(leaf, parquet::ExposedEncoding::DICTIONARY);
  const bool all_in_dictionary = reader->GetExposedEncoding() == parquet::ExposedEncoding::DICTIONARY;
  return (all_in_dictionary ? DictionaryDecoder : StringDecoder)(reader, std::move(type));
}

}  // namespace bergy
