// Iceberg's types and Arrow's arrays as DuckDB's types and vectors.
#pragma once

#include <array>

#include "columns/batches.h"
#include "schema/value.h"
#include "sql/duckdb_api.h"

namespace bergy {

// DuckDB keeps a uuid as a signed number that sorts as its bytes do.
inline constexpr Uint128 kUuidSignBit = Uint128{1} << 127U;

duck::Owned<duck::LogicalType> LogicalTypeOf(const Type& type);
// Of a flat type that Iceberg has; else unknown.
Type FlatTypeOf(duck::LogicalType* type);
// The name of a type within this one that would not survive the way to Arrow; empty if there is none.
std::string_view UnexportableTypeIn(duck::LogicalType* type);

// The field of a result, with the JSON in it marked as that.
std::shared_ptr<arrow::Field> WithJsonMarked(const std::shared_ptr<arrow::Field>& field,
                                             duck::LogicalType* logical);
// DuckDB hands uuids and JSON to Arrow as strings. Puts them back, JSON as variant, into a type that was
// read from there.
void RestoreStringTypes(Type& type, duck::LogicalType* logical);

// DuckDB's string: a short one in place, or a prefix and the address of a long one.
struct DuckString {
  uint32_t length;
  std::array<char, 12> content;
};

// Fills vectors of one column from plain or compact arrays. Long strings are not copied, so the array
// must live until DuckDB asks for the next chunk.
class VectorFiller {
 public:
  explicit VectorFiller(Type type);

  void Fill(duck::Vector* vector, const arrow::Array& array, int64_t first, int64_t count);

 private:
  void FillValues(duck::Vector* vector, const arrow::Array& array, int64_t first, int64_t count);
  void FillFromDictionary(DuckString* out, const arrow::Array& array, int64_t first, int64_t count);
  void FillList(duck::Vector* vector, const arrow::ListArray& list, int64_t first, int64_t count);

  Type type_;
  std::vector<VectorFiller> children_;
  std::shared_ptr<arrow::ArrayData> dictionary_;
  std::vector<DuckString> dictionary_strings_;
};

// A cell of a flat vector of the type that FlatTypeOf gave.
Value ValueIn(duck::Vector* vector, const Type& type, uint64_t row);

}  // namespace bergy
