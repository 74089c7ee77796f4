#include "ingest/whole_lines.h"

#include <fcntl.h>

#include "base/json.h"
#include "base/text.h"
#include "ingest/followed_file.h"

namespace bergy {
namespace {

// What follows the last line break, if that may be the start of a record.
Result<std::string> UnendedLine(const Input& input, const LoadOptions& options) {
  constexpr int64_t kLongestLine = 16 << 20;
  const bool is_csv = input.format == InputFormat::kCsv;
  std::string tail;
  const auto has_break = [&] { return tail.contains('\n') || (is_csv && tail.contains('\r')); };
  for (int64_t length = 4096; !has_break() && std::ssize(tail) < input.size; length *= 16) {
    if (length > kLongestLine) return "";
    const int64_t start = std::max<int64_t>(input.size - length, 0);
    tail = TRY(ReadRange(*TRY(input.open()), start, input.size - start));
  }
  // A header is no record.
  if (is_csv && !has_break() && options.columns.empty()) return "";
  // In UTF-16 and in compressed text, those bytes end no line.
  const Inflated content = TRY(Inflate(TRY(input.Bytes()())));
  if (tail.contains('\0') || !content.compression.empty()) return "";
  tail.erase(0, tail.find_last_of(is_csv ? "\r\n" : "\n") + 1);
  if (is_csv) return tail;
  const std::string_view line = Trim(tail);
  if (!line.starts_with('{') || ParseJson(line)) return "";
  // Where records are not read by lines, a whole line need not be one value: {"id": 2}]
  const std::string start = TRY(content.bytes());
  const bool is_by_lines = options.format != "json" && !Trim(start).starts_with('[');
  return is_by_lines || !(line.ends_with(']') || line.ends_with('}')) ? tail : "";
}

}  // namespace

Result<Input> WithWholeLines(Input input, const IngestOptions& options, const Context& context) {
  if (!IsText(input.format)) return input;
  // Asked first, since a writer may finish its line and close the file at any time.
  const bool is_open = IsOpenForWriting(*TRY(OpenForReading(input.name))) == true;
  input.size = TRY(input.open())->size();
  const std::string unended = TRY(UnendedLine(input, options.load));
  const bool has_next_run = !options.id.empty();
  if (is_open && has_next_run && !unended.empty()) {
    context.Warn(std::format("{} is still being written, so its last line is left for the next run: {}",
                             input.name, Excerpt(unended)));
    input.size -= std::ssize(unended);
  } else if ((is_open || has_next_run) && !unended.empty()) {
    context.Warn(
        std::format("{} does not end with a line break; its last line is taken as whole, and must not "
                    "grow: {}",
                    input.name, Excerpt(unended)));
  }
  input.open = [path = input.name, size = input.size]() -> Result<std::shared_ptr<InputFile>> {
    return InputFileOf(TRY(Descriptor::Open(path, O_RDONLY)), size);
  };
  return input;
}

}  // namespace bergy
