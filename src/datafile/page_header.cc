#include "datafile/page_header.h"

#include <array>
#include <utility>

#include "avro/binary.h"

namespace bergy {
namespace {

enum class Wire : uint8_t {
  kStop,
  kTrue,
  kFalse,
  kByte,
  kI16,
  kI32,
  kI64,
  kDouble,
  kBinary,
  kList,
  kSet,
  kMap,
  kStruct
};

// A struct's numbers and flags, by field id.
using ThriftNumbers = std::array<std::optional<int64_t>, 9>;

// Thrift's signed numbers are Avro's.
class ThriftReader {
 public:
  explicit ThriftReader(std::string_view bytes) : in_(bytes) {}

  bool ok() const { return in_.ok(); }
  size_t remaining() const { return in_.remaining(); }

  // The structs within it go to `inner`, if that is given.
  ThriftNumbers Struct(int depth, std::array<ThriftNumbers, 9>* inner = nullptr) {
    ThriftNumbers numbers;
    uint64_t id = 0;
    while (const uint8_t head = Byte()) {
      id = head >= 16 ? id + (head / 16) : static_cast<uint64_t>(in_.Long());
      const auto type = static_cast<Wire>(head % 16);
      if (id < numbers.size() && (type == Wire::kTrue || type == Wire::kFalse || type == Wire::kI32)) {
        numbers[id] = type == Wire::kI32 ? in_.Long() : int64_t{type == Wire::kTrue};
      } else if (id < numbers.size() && type == Wire::kStruct && inner != nullptr) {
        (*inner)[id] = Struct(depth + 1);
      } else if (type != Wire::kTrue && type != Wire::kFalse) {
        Skip(type, depth + 1);
      }
    }
    return numbers;
  }

  int32_t Count(const std::optional<int64_t>& number) {
    if (!number || *number < 0 || *number > INT32_MAX) in_.Fail();
    return static_cast<int32_t>(number.value_or(0));
  }

  template <typename Enum>
  Enum OneOf(const std::optional<int64_t>& number, Enum undefined) {
    return static_cast<Enum>(std::clamp<int32_t>(Count(number), 0, undefined));
  }

 private:
  uint8_t Byte() {
    const std::string_view byte = in_.Fixed(1);
    return byte.empty() ? 0 : byte[0];
  }

  int64_t Unsigned() {
    const int64_t number = in_.Long();
    return static_cast<int64_t>((static_cast<uint64_t>(number) << 1U) ^ (number < 0 ? ~uint64_t{0} : 0));
  }

  void Skip(Wire type, int depth) {
    constexpr int kDeepest = 16;
    if (depth > kDeepest) return in_.Fail();
    switch (type) {
      case Wire::kTrue:
      case Wire::kFalse:
      case Wire::kByte: in_.Fixed(1); break;
      case Wire::kI16:
      case Wire::kI32:
      case Wire::kI64: in_.Long(); break;
      case Wire::kDouble: in_.Fixed(8); break;
      case Wire::kBinary: in_.Fixed(Unsigned()); break;
      case Wire::kStruct: Struct(depth); break;
      case Wire::kList:
      case Wire::kSet: {
        const uint8_t head = Byte();
        for (int64_t count = head / 16 == 15 ? Unsigned() : head / 16; count > 0 && ok(); --count)
          Skip(static_cast<Wire>(head % 16), depth + 1);
        break;
      }
      default: in_.Fail();  // Parquet uses no maps.
    }
  }

  AvroDecoder in_;
};

}  // namespace

std::optional<PageHeader> ParsePageHeader(std::string_view bytes) {
  using parquet::Encoding;
  using parquet::PageType;
  ThriftReader thrift(bytes);
  std::array<ThriftNumbers, 9> inner;
  const ThriftNumbers outer = thrift.Struct(0, &inner);
  PageHeader header{.own_bytes = static_cast<int64_t>(bytes.size() - thrift.remaining()),
                    .type = thrift.OneOf(outer[1], PageType::UNDEFINED),
                    .plain_bytes = thrift.Count(outer[2]),
                    .stored_bytes = thrift.Count(outer[3]),
                    .crc = outer[4].transform([](int64_t crc) { return static_cast<uint32_t>(crc); })};
  if (header.type == PageType::DATA_PAGE || header.type == PageType::DICTIONARY_PAGE) {
    const ThriftNumbers& page = inner[header.type == PageType::DATA_PAGE ? 5 : 7];
    header.values = thrift.Count(page[1]);
    header.encoding = thrift.OneOf(page[2], Encoding::UNDEFINED);
  }
  if (header.type == PageType::DATA_PAGE) {
    header.definition_encoding = thrift.OneOf(inner[5][3], Encoding::UNDEFINED);
    header.repetition_encoding = thrift.OneOf(inner[5][4], Encoding::UNDEFINED);
  }
  if (header.type == PageType::DATA_PAGE_V2) {
    const ThriftNumbers& page = inner[8];
    header.values = thrift.Count(page[1]);
    header.nulls = thrift.Count(page[2]);
    header.rows = thrift.Count(page[3]);
    header.encoding = thrift.OneOf(page[4], Encoding::UNDEFINED);
    header.definition_bytes = thrift.Count(page[5]);
    header.repetition_bytes = thrift.Count(page[6]);
    header.is_compressed = page[7] != 0;
  }
  const int64_t level_bytes = int64_t{header.definition_bytes} + header.repetition_bytes;
  const bool is_sound = thrift.ok() && level_bytes <= std::min(header.plain_bytes, header.stored_bytes);
  return is_sound ? std::optional(header) : std::nullopt;
}

}  // namespace bergy
