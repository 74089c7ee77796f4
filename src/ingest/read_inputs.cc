#include "ingest/read_inputs.h"

#include <numeric>

#include "base/text.h"
#include "columns/conform.h"
#include "columns/read_ahead.h"
#include "datafile/parquet_file.h"
#include "ingest/csv_file.h"
#include "ingest/json_file.h"

namespace bergy {
namespace {

// What all the files of a load share.
struct Destination {
  std::vector<Field> fields;
  LoadOptions options;
  ConversionRules conversion;  // For text files.
  Context context;
};
using DestinationPtr = std::shared_ptr<const Destination>;

// One file in parts that threads can convert, and how many of its bytes have been handed out.
struct Parts {
  StreamSource next;
  std::function<int64_t()> bytes_read;
};

// A stream of the one batch that `make` gives when it is first read.
template <typename Make>
BatchStream Deferred(Make make) {
  return [make = std::move(make), done = false]() mutable {
    return std::exchange(done, true) ? BatchPtr() : make();
  };
}

Result<BatchStream> ParquetRowGroup(const std::shared_ptr<ParquetFile>& file, int row_group,
                                    int64_t first_row, const DestinationPtr& to) {
  TRY(file->CheckInt96IsMicros(row_group));
  std::vector<int> columns(file->schema().num_fields());
  std::ranges::iota(columns, 0);
  return [file, to, first_row,
          stream = TRY(file->ReadRowGroup(row_group, columns))]() mutable -> Result<BatchPtr> {
    const BatchPtr batch = TRY(stream());
    if (!batch) return nullptr;
    const int64_t rows_before = std::exchange(first_row, first_row + batch->num_rows());
    const ConformRules rules{.conversion = {.zone = to->conversion.zone}, .place = [&](int64_t row) {
                               return std::format("row {}", rows_before + row + 1);
                             }};
    return ConformBatch(*batch, file->schema(), to->fields, rules);
  };
}

Result<Parts> ParquetParts(const Input& input, const DestinationPtr& to) {
  const std::shared_ptr<ParquetFile> file = TRY(ParquetFile::Open(TRY(input.open()), std::nullopt));
  TRY(CheckColumnNames(file->schema(), to->fields));
  const auto next = std::make_shared<int>(0);
  return Parts{[file, to, next, rows = int64_t{0}]() mutable -> Result<BatchStream> {
                 if (*next == file->metadata().num_row_groups()) return BatchStream();
                 const int row_group = (*next)++;
                 return ParquetRowGroup(
                     file, row_group,
                     std::exchange(rows, rows + file->metadata().RowGroup(row_group)->num_rows()), to);
               },
               [file, next, size = input.size] {
                 return size * std::max(*next - 1, 0) / std::max(file->metadata().num_row_groups(), 1);
               }};
}

Result<Parts> CsvParts(const Input& input, const DestinationPtr& to) {
  const auto csv = std::make_shared<CsvFile>(TRY(CsvFile::Open(TRY(input.open()), to->options)));
  arrow::FieldVector columns;
  for (const std::string& name : csv->names()) {
    const std::optional<size_t> target = FindByName(to->fields, name);
    const TypeId type = target ? to->fields[*target].type.id : TypeId::kString;
    if (type != TypeId::kString && type != TypeId::kBinary) csv->TreatBlankAsNull(columns.size());
    columns.push_back(arrow::field(name, arrow::utf8()));
  }
  const std::shared_ptr<arrow::Schema> source = arrow::schema(std::move(columns));
  TRY(CheckColumnNames(*source, to->fields));
  return Parts{[csv, to, source, name = input.name]() -> Result<BatchStream> {
                 std::optional<CsvBlock> block = TRY(csv->NextBlock());
                 if (!block && !csv->EmptyRowsNote().empty())
                   to->context.Warn(name + ": " + csv->EmptyRowsNote());
                 if (!block) return BatchStream();
                 return Deferred([to, source, rows = *std::move(block)] {
                   const ConformRules rules{.conversion = to->conversion, .place = [&](int64_t row) {
                                              return std::format("line {}", rows.lines[row]);
                                            }};
                   return ConformBatch(*rows.cells, *source, to->fields, rules);
                 });
               },
               [csv] { return csv->bytes_read(); }};
}

Result<Parts> JsonParts(const Input& input, const DestinationPtr& to) {
  const auto json = std::make_shared<JsonFile>(TRY(TextInput::Open(TRY(input.open()), to->options.encoding)));
  return Parts{[json, to]() -> Result<BatchStream> {
                 std::vector<JsonRecord> block = TRY(json->NextBlock());
                 if (block.empty()) return BatchStream();
                 return Deferred([to, records = std::move(block)] {
                   return BatchFromJson(records, to->fields, to->conversion);
                 });
               },
               [json] { return json->bytes_read(); }};
}

Result<Parts> PartsOf(const Input& input, const DestinationPtr& to) {
  if (input.format == InputFormat::kParquet) return ParquetParts(input, to);
  return input.format == InputFormat::kCsv ? CsvParts(input, to) : JsonParts(input, to);
}

class InputCursor {
 public:
  InputCursor(std::vector<Input> inputs, DestinationPtr to) : inputs_(std::move(inputs)), to_(std::move(to)) {
    for (const Input& input : inputs_) total_bytes_ += input.size;
  }

  Result<BatchStream> operator()() {
    for (; index_ < inputs_.size(); ++index_) {
      const Input& input = inputs_[index_];
      if (!parts_) parts_ = TRY(At(input.name, PartsOf(input, to_)));
      if (BatchStream part = TRY(At(input.name, parts_->next()))) {
        to_->context.Report({"loading", earlier_bytes_ + parts_->bytes_read(), total_bytes_});
        return [name = input.name, part = std::move(part)]() mutable { return At(name, part()); };
      }
      parts_.reset();
      earlier_bytes_ += input.size;
    }
    return BatchStream();
  }

 private:
  std::vector<Input> inputs_;
  DestinationPtr to_;
  size_t index_ = 0;
  std::optional<Parts> parts_;
  int64_t earlier_bytes_ = 0;
  int64_t total_bytes_ = 0;
};

}  // namespace

Result<BatchStream> ReadInputs(std::vector<Input> inputs, std::vector<Field> fields,
                               const LoadOptions& options, const Context& context) {
  const ConversionRules conversion{
      Rounding::kRefuse, options.timezone.empty() ? TimeZone() : TRY(TimeZone::Find(options.timezone)),
      /*text_is_hex=*/true};
  return ReadAhead(InputCursor(std::move(inputs), std::make_shared<const Destination>(
                                                      std::move(fields), options, conversion, context)),
                   context);
}

}  // namespace bergy
