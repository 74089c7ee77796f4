#include "sql/size_function.h"

namespace bergy {
namespace {

void CallSize(duck::FunctionInfo* info, duck::Chunk* input, duck::Vector* output) {
  duck::Vector* const argument = duck::duckdb_data_chunk_get_vector(input, 0);
  const duck::TypeCode type =
      duck::duckdb_get_type_id(Own(duck::duckdb_vector_get_column_type(argument)).get());
  if (type != duck::TypeCode::kList && type != duck::TypeCode::kMap) {
    duck::duckdb_scalar_function_set_error(info, "size takes a list or a map; for text, use length");
    return;
  }
  const auto* const entries = static_cast<const duck::ListEntry*>(duck::duckdb_vector_get_data(argument));
  auto* const sizes = static_cast<int32_t*>(duck::duckdb_vector_get_data(output));
  uint64_t* const valid = duck::duckdb_vector_get_validity(argument);
  duck::duckdb_vector_ensure_validity_writable(output);
  for (duck::Index row = 0; row < duck::duckdb_data_chunk_get_size(input); ++row) {
    if (duck::duckdb_validity_row_is_valid(valid, row)) {
      sizes[row] = static_cast<int32_t>(entries[row].length);
    } else {
      duck::duckdb_validity_set_row_invalid(duck::duckdb_vector_get_validity(output), row);
    }
  }
}

}  // namespace

Status RegisterSizeFunction(duck::Connection* connection) {
  const auto function = Own(duck::duckdb_create_scalar_function());
  duck::duckdb_scalar_function_set_name(function.get(), "bergy_size");
  duck::duckdb_scalar_function_add_parameter(
      function.get(), Own(duck::duckdb_create_logical_type(duck::TypeCode::kAny)).get());
  duck::duckdb_scalar_function_set_return_type(
      function.get(), Own(duck::duckdb_create_logical_type(duck::TypeCode::kInteger)).get());
  duck::duckdb_scalar_function_set_function(function.get(), CallSize);
  if (duck::duckdb_register_scalar_function(connection, function.get()) != 0)
    return Internal("DuckDB refused the size function");
  return {};
}

}  // namespace bergy
