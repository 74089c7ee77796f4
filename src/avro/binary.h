// Avro's binary encoding.
#pragma once

#include <string>
#include <string_view>

#include "avro/avro_schema.h"
#include "schema/datum.h"

namespace bergy {

// What may be read into one batch. A null, an enum's symbol and an empty record take far more in memory than
// in the file.
struct AvroAllowance {
  explicit AvroAllowance(int64_t limit);

  bool is_spent() const { return bytes_left < 0 || values_left < 0; }

  int64_t memory_limit;
  int64_t bytes_left;       // For nulls and symbols.
  int64_t values_left = 0;  // In the cell that is being read.
};

// Never reads outside its bytes. After any fault it yields zeros and ok() is false, so a caller checks
// once a record.
class AvroDecoder {
 public:
  // Items of no bytes exist, but not by the million; a loop over them would otherwise have no bound.
  static constexpr int64_t kMostEmptyItems = 1 << 16;

  explicit AvroDecoder(std::string_view bytes) : at_(bytes.begin()), end_(bytes.end()) {}

  bool ok() const { return ok_; }
  size_t remaining() const { return end_ - at_; }
  std::string_view rest() const { return {at_, end_}; }
  void Fail() {
    ok_ = false;
    at_ = end_;
  }

  [[gnu::always_inline]] int64_t Long() {
    // Most numbers are field ids, lengths and choices, which take one byte.
    const bool is_short = at_ != end_ && static_cast<uint8_t>(*at_) < 0x80;
    const uint64_t bits = is_short ? static_cast<uint8_t>(*at_++) : Varint();
    return static_cast<int64_t>((bits >> 1U) ^ -(bits & 1U));
  }

  std::string_view Fixed(int64_t size) {
    if (static_cast<uint64_t>(size) > remaining()) {
      Fail();
      return {};
    }
    at_ += size;
    return {at_ - size, at_};
  }

  std::string_view Bytes() { return Fixed(Long()); }

  // Reads a union's choice. Any other type is its own answer.
  const AvroType& Branch(const AvroType& type) {
    if (type.kind != AvroType::Kind::kUnion) return type;
    const auto index = static_cast<uint64_t>(Long());
    if (index < type.children.size()) return type.children[index];
    Fail();
    return type;
  }

  // The count of an array's or map's next items; 0 at its end.
  int64_t ItemCount() {
    int64_t count = Long();
    if (count < 0 && count != INT64_MIN) {
      count = -count;
      Long();  // The items' size in bytes.
    }
    if (static_cast<uint64_t>(count) > remaining() + kMostEmptyItems) Fail();
    return ok_ ? count : 0;
  }

  // These take a type that has been through Branch, and fail if it is of another kind.
  int64_t Integer(const AvroType& type) {
    if (!type.is_integer()) Fail();
    return Long();
  }
  std::string_view Text(const AvroType& type) {
    if (type.kind == AvroType::Kind::kFixed) return Fixed(type.size);
    if (type.kind != AvroType::Kind::kString && type.kind != AvroType::Kind::kBytes) Fail();
    return Bytes();
  }
  // A primitive, as the given Iceberg type.
  Value ValueAs(const AvroType& type, const Type& wanted);

  // Any value, as the type that FieldFromAvro gave for it. It fails once the allowance is spent.
  Datum ReadDatum(const AvroType& type, const Type& as, AvroAllowance& allowance);

  void Skip(const AvroType& type);

 private:
  [[gnu::always_inline]] uint64_t Varint() {
    uint64_t bits = 0;
    for (unsigned shift = 0; shift < 64 && at_ != end_; shift += 7) {
      const auto byte = static_cast<uint8_t>(*at_++);
      bits |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return bits;
    }
    Fail();
    return 0;
  }

  Datum ReadNested(const AvroType& type, const Type& as, AvroAllowance& allowance);
  void SkipLongs(int64_t count);
  void SkipItems(const AvroType& item, int64_t count);

  const char* at_;
  const char* end_;
  bool ok_ = true;
};

void PutLong(std::string& out, int64_t number);
void PutBytes(std::string& out, std::string_view bytes);
// As AvroSchemaOf declares the fields. Fails for a null in a required one.
Status PutRecord(std::string& out, const Datum& record, std::span<const Field> fields);

}  // namespace bergy
