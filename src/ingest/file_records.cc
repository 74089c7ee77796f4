#include "ingest/file_records.h"

#include <arrow/table.h>

#include "base/hash.h"
#include "base/text.h"
#include "columns/cells.h"
#include "ingest/event.h"
#include "load/json_file.h"
#include "load/json_rows.h"
#include "load/typed_file.h"

namespace bergy {
namespace {

using Reopen = std::function<Result<ByteStream>()>;

class JsonLines final : public Messages, public FileRecords {
 public:
  JsonLines(std::string name, std::vector<JsonRecord> records, SpellingPtr spelling)
      : Messages(std::move(spelling)), name_(std::move(name)), records_(std::move(records)) {}

  int64_t size() const override { return std::ssize(records_); }
  int64_t memory() const override {
    size_t bytes = 0;
    for (const JsonRecord& record : records_) bytes += sizeof record + record.text.size();
    return static_cast<int64_t>(bytes);
  }
  std::string PlaceOf(int64_t record) const override {
    return std::format("{}, line {}", name_, records_[record].line);
  }
  std::string TextOf(int64_t record) const override { return std::string(Trim(records_[record].text)); }
  uint64_t HashOf(int64_t record) const override { return Checksum(Trim(records_[record].text)); }

 private:
  Result<Message> Parse(int64_t record) const override {
    return Message{TRY(ParseMessageJson(records_[record].text))};
  }

  std::string name_;
  std::vector<JsonRecord> records_;
};

// The block's fault, if it has one, is its last record.
class CsvLines final : public FileRecords {
 public:
  CsvLines(std::string name, CsvBlock block, std::shared_ptr<const CsvColumns> columns, char delimiter)
      : name_(std::move(name)),
        block_(std::move(block)),
        columns_(std::move(columns)),
        delimiter_(delimiter) {}

  int64_t size() const override { return rows() + (block_.fault ? 1 : 0); }
  int64_t memory() const override { return BytesOf(*block_.cells) + (16 * size()); }

  Status See(RecordRange range, bool /*is_debezium*/, SeenColumns& seen) const override {
    return seen.SeeCsv(
        *columns_, *block_.cells->Slice(range.begin, range.size()),
        [&](int64_t row) { return PlaceOf(range.begin + row); }, 1);
  }
  Result<Changes> Decode(RecordRange range, const RowShape& shape) const override {
    if (block_.fault && range.end > rows()) return Invalid("{}", block_.fault->message);
    return Changes{TRY(columns_->Convert(*block_.cells->Slice(range.begin, range.size()), shape.fields,
                                         {.conversion = shape.conversion}))};
  }

  std::string PlaceOf(int64_t record) const override {
    return std::format("{}, line {}", name_,
                       block_.fault && record == rows() ? block_.fault->line : block_.lines[record]);
  }
  std::string TextOf(int64_t record) const override {
    if (block_.fault && record == rows()) return block_.fault->text;
    std::vector<std::string> cells;
    for (const ArrayPtr& column : block_.cells->columns()) {
      const std::string text = static_cast<const arrow::StringArray&>(*column).GetString(record);
      const bool is_plain = column->IsNull(record) ||
                            (!text.empty() && text.find_first_of(std::string{delimiter_, '"', '\r', '\n'}) ==
                                                  std::string::npos);
      cells.push_back(is_plain ? text : Quote(text, '"'));
    }
    return Join(cells, {&delimiter_, 1});
  }
  uint64_t HashOf(int64_t record) const override {
    return record < rows() ? block_.hashes[record] : Checksum(TextOf(record));
  }

 private:
  int64_t rows() const { return std::ssize(block_.lines); }

  std::string name_;
  CsvBlock block_;
  std::shared_ptr<const CsvColumns> columns_;
  char delimiter_;
};

struct TypedOrigin {
  std::string name;
  std::shared_ptr<const arrow::Schema> schema;
  uint64_t identity = 0;
};

class TypedRows final : public FileRecords {
 public:
  TypedRows(TypedOrigin origin, BatchPtr rows, int64_t first_row)
      : origin_(std::move(origin)), rows_(std::move(rows)), first_row_(first_row) {}

  int64_t size() const override { return rows_->num_rows(); }
  int64_t memory() const override { return RowBytesOf(*rows_) * size(); }

  Status See(RecordRange /*range*/, bool /*is_debezium*/, SeenColumns& seen) const override {
    seen.Declare(StructType(TRY(At(origin_.name, SchemaFromArrow(*origin_.schema))).fields));
    return {};
  }
  Result<Changes> Decode(RecordRange range, const RowShape& shape) const override {
    return Changes{TRY(ConformBatch(*rows_->Slice(range.begin, range.size()), *origin_.schema, shape.fields,
                                    {.conversion = {.zone = shape.conversion.zone}}))};
  }

