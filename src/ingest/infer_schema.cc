#include "ingest/infer_schema.h"

#include <algorithm>

#include "datafile/parquet_file.h"
#include "ingest/csv_file.h"
#include "ingest/json_file.h"
#include "ingest/type_guess.h"

namespace bergy {
namespace {

constexpr size_t kMostColumns = 10'000;

// Takes how many bytes of the file have been read.
using OnRead = std::function<Status(int64_t)>;

Status SeeCsv(const Input& input, const LoadOptions& options, TypeGuess& table, int threads,
              const OnRead& on_read) {
  CsvFile csv = TRY(CsvFile::Open(TRY(input.open()), options));
  for (const std::string& name : csv.names()) table.Member(name);
  while (const std::optional<CsvBlock> block = TRY(csv.NextBlock())) {
    TRY(ParallelFor(csv.names().size(), threads, [&](size_t column) {
      TypeGuess& guess = table.Member(csv.names()[column]);
      const auto& cells =
          static_cast<const arrow::StringArray&>(*block->cells->column(static_cast<int>(column)));
      for (int64_t row = 0; row < cells.length(); ++row) {
        if (!std::ranges::contains(options.null_texts, cells.GetView(row))) guess.SeeText(cells.GetView(row));
      }
      return Status();
    }));
    TRY(on_read(csv.bytes_read()));
  }
  return {};
}

Status SeeJsonFile(const Input& input, const LoadOptions& options, TypeGuess& table, const OnRead& on_read) {
  JsonFile file(TRY(TextInput::Open(TRY(input.open()), options.encoding)));
  for (std::vector<JsonRecord> records = TRY(file.NextBlock()); !records.empty();
       records = TRY(file.NextBlock())) {
    for (const JsonRecord& record : records) {
      const Json object = TRY(ParseRecord(record));
      for (size_t i = 0; i < object.keys.size(); ++i) table.Member(object.keys[i]).SeeJson(object.items[i]);
      if (table.member_count() > kMostColumns)
        return Invalid("line {}: the records have over {} different keys, each of which would be a column",
                       record.line, kMostColumns);
    }
    TRY(on_read(file.bytes_read()));
  }
  return {};
}

Result<Type> ParquetColumns(const Input& input) {
  const std::shared_ptr<ParquetFile> file = TRY(ParquetFile::Open(TRY(input.open()), std::nullopt));
  return StructType(TRY(SchemaFromArrow(file->schema())).fields);
}

// Nanoseconds, which pandas writes by habit, become microseconds. The load fails if that would cut one.
void FitToFormat(Type& type, const Type& existing, int format_version) {
  if (type.id == TypeId::kUnknown && existing.id != TypeId::kUnknown) type = existing;
  if (type.id == TypeId::kUnknown) type.id = TypeId::kString;
  if (IsNanos(type.id) && format_version < 3)
    type.id = HasZone(type.id) ? TypeId::kTimestampTz : TypeId::kTimestamp;
  for (Field& field : type.fields) {
    const std::optional<size_t> position = FindByName(existing.fields, field.name);
    FitToFormat(field.type, position ? existing.fields[*position].type : Type(), format_version);
  }
}

}  // namespace

Result<Schema> InferSchema(std::span<const Input> inputs, const LoadOptions& options, const Context& context,
                           const Schema& existing, int format_version) {
  int64_t total_bytes = 0;
  for (const Input& input : inputs) total_bytes += input.format == InputFormat::kParquet ? 0 : input.size;
  int64_t earlier_bytes = 0;
  const OnRead on_read = [&](int64_t bytes) {
    context.Report({"finding types", earlier_bytes + bytes, total_bytes});
    return context.CheckCancelled();
  };

  Type declared = StructType({});
  TypeGuess guessed;
  for (const Input& input : inputs) {
    if (input.format == InputFormat::kParquet) {
      declared = CommonType(declared, TRY(At(input.name, ParquetColumns(input))));
      continue;
    }
    TRY(At(input.name, input.format == InputFormat::kCsv
                           ? SeeCsv(input, options, guessed, context.threads, on_read)
                           : SeeJsonFile(input, options, guessed, on_read)));
    earlier_bytes += input.size;
  }
  std::vector<Field> from_text = guessed.MembersBeside(existing.fields, !options.timezone.empty());
  for (size_t i = 0; i < from_text.size(); ++i) {
    const std::string doubt = guessed.MemberAt(i).Doubt();
    // A type that a Parquet file declares beats any guess.
    if (FindByName(declared.fields, from_text[i].name)) {
      from_text[i].type = {TypeId::kUnknown};
    } else if (!doubt.empty() && !FindByName(existing.fields, from_text[i].name)) {
      context.Warn(std::format("column {} is kept as text, because {}", from_text[i].name, doubt));
    }
  }
  Type table = CommonType(declared, StructType(std::move(from_text)));
  if (table.fields.empty() && existing.fields.empty())
    return Invalid("{} has no records, so the table's columns cannot be known", inputs[0].name);
  FitToFormat(table, StructType(existing.fields), format_version);
  return Schema{.fields = std::move(table.fields)};
}

}  // namespace bergy
