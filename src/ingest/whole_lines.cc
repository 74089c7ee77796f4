#include "ingest/whole_lines.h"

#include <fcntl.h>

#include "base/json.h"
#include "base/text.h"
#include "ingest/followed_file.h"

namespace bergy {
namespace {

// What follows the last line break, if that may be the start of a record.
Result<std::string> UnendedLine(const Input& input) {
  constexpr int64_t kLongestLine = 16 << 20;
  std::string tail;
  for (int64_t length = 4096; !tail.contains('\n'); length *= 16) {
    if (std::ssize(tail) == input.size || length > kLongestLine) return "";
    const int64_t start = std::max<int64_t>(input.size - length, 0);
    tail = TRY(ReadRange(*TRY(input.open()), start, input.size - start));
  }
  // In UTF-16 and in compressed text, that byte ends no line.
  if (tail.contains('\0') || !TRY(Inflate(TRY(input.Bytes()()))).compression.empty()) return "";
  tail.erase(0, tail.rfind('\n') + 1);
  return input.format == InputFormat::kCsv || (tail.starts_with('{') && !ParseJson(tail)) ? tail : "";
}

}  // namespace

Result<Input> WithWholeLines(Input input, bool is_resumed, const Context& context) {
  if (!IsText(input.format)) return input;
  // Asked first, since a writer may finish its line and close the file at any time.
  const bool is_open = IsOpenForWriting(*TRY(OpenForReading(input.name))) == true;
  input.size = TRY(input.open())->size();
  const std::string unended = TRY(UnendedLine(input));
  if (is_open && !unended.empty()) {
    context.Warn(std::format("{} is still being written, so its last line is left for the next run: {}",
                             input.name, Excerpt(unended)));
    input.size -= std::ssize(unended);
  } else if (is_resumed && !unended.empty()) {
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