  std::string PlaceOf(int64_t record) const override {
    return std::format("{}, row {}", origin_.name, first_row_ + record + 1);
  }
  std::string TextOf(int64_t record) const override {
    std::string text;
    const ReaderPtr row =
        MakeReader(arrow::schema(origin_.schema->fields()), StreamOf({rows_->Slice(record, 1)}));
    // A row that cannot be shown is still in its file.
    std::ignore = WriteText(*row, TextFormat::kJsonLines, [&](std::string_view more) {
      text += more;
      return Status();
    });
    return std::string(Trim(text));
  }
  // Such a file cannot grow, so but for its first row it is the same as a whole or not at all.
  uint64_t HashOf(int64_t record) const override {
    return first_row_ + record == 0 ? Checksum(TextOf(0)) : origin_.identity;
  }

 private:
  TypedOrigin origin_;
  BatchPtr rows_;
  int64_t first_row_;
};

Result<RecordStream> JsonStream(const std::string& name, ByteStream bytes, const Reopen& reopen,
                                const ReadingRules& rules) {
  // One bad byte is one bad record, and no reason to read the rest in another encoding.
  const std::string encoding = rules.options.encoding.empty() ? "UTF-8" : rules.options.encoding;
  const auto file = std::make_shared<JsonFile>(TRY(TextInput::Open(std::move(bytes), encoding)),
                                               rules.context, rules.options.format != "json");
  return RecordStream{
      [file, name,
       spelling = JsonSpelling(rules.options, reopen, rules.context)]() -> Result<FileRecordsPtr> {
        std::vector<JsonRecord> records = TRY(file->NextBlock());
        return records.empty() ? nullptr : std::make_shared<JsonLines>(name, std::move(records), spelling);
      },
      [file] { return file->input().bytes_read(); }};
}

Result<RecordStream> CsvStream(const std::string& name, ByteStream bytes, const Reopen& reopen,
                               std::function<bool()> is_cut, const ReadingRules& rules) {
  const auto file = std::make_shared<CsvFile>(
      TRY(CsvFile::Open(std::move(bytes), rules.options, rules.table, rules.context)));
  file->AskAtEnd(std::move(is_cut));
  const auto columns =
      std::make_shared<const CsvColumns>(*file, rules.options, rules.table, reopen, rules.context);
  return RecordStream{[file, columns, name, context = rules.context]() -> Result<FileRecordsPtr> {
                        std::optional<CsvBlock> block = TRY(file->NextBlock());
                        for (const std::string& warning : file->TakeWarnings())
                          context.Warn(std::format("{}: {}", name, warning));
                        return block ? std::make_shared<CsvLines>(name, *std::move(block), columns,
                                                                  file->delimiter())
                                     : nullptr;
                      },
                      [file] { return file->input().bytes_read(); }, file->names()};
}

Result<uint64_t> IdentityOf(const InputFile& file) {
  const int64_t length = std::min<int64_t>(file.size(), 64 << 10);
  return Checksum(TRY(ReadRange(file, 0, length)) + TRY(ReadRange(file, file.size() - length, length)),
                  file.size());
}

Result<RecordStream> TypedStream(const Input& input) {
  TypedFile file = TRY(OpenTypedFile(input));
  const TypedOrigin origin{input.name, file.schema, TRY(IdentityOf(*TRY(input.open())))};
  const auto bytes = std::make_shared<int64_t>(0);
  BatchStream batches =
      Concatenated([next = std::move(file.next), bytes, size = input.size]() mutable -> Result<BatchStream> {
        TypedFile::Part part = TRY(next());
        *bytes = part.rows ? part.bytes_before : size;
        return std::move(part.rows);
      });
  return RecordStream{
      [origin, batches = std::move(batches), rows = int64_t{0}]() mutable -> Result<FileRecordsPtr> {
        const BatchPtr batch = TRY(batches());
        if (!batch) return nullptr;
        return std::make_shared<TypedRows>(origin, batch, std::exchange(rows, rows + batch->num_rows()));
      },
      [bytes] { return *bytes; }};
}

}  // namespace

Result<RecordStream> RecordsOfFile(const Input& input, const ReadingRules& rules) {
  if (!IsText(input.format)) return TypedStream(input);
  ByteStream bytes = TRY(input.Bytes()());
  if (input.format == InputFormat::kCsv)
    return CsvStream(input.name, std::move(bytes), input.Bytes(), nullptr, rules);
  return JsonStream(input.name, std::move(bytes), input.Bytes(), rules);
}

Result<RecordStream> RecordsOfLiveText(const std::string& name, InputFormat format, ByteStream bytes,
                                       std::function<bool()> is_cut, const ReadingRules& rules) {
  if (format == InputFormat::kCsv)
    return CsvStream(name, std::move(bytes), nullptr, std::move(is_cut), rules);
  // Half a record of JSON cannot pass for a whole one.
  return JsonStream(name, std::move(bytes), nullptr, rules);
}

Status CheckFitsDebezium(InputFormat format, bool is_debezium) {
  if (!is_debezium || format == InputFormat::kJson) return {};
  return Unsupported("--debezium reads JSON from files, and this is {}", NameOf(format));
}

}  // namespace bergy
