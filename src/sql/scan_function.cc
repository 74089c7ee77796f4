#include "sql/scan_function.h"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <set>

#include "base/text.h"
#include "metadata/metadata_json.h"
#include "schema/variant.h"
#include "sql/engine_forms.h"
#include "sql/vectors.h"

namespace bergy {
namespace {

// Shared by the threads of one scan.
struct SharedScan {
  std::function<Result<BatchStream>()> next_split;
  std::vector<std::optional<Type>> outputs;  // Nothing for the row column.
  std::vector<Field> columns;                // Of the batches.
  std::optional<EngineForms> forms;
};

struct ThreadScan {
  BatchStream split;
  BatchPtr batch;
  int64_t next_row = 0;
  std::vector<VectorFiller> fillers;
};

Type WithVariantsAsParts(Type type) {
  for (Field& field : type.fields) field.type = WithVariantsAsParts(field.type);
  return type.id == TypeId::kVariant ? StructType(VariantParts()) : type;
}

Type EngineTypeOf(const Field& field) {
  return field.name.starts_with(kStoredPrefix) ? WithVariantsAsParts(field.type) : field.type;
}

bool HasEmptyStruct(const Type& type) {
  return (type.id == TypeId::kStruct && type.fields.empty()) ||
         std::ranges::any_of(type.fields, HasEmptyStruct, &Field::type);
}

template <typename State>
void DeleteState(void* state) {
  delete static_cast<State*>(state);
}

// Nothing may be thrown into DuckDB's C interface.
template <typename Info, typename Work>
void Reporting(void* sources, Info* info, void (*set_error)(Info*, const char*), const Work& work) {
  const Status status = Catching(ErrorKind::kInternal, work);
  if (status) return;
  set_error(info, status.error().message.c_str());
  auto& all = *static_cast<ScanSources*>(sources);
  const std::scoped_lock lock(all.mutex);
  if (!all.error) all.error = status.error();
}

void BindScan(duck::BindInfo* info) {
  void* extra = duck::duckdb_bind_get_extra_info(info);
  Reporting(extra, info, duck::duckdb_bind_set_error, [&]() -> Status {
    std::deque<ScanSource>& sources = static_cast<ScanSources*>(extra)->sources;
    const auto index =
        static_cast<size_t>(duck::duckdb_get_int64(Own(duck::duckdb_bind_get_parameter(info, 0)).get()));
    if (index >= sources.size()) return Invalid("{} is for bergy's own use", kScanFunction);
    ScanSource& source = sources[index];
    duck::duckdb_bind_add_result_column(info, std::string(kRowColumn).c_str(),
                                        LogicalTypeOf({TypeId::kBoolean}).get());
    std::set<std::string> taken = {std::string(kRowColumn)};
    for (const Field& field : source.spec.columns) {
      // Iceberg's names may differ in case alone, and SQL's may not.
      std::string name = field.name;
      for (int twin = 1; !taken.insert(Lower(name)).second; ++twin)
        name = std::format("{}_{}", field.name, twin);
      duck::duckdb_bind_add_result_column(info, name.c_str(), LogicalTypeOf(EngineTypeOf(field)).get());
    }
    const Snapshot* snapshot = source.metadata_table ? nullptr : source.spec.version.snapshot;
    const std::optional<int64_t> rows =
        snapshot != nullptr ? SummaryCount(*snapshot, "total-records") : std::nullopt;
    if (rows > 0) duck::duckdb_bind_set_cardinality(info, *rows, /*is_exact=*/false);
    duck::duckdb_bind_set_bind_data(info, &source, nullptr);
    return {};
  });
}

// A plan may read one source in several places, which DuckDB opens on any of its threads.
void Remember(ScanSources& all, ScanSource& source, std::shared_ptr<TableScan> scan,
              std::shared_ptr<FoldedFiles> folded) {
  const std::scoped_lock lock(all.mutex);
  source.last_scan.swap(scan);
  source.folded.swap(folded);
}

Status OpenFolded(ScanSources& all, ScanSource& source, ScanSpec spec, SharedScan& shared) {
  spec.metrics_of.emplace(std::from_range, std::views::transform(spec.columns, &Field::id));
  const auto folded = std::make_shared<FoldedFiles>(spec, source.use == RowUse::kExtremesAndCount);
  const std::shared_ptr<TableScan> scan = TRY(TableScan::Open(
      std::move(spec), {.skips = [folded](const ScanTask& task) { return folded->Add(task); }}));
  shared.next_split = [scan, folded]() -> Result<BatchStream> {
    BatchStream split = TRY(scan->NextSplit());
    return split ? std::move(split) : folded->TakeStandIns();
  };
  Remember(all, source, scan, folded);
  return {};
}

Status OpenSource(ScanSources& all, ScanSource& source, const std::vector<size_t>& columns,
                  SharedScan& shared) {
  for (const Field& column : shared.columns) {
    if (HasEmptyStruct(column.type))
      return Unsupported(
          "column {} holds a struct without members, which SQL cannot read; leave it out, or use bergy scan",
          column.name);
  }
  if (source.metadata_table) {
    shared.next_split = [only = std::make_shared<BatchStream>(TRY(source.metadata_table->read(columns)))] {
      return std::exchange(*only, nullptr);
    };
    return {};
  }
  ScanSpec spec = source.spec;
  spec.columns = shared.columns;
  if (source.use != RowUse::kEachRow) return OpenFolded(all, source, std::move(spec), shared);
  const std::shared_ptr<TableScan> scan = TRY(TableScan::Open(std::move(spec), source.files));
  shared.next_split = [scan] { return scan->NextSplit(); };
  Remember(all, source, scan, nullptr);
  return {};
}

void InitScan(duck::InitInfo* info) {
  auto& all = *static_cast<ScanSources*>(duck::duckdb_init_get_extra_info(info));
  Reporting(&all, info, duck::duckdb_init_set_error, [&]() -> Status {
    ScanSource& source = *static_cast<ScanSource*>(duck::duckdb_init_get_bind_data(info));
    auto shared = std::make_unique<SharedScan>();
    std::vector<size_t> columns;
    for (duck::Index i = 0; i < duck::duckdb_init_get_column_count(info); ++i) {
      const duck::Index column = duck::duckdb_init_get_column_index(info, i) - 1;
      const bool is_real = column < source.spec.columns.size();
      shared->outputs.push_back(is_real ? std::optional(EngineTypeOf(source.spec.columns[column]))
                                        : std::nullopt);
      if (is_real) columns.push_back(column);
    }
    for (const size_t column : columns) shared->columns.push_back(source.spec.columns[column]);
    shared->forms.emplace(all.zone, source.is_stored_again, source.spec.context);
    TRY(At(source.label, OpenSource(all, source, columns, *shared)));
    duck::duckdb_init_set_max_threads(info, source.metadata_table ? 1 : source.spec.context.threads);
    duck::duckdb_init_set_init_data(info, shared.release(), DeleteState<SharedScan>);
    return {};
  });
}

void InitThread(duck::InitInfo* info) {
  duck::duckdb_init_set_init_data(info, new ThreadScan, DeleteState<ThreadScan>);
}

Result<BatchPtr> InEngineForms(const SharedScan& shared, const BatchPtr& batch) {
  if (!batch) return nullptr;
  std::vector<ArrayPtr> arrays = batch->columns();
  for (size_t i = 0; i < arrays.size(); ++i) {
    if (!shared.columns[i].name.starts_with(kStoredPrefix))
      arrays[i] = TRY(shared.forms->Convert(arrays[i], shared.columns[i]));
  }
  return arrays == batch->columns() ? batch : MakeBatch(batch->num_rows(), std::move(arrays));
}

// False at the end.
Result<bool> HasRows(const SharedScan& shared, ThreadScan& thread) {
  while (!thread.batch || thread.next_row == thread.batch->num_rows()) {
    if (!thread.split) thread.split = TRY(shared.next_split());
    if (!thread.split) return false;
    thread.batch = TRY(InEngineForms(shared, TRY(thread.split())));
    thread.next_row = 0;
    if (!thread.batch) thread.split = nullptr;
  }
  return true;
}

void ProduceChunk(duck::FunctionInfo* info, duck::Chunk* chunk) {
  Reporting(duck::duckdb_function_get_extra_info(info), info, duck::duckdb_function_set_error,
            [&]() -> Status {
              const auto& shared = *static_cast<const SharedScan*>(duck::duckdb_function_get_init_data(info));
              auto& thread = *static_cast<ThreadScan*>(duck::duckdb_function_get_local_init_data(info));
              if (!TRY(HasRows(shared, thread))) return {};
              const int64_t count = std::min(thread.batch->num_rows() - thread.next_row,
                                             static_cast<int64_t>(duck::duckdb_vector_size()));
              size_t column = 0;
              for (size_t i = 0; i < shared.outputs.size(); ++i) {
                duck::Vector* vector = duck::duckdb_data_chunk_get_vector(chunk, i);
                if (const std::optional<Type>& type = shared.outputs[i]) {
                  if (thread.fillers.size() == column) thread.fillers.emplace_back(*type);
                  thread.fillers[column].Fill(vector, *thread.batch->column(static_cast<int>(column)),
                                              thread.next_row, count);
                  ++column;
                } else {
                  std::memset(duck::duckdb_vector_get_data(vector), 1, count);
                }
              }
              thread.next_row += count;
              duck::duckdb_data_chunk_set_size(chunk, count);
              return {};
            });
}

}  // namespace

Status RegisterScanFunction(duck::Connection* connection, ScanSources& sources) {
  const auto function = Own(duck::duckdb_create_table_function());
  duck::duckdb_table_function_set_name(function.get(), std::string(kScanFunction).c_str());
  duck::duckdb_table_function_add_parameter(function.get(), LogicalTypeOf({TypeId::kLong}).get());
  duck::duckdb_table_function_set_extra_info(function.get(), &sources, nullptr);
  duck::duckdb_table_function_set_bind(function.get(), BindScan);
  duck::duckdb_table_function_set_init(function.get(), InitScan);
  duck::duckdb_table_function_set_local_init(function.get(), InitThread);
  duck::duckdb_table_function_set_function(function.get(), ProduceChunk);
  duck::duckdb_table_function_supports_projection_pushdown(function.get(), true);
  if (duck::duckdb_register_table_function(connection, function.get()) != 0)
    return Internal("DuckDB refused the scan function");
  return {};
}

}  // namespace bergy
