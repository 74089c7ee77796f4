#include "manifest/packed_entries.h"

#include <algorithm>
#include <tuple>

#include "manifest/avro_file.h"

namespace bergy {
namespace {

// The arrays are written again in Avro, as these types, so that a view of them is like any other.
AvroType ArrayOf(AvroType item) { return {.kind = AvroType::Kind::kArray, .children = {std::move(item)}}; }
AvroType MetricsOf(AvroType::Kind metric) {
  return ArrayOf({.kind = AvroType::Kind::kRecord, .children = {{AvroType::Kind::kInt}, {metric}}});
}

// All that a view's entry holds but its partition, in which 0 and -0 are equal and yet not the same.
template <typename Entry>
auto FieldsOf(Entry& entry) {
  auto& file = entry.file;
  return std::tie(entry.status, entry.snapshot_id, entry.sequence_number, entry.file_sequence_number,
                  file.content, file.path, file.format, file.spec_id, file.record_count, file.size,
                  file.key_metadata, file.equality_ids, file.sort_order_id, file.first_row_id,
                  file.referenced_data_file, file.content_offset, file.content_size, file.seal);
}
constexpr auto kEachField =
    std::make_index_sequence<std::tuple_size_v<decltype(FieldsOf(std::declval<ManifestEntry&>()))>>();

template <typename T>
concept Integer64 = std::is_enum_v<T> || (std::is_integral_v<T> && sizeof(T) <= sizeof(int64_t));

// Each Pack writes a value and makes `last` equal to it. Its Unpack does the same to its own `last`.

template <typename T>
void Pack(std::string& out, const T& value, T& last) {
  if constexpr (Integer64<T>) {
    PutLong(out, static_cast<int64_t>(value));
  } else {
    static_assert(std::is_trivially_copyable_v<T>);
    out.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  last = value;
}

template <typename T>
void Unpack(AvroDecoder& in, T& last) {
  if constexpr (Integer64<T>) {
    last = static_cast<T>(in.Long());
  } else {
    in.Fixed(sizeof last).copy(reinterpret_cast<char*>(&last), sizeof last);
  }
}

// Paths mostly begin alike.
void Pack(std::string& out, const std::string& text, std::string& last) {
  const int64_t shared = std::ranges::mismatch(text, last).in1 - text.begin();
  PutLong(out, shared);
  PutBytes(out, std::string_view(text).substr(shared));
  last = text;
}

void Unpack(AvroDecoder& in, std::string& last) {
  last.erase(in.Long());
  last += in.Bytes();
}

template <typename T>
void Pack(std::string& out, const std::optional<T>& value, std::optional<T>& last) {
  PutLong(out, value ? 1 : 0);
  if (!value) return last.reset();
  Pack(out, *value, last ? *last : last.emplace());
}

template <typename T>
void Unpack(AvroDecoder& in, std::optional<T>& last) {
  if (in.Long() == 0) return last.reset();
  Unpack(in, last ? *last : last.emplace());
}

template <size_t kIndex = 0>
void BecomeAlternative(Value& value, size_t index) {
  if (value.index() == index) return;
  if (index == kIndex) {
    value.emplace<kIndex>();
  } else if constexpr (kIndex + 1 < std::variant_size_v<Value>) {
    BecomeAlternative<kIndex + 1>(value, index);
  }
}

void Pack(std::string& out, const Value& value, Value& last) {
  PutLong(out, static_cast<int64_t>(value.index()));
  BecomeAlternative(last, value.index());
  std::visit([&]<typename T>(T& held) { Pack(out, std::get<T>(value), held); }, last);
}

void Unpack(AvroDecoder& in, Value& last) {
  BecomeAlternative(last, in.Long());
  std::visit([&](auto& held) { Unpack(in, held); }, last);
}

template <typename T>
void Pack(std::string& out, const std::vector<T>& items, std::vector<T>& last) {
  PutLong(out, std::ssize(items));
  last.resize(items.size());
  for (size_t i = 0; i < items.size(); ++i) Pack(out, items[i], last[i]);
}

template <typename T>
void Unpack(AvroDecoder& in, std::vector<T>& last) {
  last.resize(in.Long());
  for (T& item : last) Unpack(in, item);
}

// A bit for each field that differs from the last entry's, and then those fields.
template <size_t... kField>
void PackChanges(std::string& out, const ManifestEntry& entry, ManifestEntry& last,
                 std::index_sequence<kField...> /*fields*/) {
  const auto now = FieldsOf(entry);
  const auto before = FieldsOf(last);
  const uint64_t changed = ((uint64_t{std::get<kField>(now) != std::get<kField>(before)} << kField) | ...);
  PutLong(out, static_cast<int64_t>(changed));
  (((changed >> kField) % 2 == 0 ? void() : Pack(out, std::get<kField>(now), std::get<kField>(before))), ...);
}

template <size_t... kField>
void UnpackChanges(AvroDecoder& in, ManifestEntry& last, std::index_sequence<kField...> /*fields*/) {
  const auto fields = FieldsOf(last);
  const auto changed = static_cast<uint64_t>(in.Long());
  (((changed >> kField) % 2 == 0 ? void() : Unpack(in, std::get<kField>(fields))), ...);
}

}  // namespace

void EntryPacker::Add(const EntryView& view) {
  PackChanges(packed_, view.entry, last_, kEachField);
  Pack(packed_, view.entry.file.partition, last_.file.partition);
  AddSplitOffsets(view.split_offsets);
  PutLong(packed_, std::ssize(field_ids_));
  if (field_ids_.empty()) return;
  for (const EncodedArray* counts : {&view.sizes, &view.values, &view.nulls, &view.nans})
    AddMetrics<int64_t>(*counts);
  for (const EncodedArray* bounds : {&view.lower, &view.upper}) AddMetrics<std::string_view>(*bounds);
}

template <typename Metric>
void EntryPacker::AddMetrics(const EncodedArray& map) {
  array_.clear();
  size_t found = 0;
  is_intact_ &= VisitMetrics<Metric>(map, [&](int id, Metric metric) {
    if (!std::ranges::contains(field_ids_, id)) return false;
    PutLong(array_, 1);
    PutLong(array_, id);
    if constexpr (std::is_same_v<Metric, int64_t>) {
      PutLong(array_, metric);
    } else {
      PutBytes(array_, metric);
    }
    return ++found == field_ids_.size();
  });
  PutLong(array_, 0);
  PutBytes(packed_, array_);
}

void EntryPacker::AddSplitOffsets(const EncodedArray& offsets) {
  array_.clear();
  if (offsets.type != nullptr) {
    AvroDecoder decoder(offsets.bytes);
    ReadItems(decoder, *offsets.type, [&](const AvroType& item) {
      PutLong(array_, 1);
      PutLong(array_, decoder.Integer(item));
    });
    is_intact_ &= decoder.ok();
  }
  PutLong(array_, 0);
  PutBytes(packed_, array_);
}

std::optional<std::string> EntryPacker::Finish() && {
  packed_.shrink_to_fit();
  return is_intact_ ? std::optional(std::move(packed_)) : std::nullopt;
}

Status VisitPacked(std::string_view packed, const EntryVisitor& visit) {
  static const AvroType kOffsets = ArrayOf({AvroType::Kind::kLong});
  static const AvroType kCounts = MetricsOf(AvroType::Kind::kLong);
  static const AvroType kBounds = MetricsOf(AvroType::Kind::kBytes);
  EntryView view;
  for (AvroDecoder in(packed); in.remaining() > 0;) {
    UnpackChanges(in, view.entry, kEachField);
    Unpack(in, view.entry.file.partition);
    view.split_offsets = {&kOffsets, in.Bytes()};
    if (in.Long() > 0) {
      for (EncodedArray* counts : {&view.sizes, &view.values, &view.nulls, &view.nans})
        *counts = {&kCounts, in.Bytes()};
      for (EncodedArray* bounds : {&view.lower, &view.upper}) *bounds = {&kBounds, in.Bytes()};
    }
    TRY(visit(view));
  }
  return {};
}

}  // namespace bergy
