#include "sql/engine.h"

#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/util/key_value_metadata.h>

#include <condition_variable>
#include <filesystem>

#include "base/text.h"
#include "base/world.h"
#include "sql/size_function.h"
#include "sql/transform_function.h"
#include "sql/vectors.h"
#include "storage/location.h"

namespace bergy {
namespace {

Properties DuckSettings(const Context& context) {
  std::error_code error;
  const std::string spill = context.spill_folder.empty()
                                ? std::filesystem::temp_directory_path(error).string()
                                : context.spill_folder;
  return {{"threads", std::to_string(context.threads)},
          // The other half is for the scans under a query and the writer above it.
          {"memory_limit", std::format("{}B", std::max<int64_t>(context.WorkingMemory() / 2, 32'000'000))},
          {"temp_directory", JoinPath(spill, "bergy-sql-" + ToHex(RandomBytes(8)))},
          {"autoinstall_known_extensions", "false"},
          {"autoload_known_extensions", "false"},
          // With it, a streamed query would scan on one thread.
          {"preserve_insertion_order", "false"}};
}

// DuckDB can be told to stop but cannot be made to ask, so a thread carries the word.
void InterruptWhenCancelled(const std::stop_token& stop, const Context& context,
                            duck::Connection* connection) {
  std::mutex mutex;
  std::condition_variable_any never;
  std::unique_lock lock(mutex);
  while (!stop.stop_requested()) {
    if (!context.CheckCancelled()) duck::duckdb_interrupt(connection);
    never.wait_for(lock, stop, std::chrono::milliseconds(20), [] { return false; });
  }
}

// DuckDB would hand these to Arrow as other values, or as its own bytes.
Status CheckExportable(duck::LogicalType* type, std::string_view column) {
  const std::string_view name = UnexportableTypeIn(type);
  if (name.empty()) return {};
  return Unsupported(
      "column {} holds a {}, which a query cannot return; cast it to VARCHAR{}", column, name,
      name.starts_with("VARIANT") ? ", or write CAST(x AS VARIANT) for Iceberg's variant" : "");
}

bool HoldsIntervals(const arrow::DataType& type) {
  return type.id() == arrow::Type::INTERVAL_MONTH_DAY_NANO ||
         std::ranges::any_of(type.fields(), [](const auto& field) { return HoldsIntervals(*field->type()); });
}

// Arrow counts an interval's time in nanoseconds, and DuckDB lets them overflow.
bool IntervalsFit(const arrow::DataType& type, duck::Vector* vector, duck::ListEntry rows) {
  if (!HoldsIntervals(type)) return true;
  constexpr int64_t kMostMicros = std::numeric_limits<int64_t>::max() / 1000;
  const void* const data = duck::duckdb_vector_get_data(vector);
  bool fit = true;
  for (duck::Index row = rows.offset; fit && row < rows.offset + rows.length; ++row) {
    if (!duck::duckdb_validity_row_is_valid(duck::duckdb_vector_get_validity(vector), row)) continue;
    if (type.id() == arrow::Type::INTERVAL_MONTH_DAY_NANO) {
      const int64_t micros = static_cast<const duck::Interval*>(data)[row].micros;
      fit = micros >= -kMostMicros && micros <= kMostMicros;
    } else if (type.id() == arrow::Type::STRUCT) {
      for (int i = 0; fit && i < type.num_fields(); ++i)
        fit = IntervalsFit(*type.field(i)->type(), duck::duckdb_struct_vector_get_child(vector, i), {row, 1});
    } else if (type.id() == arrow::Type::FIXED_SIZE_LIST) {
      const duck::Index size = static_cast<const arrow::FixedSizeListType&>(type).list_size();
      fit = IntervalsFit(*type.field(0)->type(), duck::duckdb_array_vector_get_child(vector),
                         {row * size, size});
    } else {
      fit = IntervalsFit(*type.field(0)->type(), duck::duckdb_list_vector_get_child(vector),
                         static_cast<const duck::ListEntry*>(data)[row]);
    }
  }
  return fit;
}

Status FromDuck(duck::ErrorData* error) {
  return error == nullptr ? Status() : Invalid("{}", duck::duckdb_error_data_message(Own(error).get()));
}

}  // namespace

Result<std::shared_ptr<Engine>> Engine::Open(const Context& context, const TimeZone& zone) {
  auto engine = std::make_shared<Engine>();
  engine->context_ = context;
  engine->zone_name_ = zone.name();
  engine->scans_.zone = zone;
  TRY(engine->Start(zone));
  return engine;
}

Status Engine::Start(const TimeZone& zone) {
  duck::Owned<duck::Config> config;
  if (duck::duckdb_create_config(std::out_ptr(config)) != 0) return Internal("cannot configure DuckDB");
  for (const auto& [name, value] : DuckSettings(context_)) {
    if (duck::duckdb_set_config(config.get(), name.c_str(), value.c_str()) != 0)
      return Internal("DuckDB refused {}={}", name, value);
  }
  std::unique_ptr<char, void (*)(void*)> error(nullptr, duck::duckdb_free);
  const duck::State opened =
      duck::duckdb_open_ext(nullptr, std::out_ptr(database_), config.get(), std::inout_ptr(error));
  if (opened != 0) return Internal("cannot start DuckDB: {}", error ? error.get() : "no reason given");
  if (duck::duckdb_connect(database_.get(), std::out_ptr(connection_)) != 0)
    return Internal("cannot connect to DuckDB");
  TRY(RegisterScanFunction(connection_.get(), scans_));
  TRY(RegisterTransformFunction(connection_.get()));
  TRY(RegisterSizeFunction(connection_.get()));
  const bool is_offset = !IsLetter(zone.name()[0]);
  TRY(At("TZ", Run(std::format("SET TimeZone = {}; SET Calendar = 'gregorian'",
                               Quote((is_offset ? "GMT" : "") + zone.name(), '\'')))));
  // Its other threads stop whenever this buffer is full, which by default is after a few batches.
  TRY(Run(std::format("SET streaming_buffer_size = '{}B'",
                      std::clamp<int64_t>(context_.WorkingMemory() / 64, 1 << 20, 64 << 20))));
  if (context_.cancel) interrupter_ = std::jthread(InterruptWhenCancelled, context_, connection_.get());
  return {};
}

void Engine::EndStatement() {
  running_.reset();
  ++query_count_;
  // Also waits for DuckDB's threads to leave the scans.
  if (in_transaction_) duck::duckdb_query(connection_.get(), "ROLLBACK", nullptr);
  in_transaction_ = false;
  scans_.sources.clear();
  scans_.error.reset();
}

Status Engine::BeginStatement() {
  EndStatement();
  return Restart();
}

Status Engine::Restart() {
  // A transaction may be open though the flag says not, if its rollback was interrupted.
  duck::duckdb_query(connection_.get(), "ROLLBACK", nullptr);
  in_transaction_ = true;
  TRY(Run("BEGIN"));
  return {};
}

Failure Engine::FailureOf(const char* message) {
  if (const Status running = context_.CheckCancelled(); !running) return Failure(running.error());
  const std::scoped_lock lock(scans_.mutex);
  if (scans_.error) return Failure(*scans_.error);
  std::string text = message != nullptr ? message : "the query failed";
  // The excerpt that follows a message is no help if it shows our rewriting rather than the user's text.
  const size_t excerpt = text.find("\n\nLINE ");
  if (excerpt != std::string::npos && text.find("bergy_", excerpt) != std::string::npos) text.resize(excerpt);
  return Failure(Error{text.starts_with("Out of Memory") || text.starts_with("IO Error")
                           ? ErrorKind::kIo
                           : ErrorKind::kInvalid,
                       std::string(Trim(text))});
}

Result<duck::Owned<duck::QueryResult>> Engine::Execute(duck::Statements* statements, duck::Index index,
                                                       bool streaming) {
  duck::Owned<duck::Prepared> prepared;
  const duck::State state =
      duck::duckdb_prepare_extracted_statement(connection_.get(), statements, index, std::out_ptr(prepared));
  if (state != 0) return FailureOf(duck::duckdb_prepare_error(prepared.get()));
  auto result = Own(new duck::QueryResult{});
  if ((streaming ? duck::duckdb_execute_prepared_streaming : duck::duckdb_execute_prepared)(
          prepared.get(), result.get()) != 0) {
    return FailureOf(duck::duckdb_result_error(result.get()));
  }
  return result;
}

Result<std::optional<std::string>> Engine::Run(const std::string& sql) {
  running_.reset();
  ++query_count_;
  const auto result = Own(new duck::QueryResult{});
  if (duck::duckdb_query(connection_.get(), sql.c_str(), result.get()) != 0)
    return FailureOf(duck::duckdb_result_error(result.get()));
  const auto chunk = Own(duck::duckdb_fetch_chunk(*result));
  if (!chunk || duck::duckdb_data_chunk_get_size(chunk.get()) == 0) return std::nullopt;
  if (FlatTypeOf(Own(duck::duckdb_column_logical_type(result.get(), 0)).get()).id != TypeId::kString)
    return std::nullopt;
  Value cell = ValueIn(duck::duckdb_data_chunk_get_vector(chunk.get(), 0), {TypeId::kString}, 0);
  return IsNull(cell) ? std::nullopt : std::optional(std::get<std::string>(std::move(cell)));
}

Result<std::string> Engine::MakeTemporaryTable(const std::string& query) {
  const std::string name = std::format("bergy_rows_{}", temporary_tables_.size());
  TRY(Run(std::format("CREATE OR REPLACE TEMPORARY TABLE {} AS {}", name, query)));
  TRY(Run("COMMIT; BEGIN"));
  return temporary_tables_.emplace_back(name);
}

void Engine::DropTemporaryTables() {
  for (const std::string& name : std::exchange(temporary_tables_, {}))
    std::ignore = Run("DROP TABLE " + name);
}

Result<QueryRows> Engine::Stream(const std::string& sql) {
  running_.reset();
  const int64_t query = ++query_count_;
  duck::Owned<duck::Statements> statements;
  // PIVOT is several statements within DuckDB.
  const duck::Index count =
      duck::duckdb_extract_statements(connection_.get(), sql.c_str(), std::out_ptr(statements));
  if (count == 0) return FailureOf(duck::duckdb_extract_statements_error(statements.get()));
  for (duck::Index i = 0; i < count; ++i) {
    running_ = TRY(Execute(statements.get(), i, i + 1 == count).transform_error([&](Error error) {
      return CauseOf(std::move(error), sql);
    }));
  }

  const auto types = std::make_shared<std::vector<duck::Owned<duck::LogicalType>>>();
  std::vector<duck::LogicalType*> borrowed_types;
  std::vector<const char*> names;
  for (duck::Index i = 0; i < duck::duckdb_column_count(running_.get()); ++i) {
    borrowed_types.push_back(types->emplace_back(duck::duckdb_column_logical_type(running_.get(), i)).get());
    names.push_back(duck::duckdb_column_name(running_.get(), i));
    TRY(CheckExportable(borrowed_types.back(), names.back()));
  }
  ArrowSchema exported{};
  const auto options = Own(duck::duckdb_result_get_arrow_options(running_.get()));
  TRY(FromDuck(duck::duckdb_to_arrow_schema(options.get(), borrowed_types.data(), names.data(), names.size(),
                                            &exported)));
  arrow::FieldVector fields = TRY(FromArrow(arrow::ImportSchema(&exported)))->fields();
  for (size_t i = 0; i < fields.size(); ++i) fields[i] = WithJsonMarked(fields[i], borrowed_types[i]);
  const std::shared_ptr<arrow::Schema> schema =
      arrow::schema(std::move(fields), arrow::key_value_metadata({std::string(kTimeZoneKey)}, {zone_name_}));

  BatchStream rows = [engine = weak_from_this(), schema, query, sql]() -> Result<BatchPtr> {
    const std::shared_ptr<Engine> alive = engine.lock();
    if (!alive || alive->query_count_ != query)
      return Invalid("these rows are of an earlier statement, which has ended");
    return alive->Fetch(schema).transform_error(
        [&](Error error) { return alive->CauseOf(std::move(error), sql); });
  };
  return QueryRows{MakeReader(schema, std::move(rows)), [schema, types]() -> Result<Schema> {
                     Schema table = TRY(SchemaFromArrow(*schema));
                     for (size_t i = 0; i < types->size(); ++i)
                       RestoreStringTypes(table.fields[i].type, (*types)[i].get());
                     return table;
                   }};
}

// When one of DuckDB's threads fails it interrupts the others, and a stream may report that in place of
// the failure. A run that is not streamed, and keeps no rows, reports the failure itself.
Error Engine::CauseOf(Error error, const std::string& sql) {
  if (!error.message.starts_with("INTERRUPT Error")) return error;
  running_.reset();
  return Restart().and_then([&] { return Run("EXPLAIN ANALYZE " + sql); }).error_or(std::move(error));
}

Result<BatchPtr> Engine::Fetch(const std::shared_ptr<arrow::Schema>& schema) {
  TRY(context_.CheckCancelled());
  const auto chunk = Own(duck::duckdb_fetch_chunk(*running_));
  if (!chunk) {
    // A query that failed midway also just stops giving chunks, and must not pass for complete.
    const char* error = duck::duckdb_result_error(running_.get());
    if (error != nullptr || scans_.error || !context_.CheckCancelled()) return FailureOf(error);
    return nullptr;
  }
  for (int i = 0; i < schema->num_fields(); ++i) {
    if (!IntervalsFit(*schema->field(i)->type(), duck::duckdb_data_chunk_get_vector(chunk.get(), i),
                      {0, duck::duckdb_data_chunk_get_size(chunk.get())})) {
      return Unsupported(
          "column {} holds an interval whose hours come to over 292 years, which a query cannot return; cast "
          "it to VARCHAR",
          schema->field(i)->name());
    }
  }
  ArrowArray exported{};
  TRY(FromDuck(duck::duckdb_data_chunk_to_arrow(
      Own(duck::duckdb_result_get_arrow_options(running_.get())).get(), chunk.get(), &exported)));
  return FromArrow(arrow::ImportRecordBatch(&exported, schema));
}

}  // namespace bergy
