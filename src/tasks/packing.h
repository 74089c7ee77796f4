// Values to bytes and back, exactly, for another process of the same version.
#pragma once

#include <bit>
#include <ranges>

#include "avro/binary.h"
#include "bergy/table.h"
#include "expr/expr.h"
#include "metadata/data_file.h"

namespace bergy {

// A struct is packed member by member. It has a function Members that ties them together, or one of
// these, whose bindings fail to compile when a member is added.
template <typename T, typename Struct>
concept Is = std::same_as<std::remove_const_t<T>, Struct>;

auto MembersOf(Is<ColumnMetrics> auto& column) {
  auto& [a, b, c, d, e, f, g] = column;
  return std::tie(a, b, c, d, e, f, g);
}
auto MembersOf(Is<FileSeal> auto& seal) { return std::tie(seal.whole, seal.footer); }
auto MembersOf(Is<DataFile> auto& file) {
  auto& [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q] = file;
  return std::tie(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q);
}
auto MembersOf(Is<Filter> auto& filter) {
  return std::tie(filter.op, filter.field_id, filter.type.id, filter.type.precision, filter.type.scale,
                  filter.type.length, filter.values, filter.children);
}
auto MembersOf(auto& value)
  requires requires { value.Members(); }
{
  return value.Members();
}

template <typename T>
inline constexpr bool kIsOptional = false;
template <typename T>
inline constexpr bool kIsOptional<std::optional<T>> = true;

template <typename T>
void Put(std::string& out, const T& value) {
  if constexpr (Is<T, std::string>) {
    PutBytes(out, value);
  } else if constexpr (Is<T, Value>) {
    Put(out, value.index());
    std::visit([&](const auto& held) { Put(out, held); }, value);
  } else if constexpr (Is<T, Int128>) {
    PutBytes(out, DecimalToBytes(value));
  } else if constexpr (Is<T, double>) {
    PutLong(out, std::bit_cast<int64_t>(value));
  } else if constexpr (std::is_scalar_v<T>) {
    PutLong(out, static_cast<int64_t>(value));
  } else if constexpr (kIsOptional<T>) {
    Put(out, value.has_value());
    if (value) Put(out, *value);
  } else if constexpr (std::ranges::range<T>) {
    Put(out, value.size());
    for (const auto& item : value) Put(out, item);
  } else if constexpr (!Is<T, std::monostate>) {
    std::apply([&](const auto&... members) { (Put(out, members), ...); }, MembersOf(value));
  }
}

template <typename T>
void Take(AvroDecoder& in, T& value) {
  if constexpr (Is<T, std::string>) {
    value = in.Bytes();
  } else if constexpr (Is<T, Value>) {
    const std::array<Value, std::variant_size_v<Value>> kinds = {Value(), false,     int64_t{0},
                                                                 0.0,     Int128{0}, std::string()};
    value = kinds[static_cast<uint64_t>(in.Long()) % kinds.size()];
    std::visit([&](auto& held) { Take(in, held); }, value);
  } else if constexpr (Is<T, Int128>) {
    value = DecimalFromBytes(in.Bytes());
  } else if constexpr (Is<T, double>) {
    value = std::bit_cast<double>(in.Long());
  } else if constexpr (std::is_scalar_v<T>) {
    value = static_cast<T>(in.Long());
  } else if constexpr (kIsOptional<T>) {
    if (in.Long() != 0) Take(in, value.emplace());
  } else if constexpr (std::ranges::range<T>) {
    for (int64_t left = in.Long(); left > 0 && in.ok(); --left) Take(in, value.emplace_back());
  } else if constexpr (!Is<T, std::monostate>) {
    std::apply([&](auto&... members) { (Take(in, members), ...); }, MembersOf(value));
  }
}

// Compresses the content, and adds what it is, its table, bergy's version and a checksum.
Result<std::string> Wrap(std::string_view kind, const Table& table, std::string_view content);
// Fails unless all of those agree.
Result<std::string> Unwrap(std::string_view kind, const Table& table, std::string_view encoded);

// T::kKind names it in errors.
template <typename T>
Result<std::string> Encode(const Table& table, const T& value) {
  std::string content;
  Put(content, value);
  return Wrap(T::kKind, table, content);
}

template <typename T>
Result<T> Decode(const Table& table, std::string_view encoded) {
  const std::string content = TRY(Unwrap(T::kKind, table, encoded));
  AvroDecoder in(content);
  T value;
  Take(in, value);
  if (!in.ok() || in.remaining() > 0) return Invalid("the {} is from another build of bergy", T::kKind);
  return value;
}

}  // namespace bergy
