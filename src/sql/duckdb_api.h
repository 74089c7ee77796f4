// The part of DuckDB's stable C interface that bergy calls. conda-forge's libduckdb has no header.
// These are as in duckdb.h of 1.5.1, which marks one for removal: duckdb_execute_prepared_streaming.
#pragma once

#include <cstdint>
#include <memory>

struct ArrowArray;
struct ArrowSchema;

// NOLINTBEGIN(readability-identifier-naming,modernize-use-using,performance-enum-size)
namespace bergy::duck {

using Index = std::uint64_t;
using State = int;  // 0 is success.

// Opaque.
struct Database;
struct Connection;
struct Config;
struct Statements;
struct Prepared;
struct Chunk;
struct Vector;
struct LogicalType;
struct ErrorData;
struct ArrowOptions;
struct Scalar;
struct TableFunction;
struct ScalarFunction;
struct BindInfo;
struct InitInfo;
struct FunctionInfo;

struct QueryResult {
  Index unused_counts[3];    // NOLINT(*-c-arrays)
  void* unused_pointers[2];  // NOLINT(*-c-arrays)
  void* internal;
};

struct ListEntry {
  Index offset;
  Index length;
};

struct Interval {
  std::int32_t months;
  std::int32_t days;
  std::int64_t micros;
};

enum class TypeCode : int {
  kInvalid = 0,  // Also for types that are newer than the C interface, such as VARIANT.
  kBoolean = 1,
  kInteger = 4,
  kBigInt = 5,
  kFloat = 10,
  kDouble = 11,
  kTimestamp = 12,
  kDate = 13,
  kTime = 14,
  kVarchar = 17,
  kBlob = 18,
  kDecimal = 19,
  kTimestampNs = 22,
  kList = 24,
  kStruct = 25,
  kMap = 26,
  kUuid = 27,
  kUnion = 28,
  kBit = 29,
  kTimeTz = 30,
  kTimestampTz = 31,
  kUnsignedHugeInt = 32,
  kArray = 33,
  kAny = 34,
  kBigNumber = 35,
};

using Destructor = void (*)(void*);

extern "C" {

State duckdb_create_config(Config**);
State duckdb_set_config(Config*, const char* name, const char* value);
void duckdb_destroy_config(Config**);
State duckdb_open_ext(const char* path, Database**, Config*, char** error);
void duckdb_close(Database**);
State duckdb_connect(Database*, Connection**);
void duckdb_disconnect(Connection**);
void duckdb_interrupt(Connection*);
void duckdb_free(void*);

State duckdb_query(Connection*, const char* sql, QueryResult*);
Index duckdb_extract_statements(Connection*, const char* sql, Statements**);
const char* duckdb_extract_statements_error(Statements*);
void duckdb_destroy_extracted(Statements**);
State duckdb_prepare_extracted_statement(Connection*, Statements*, Index, Prepared**);
const char* duckdb_prepare_error(Prepared*);
void duckdb_destroy_prepare(Prepared**);
State duckdb_execute_prepared(Prepared*, QueryResult*);
State duckdb_execute_prepared_streaming(Prepared*, QueryResult*);
const char* duckdb_result_error(QueryResult*);
void duckdb_destroy_result(QueryResult*);
Index duckdb_column_count(QueryResult*);
const char* duckdb_column_name(QueryResult*, Index);
LogicalType* duckdb_column_logical_type(QueryResult*, Index);
Chunk* duckdb_fetch_chunk(QueryResult);
void duckdb_destroy_data_chunk(Chunk**);

ArrowOptions* duckdb_result_get_arrow_options(QueryResult*);
void duckdb_destroy_arrow_options(ArrowOptions**);
ErrorData* duckdb_to_arrow_schema(ArrowOptions*, LogicalType** types, const char** names, Index count,
                                  ArrowSchema*);
ErrorData* duckdb_data_chunk_to_arrow(ArrowOptions*, Chunk*, ArrowArray*);
const char* duckdb_error_data_message(ErrorData*);
void duckdb_destroy_error_data(ErrorData**);

LogicalType* duckdb_create_logical_type(TypeCode);
LogicalType* duckdb_create_decimal_type(std::uint8_t width, std::uint8_t scale);
LogicalType* duckdb_create_list_type(LogicalType*);
LogicalType* duckdb_create_map_type(LogicalType* key, LogicalType* value);
LogicalType* duckdb_create_struct_type(LogicalType** types, const char** names, Index count);
void duckdb_destroy_logical_type(LogicalType**);
TypeCode duckdb_get_type_id(LogicalType*);
void duckdb_logical_type_set_alias(LogicalType*, const char*);
char* duckdb_logical_type_get_alias(LogicalType*);
std::uint8_t duckdb_decimal_width(LogicalType*);
std::uint8_t duckdb_decimal_scale(LogicalType*);
LogicalType* duckdb_list_type_child_type(LogicalType*);
LogicalType* duckdb_map_type_key_type(LogicalType*);
LogicalType* duckdb_map_type_value_type(LogicalType*);
LogicalType* duckdb_struct_type_child_type(LogicalType*, Index);
Index duckdb_struct_type_child_count(LogicalType*);
LogicalType* duckdb_array_type_child_type(LogicalType*);

Index duckdb_vector_size();
Index duckdb_data_chunk_get_size(Chunk*);
void duckdb_data_chunk_set_size(Chunk*, Index);
Vector* duckdb_data_chunk_get_vector(Chunk*, Index);
LogicalType* duckdb_vector_get_column_type(Vector*);
void* duckdb_vector_get_data(Vector*);
void duckdb_vector_ensure_validity_writable(Vector*);
std::uint64_t* duckdb_vector_get_validity(Vector*);
bool duckdb_validity_row_is_valid(std::uint64_t* validity, Index);
void duckdb_validity_set_row_invalid(std::uint64_t* validity, Index);
void duckdb_vector_assign_string_element_len(Vector*, Index, const char* text, Index length);
Vector* duckdb_struct_vector_get_child(Vector*, Index);
Vector* duckdb_array_vector_get_child(Vector*);
Vector* duckdb_list_vector_get_child(Vector*);
State duckdb_list_vector_reserve(Vector*, Index);
State duckdb_list_vector_set_size(Vector*, Index);

TableFunction* duckdb_create_table_function();
void duckdb_destroy_table_function(TableFunction**);
void duckdb_table_function_set_name(TableFunction*, const char*);
void duckdb_table_function_add_parameter(TableFunction*, LogicalType*);
void duckdb_table_function_set_extra_info(TableFunction*, void*, Destructor);
void duckdb_table_function_set_bind(TableFunction*, void (*)(BindInfo*));
void duckdb_table_function_set_init(TableFunction*, void (*)(InitInfo*));
void duckdb_table_function_set_local_init(TableFunction*, void (*)(InitInfo*));
void duckdb_table_function_set_function(TableFunction*, void (*)(FunctionInfo*, Chunk*));
void duckdb_table_function_supports_projection_pushdown(TableFunction*, bool);
State duckdb_register_table_function(Connection*, TableFunction*);
void* duckdb_bind_get_extra_info(BindInfo*);
Scalar* duckdb_bind_get_parameter(BindInfo*, Index);
std::int64_t duckdb_get_int64(Scalar*);
void duckdb_destroy_value(Scalar**);
void duckdb_bind_add_result_column(BindInfo*, const char* name, LogicalType*);
void duckdb_bind_set_bind_data(BindInfo*, void*, Destructor);
void duckdb_bind_set_cardinality(BindInfo*, Index, bool is_exact);
void duckdb_bind_set_error(BindInfo*, const char*);
void* duckdb_init_get_extra_info(InitInfo*);
void* duckdb_init_get_bind_data(InitInfo*);
Index duckdb_init_get_column_count(InitInfo*);
Index duckdb_init_get_column_index(InitInfo*, Index);
void duckdb_init_set_init_data(InitInfo*, void*, Destructor);
void duckdb_init_set_max_threads(InitInfo*, Index);
void duckdb_init_set_error(InitInfo*, const char*);
void* duckdb_function_get_extra_info(FunctionInfo*);
void* duckdb_function_get_init_data(FunctionInfo*);
void* duckdb_function_get_local_init_data(FunctionInfo*);
void duckdb_function_set_error(FunctionInfo*, const char*);

ScalarFunction* duckdb_create_scalar_function();
void duckdb_destroy_scalar_function(ScalarFunction**);
void duckdb_scalar_function_set_name(ScalarFunction*, const char*);
void duckdb_scalar_function_add_parameter(ScalarFunction*, LogicalType*);
void duckdb_scalar_function_set_return_type(ScalarFunction*, LogicalType*);
void duckdb_scalar_function_set_function(ScalarFunction*, void (*)(FunctionInfo*, Chunk*, Vector*));
State duckdb_register_scalar_function(Connection*, ScalarFunction*);
void duckdb_scalar_function_set_error(FunctionInfo*, const char*);

}  // extern "C"

struct Destroy {
  void operator()(Database* handle) const { duckdb_close(&handle); }
  void operator()(Connection* handle) const { duckdb_disconnect(&handle); }
  void operator()(Config* handle) const { duckdb_destroy_config(&handle); }
  void operator()(Statements* handle) const { duckdb_destroy_extracted(&handle); }
  void operator()(Prepared* handle) const { duckdb_destroy_prepare(&handle); }
  void operator()(Chunk* handle) const { duckdb_destroy_data_chunk(&handle); }
  void operator()(LogicalType* handle) const { duckdb_destroy_logical_type(&handle); }
  void operator()(ErrorData* handle) const { duckdb_destroy_error_data(&handle); }
  void operator()(ArrowOptions* handle) const { duckdb_destroy_arrow_options(&handle); }
  void operator()(Scalar* handle) const { duckdb_destroy_value(&handle); }
  void operator()(TableFunction* handle) const { duckdb_destroy_table_function(&handle); }
  void operator()(ScalarFunction* handle) const { duckdb_destroy_scalar_function(&handle); }
  void operator()(QueryResult* result) const {
    duckdb_destroy_result(result);
    delete result;
  }
};

template <typename Handle>
using Owned = std::unique_ptr<Handle, Destroy>;

template <typename Handle>
Owned<Handle> Own(Handle* handle) {
  return Owned<Handle>(handle);
}

}  // namespace bergy::duck
// NOLINTEND(readability-identifier-naming,modernize-use-using,performance-enum-size)
