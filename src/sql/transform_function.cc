#include "sql/transform_function.h"

#include "base/text.h"
#include "schema/convert.h"
#include "schema/transform.h"
#include "sql/vectors.h"

namespace bergy {
namespace {

// As DuckDB's cast from text reads it back.
std::string CastableText(const Value& value, const Type& type) {
  if (type.id != TypeId::kBinary) return FormatValue(value, type);
  std::string text;
  for (const char byte : std::get<std::string>(value)) text += "\\x" + ToHex({&byte, 1});
  return text;
}

Status TransformChunk(duck::Chunk* input, duck::Vector* output) {
  const auto argument = [&](int i) { return duck::duckdb_data_chunk_get_vector(input, i); };
  const Type type = FlatTypeOf(Own(duck::duckdb_vector_get_column_type(argument(2))).get());
  for (duck::Index row = 0; row < duck::duckdb_data_chunk_get_size(input); ++row) {
    const Value name = ValueIn(argument(0), {TypeId::kString}, row);
    const Value width = ValueIn(argument(1), {TypeId::kLong}, row);
    Value value;
    if (!IsNull(name) && !IsNull(width)) {
      const auto& kind = std::get<std::string>(name);
      const bool has_width = kind == "bucket" || kind == "truncate";
      const Transform transform =
          ParseTransform(has_width ? std::format("{}[{}]", kind, std::get<int64_t>(width)) : kind);
      if (transform.kind == Transform::Kind::kUnknown) return Invalid("{} needs a positive width", kind);
      if (!AppliesTo(transform, type))
        return Invalid("the {} transform does not apply to this type ({})", kind, ToString(type));
      value = ApplyTransform(transform, ValueIn(argument(2), type, row), type);
      if (!IsNull(value)) value = CastableText(value, ResultType(transform, type));
    }
    if (const auto* text = std::get_if<std::string>(&value)) {
      duck::duckdb_vector_assign_string_element_len(output, row, text->data(), text->size());
    } else {
      duck::duckdb_vector_ensure_validity_writable(output);
      duck::duckdb_vector_get_validity(output)[row / 64] &= ~(uint64_t{1} << (row % 64));
    }
  }
  return {};
}

void CallTransform(duck::FunctionInfo* info, duck::Chunk* input, duck::Vector* output) {
  const Status status = Catching(ErrorKind::kInternal, [&] { return TransformChunk(input, output); });
  if (!status) duck::duckdb_scalar_function_set_error(info, status.error().message.c_str());
}

}  // namespace

Status RegisterTransformFunction(duck::Connection* connection) {
  using duck::TypeCode;
  const auto function = Own(duck::duckdb_create_scalar_function());
  duck::duckdb_scalar_function_set_name(function.get(), std::string(kTransformFunction).c_str());
  for (const TypeCode code : {TypeCode::kVarchar, TypeCode::kBigInt, TypeCode::kAny}) {
    duck::duckdb_scalar_function_add_parameter(function.get(),
                                               Own(duck::duckdb_create_logical_type(code)).get());
  }
  duck::duckdb_scalar_function_set_return_type(function.get(), LogicalTypeOf({TypeId::kString}).get());
  duck::duckdb_scalar_function_set_function(function.get(), CallTransform);
  if (duck::duckdb_register_scalar_function(connection, function.get()) != 0)
    return Internal("DuckDB refused the transform function");
  return {};
}

}  // namespace bergy
