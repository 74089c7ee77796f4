#include "load/read_inputs.h"

#include "columns/read_ahead.h"
#include "load/csv_rows.h"
#include "load/json_file.h"
#include "load/json_rows.h"
#include "load/target.h"
#include "load/typed_file.h"
#include "table/row_operations.h"

namespace bergy {
namespace {

// What all the files of a load share.
struct Destination {
  std::vector<Field> fields;
  LoadOptions options;
  ConversionRules conversion;  // For text files.
  Context context;
  std::function<void(FileReading)> on_file;
  std::shared_ptr<LackedColumns> lacked;  // Null if nobody asks.
};
using DestinationPtr = std::shared_ptr<const Destination>;

// One file in parts that threads can convert.
struct Parts {
  StreamSource next;
  std::function<int64_t()> bytes_read;
  // Once all are handed out: how the file was read, and what to warn of.
  std::function<std::string()> describe = [] { return ""; };
  std::function<std::vector<std::string>()> warnings = [] { return std::vector<std::string>(); };
};

// A stream of the one batch that `make` gives when it is first read.
template <typename Make>
BatchStream Deferred(Make make) {
  return [make = std::move(make), done = false]() mutable {
    return std::exchange(done, true) ? BatchPtr() : make();
  };
}

Result<Parts> TypedParts(const Input& input, const DestinationPtr& to) {
  const auto file = std::make_shared<TypedFile>(TRY(OpenTypedFile(input)));
  TRY(CheckColumnNames(*file->schema, to->fields));
  if (to->lacked) to->lacked->Note(to->fields, file->schema->field_names());
  const auto bytes = std::make_shared<int64_t>(0);
  return Parts{[file, to, bytes]() -> Result<BatchStream> {
                 TypedFile::Part part = TRY(file->next());
                 if (!part.rows) return BatchStream();
                 *bytes = part.bytes_before;
                 return Mapped(std::move(part.rows),
                               [file, to, next_row = part.first_row](const BatchPtr& batch) mutable {
                                 const int64_t before = std::exchange(next_row, next_row + batch->num_rows());
                                 const ConformRules rules{.conversion = {.zone = to->conversion.zone},
                                                          .place = [&](int64_t row) {
                                                            return std::format("row {}", before + row + 1);
                                                          }};
                                 return ConformBatch(*batch, *file->schema, to->fields, rules);
                               });
               },
               [bytes] { return *bytes; }};
}

Result<Parts> CsvParts(const Input& input, const DestinationPtr& to) {
  const auto csv = std::make_shared<CsvFile>(
      TRY(CsvFile::Open(TRY(input.Bytes()()), to->options, to->fields, to->context)));
  const auto columns =
      std::make_shared<const CsvColumns>(*csv, to->options, to->fields, input.Bytes(), to->context);
  TRY(CheckColumnNames(columns->schema(), to->fields));
  if (to->lacked) to->lacked->Note(to->fields, csv->names());
  return Parts{[csv, to, columns]() -> Result<BatchStream> {
                 std::optional<CsvBlock> block = TRY(csv->NextBlock());
                 if (!block) return BatchStream();
                 if (block->fault) return FailureOfLoad(*block->fault);
                 return Deferred([to, columns, rows = *std::move(block)] {
                   const auto place = [&](int64_t row) { return std::format("line {}", rows.lines[row]); };
                   return columns->Convert(*rows.cells, to->fields,
                                           {.conversion = to->conversion, .place = place});
                 });
               },
               [csv] { return csv->input().bytes_read(); }, [csv] { return ", " + csv->Describe(); },
               [csv] { return csv->TakeWarnings(); }};
}

Result<BatchPtr> BatchFromJson(std::span<const JsonRecord> records, const Destination& to,
                               const Spelling& spelling) {
  JsonRows rows = TRY(JsonRows::Make(to.fields, to.conversion, spelling));
  // Writers of JSON leave nulls out, so a column is lacked only if none of these records has it.
  std::set<std::string> keys;
  for (const JsonRecord& record : records) {
    const Json object = TRY(ParseRecord(record));
    if (const Status added = rows.Add(object); !added)
      return Invalid("line {}: {}", record.line, added.error().message);
    if (to.lacked && keys.size() < to.fields.size()) keys.insert_range(object.keys);
  }
  if (to.lacked) to.lacked->Note(to.fields, std::vector(keys.begin(), keys.end()));
  return rows.Finish([&](int64_t row) { return std::format("line {}", records[row].line); });
}

Result<Parts> JsonParts(const Input& input, const DestinationPtr& to) {
  const auto json = std::make_shared<JsonFile>(
      TRY(TextInput::Open(TRY(input.Bytes()()), to->options.encoding)), to->context);
  return Parts{
      [json, to, spelling = JsonSpelling(to->options, input.Bytes(), to->context)]() -> Result<BatchStream> {
        std::vector<JsonRecord> block = TRY(json->NextBlock());
        if (block.empty()) return BatchStream();
        return Deferred(
            [to, spelling, records = std::move(block)] { return BatchFromJson(records, *to, *spelling); });
      },
      [json] { return json->input().bytes_read(); }, [json] { return ", " + json->input().Describe(); },
      [json] { return std::vector(json->input().Guess().empty() ? 0 : 1, json->input().Guess()); }};
}

Result<Parts> PartsOf(const Input& input, const DestinationPtr& to) {
  if (!IsText(input.format)) return TypedParts(input, to);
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
      for (const std::string& warning : parts_->warnings()) to_->context.Warn(input.name + ": " + warning);
      if (to_->on_file) to_->on_file({input.name, std::string(NameOf(input.format)) + parts_->describe()});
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

void LackedColumns::Note(std::span<const Field> columns, std::span<const std::string> given) {
  std::set<std::string> lacked = ColumnsLacked(columns, given);
  const std::scoped_lock lock(mutex_);
  names_.merge(lacked);
}

std::set<std::string> LackedColumns::names() const {
  const std::scoped_lock lock(mutex_);
  return names_;
}

Result<BatchStream> ReadInputs(std::vector<Input> inputs, std::vector<Field> fields,
                               const LoadOptions& options, const Context& context,
                               std::function<void(FileReading)> on_file,
                               std::shared_ptr<LackedColumns> lacked) {
  const auto to =
      std::make_shared<const Destination>(std::move(fields), options, TRY(TextConversion(options)), context,
                                          std::move(on_file), std::move(lacked));
  return ReadAhead(InputCursor(std::move(inputs), to), context);
}

}  // namespace bergy
