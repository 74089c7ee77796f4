#include "load/infer_schema.h"

#include "load/json_file.h"
#include "load/seen_columns.h"
#include "load/typed_file.h"

namespace bergy {
namespace {

class FileViewer {
 public:
  FileViewer(const LoadOptions& options, const Context& context, const Schema& existing, int64_t total_bytes)
      : options_(options), context_(context), existing_(existing), total_bytes_(total_bytes) {}

  const SeenColumns& seen() const { return seen_; }

  Status See(const Input& input) {
    if (!IsText(input.format)) {
      seen_.Declare(StructType(TRY(SchemaFromArrow(*TRY(OpenTypedFile(input)).schema)).fields));
      return {};
    }
    TRY(input.format == InputFormat::kCsv ? SeeCsv(input) : SeeJson(input));
    earlier_bytes_ += input.size;
    return {};
  }

 private:
  Status SeeCsv(const Input& input) {
    CsvFile csv = TRY(CsvFile::Open(TRY(input.Bytes()()), options_, existing_.fields, context_));
    const CsvColumns columns(csv, options_, existing_.fields, input.Bytes(), context_);
    seen_.SeeNames(csv.names());
    while (const std::optional<CsvBlock> block = TRY(csv.NextBlock())) {
      if (block->fault) return FailureOfLoad(*block->fault);
      const auto place = [&](int64_t row) {
        return std::format("{}, line {}", input.name, block->lines[row]);
      };
      TRY(seen_.SeeCsv(columns, *block->cells, place, context_.threads));
      TRY(Report(csv.input()));
    }
    return {};
  }

  Status SeeJson(const Input& input) {
    JsonFile file(TRY(TextInput::Open(TRY(input.Bytes()()), options_.encoding)), context_);
    for (bool has_more = true; has_more;) {
      std::vector<std::vector<JsonRecord>> blocks;
      while (has_more && std::ssize(blocks) < 4L * context_.threads)
        has_more = !blocks.emplace_back(TRY(file.NextBlock())).empty();
      TRY(seen_.SeeParts(blocks.size(), context_.threads, [&](size_t i, SeenColumns& seen) -> Status {
        for (const JsonRecord& record : blocks[i])
          TRY(seen.SeeJson(TRY(ParseRecord(record)),
                           [&] { return std::format("{}, line {}", input.name, record.line); }));
        return {};
      }));
      TRY(Report(file.input()));
    }
    return {};
  }

  Status Report(const TextInput& text) const {
    context_.Report({"finding types", earlier_bytes_ + text.bytes_read(), total_bytes_});
    return context_.CheckCancelled();
  }

  const LoadOptions& options_;
  const Context& context_;
  const Schema& existing_;
  int64_t total_bytes_;
  int64_t earlier_bytes_ = 0;
  SeenColumns seen_;
};

}  // namespace

Result<Schema> InferSchema(std::span<const Input> inputs, const LoadOptions& options, const Context& context,
                           const Schema& existing, int format_version) {
  int64_t total_bytes = 0;
  for (const Input& input : inputs) total_bytes += IsText(input.format) ? input.size : 0;
  FileViewer viewer(options, context, existing, total_bytes);
  for (const Input& input : inputs) TRY(At(input.name, viewer.See(input)));
  for (const auto& [name, type] : options.types) {
    if (!viewer.seen().Has(name)) return Invalid("--type {}: the files have no such column", name);
  }
  Schema schema =
      TRY(viewer.seen().Needed(existing, format_version, SeenColumns::Valueless::kAsText, options, context));
  if (schema.fields.empty() && existing.fields.empty())
    return Invalid("{} has no records, so the table's columns cannot be known", inputs[0].name);
  return schema;
}

}  // namespace bergy
