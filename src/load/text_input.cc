#include "load/text_input.h"

#include <iconv.h>

#include <algorithm>
#include <cerrno>

#include "base/text.h"

namespace bergy {
namespace {

bool IsAscii(char c) { return static_cast<unsigned char>(c) < 0x80; }

// Takes a byte order mark off the text, and returns the encoding if the start or the user says it.
std::string TakeEncoding(std::string& start, const std::string& given) {
  using namespace std::string_view_literals;
  for (const auto& [mark, name] : {std::pair{"\xEF\xBB\xBF"sv, "UTF-8"},
                                   {"\xFF\xFE\0\0"sv, "UTF-32LE"},
                                   {"\0\0\xFE\xFF"sv, "UTF-32BE"},
                                   {"\xFF\xFE"sv, "UTF-16LE"},
                                   {"\xFE\xFF"sv, "UTF-16BE"}}) {
    if (!start.starts_with(mark)) continue;
    start.erase(0, mark.size());
    return name;
  }
  if (!given.empty()) return EqualsIgnoreCase(given, "latin-1") ? "LATIN1" : Upper(given);
  // No header or JSON starts with a zero byte, unless each character is two bytes.
  if (start.size() >= 2 && (start[0] == 0) != (start[1] == 0)) return start[0] == 0 ? "UTF-16BE" : "UTF-16LE";
  return "";
}

// Western European text has its accents and signs one or two at a time. Other scripts come in long runs, and
// UTF-8 with a stray byte in it is mostly valid.
bool LooksWestern(std::string_view text) {
  constexpr size_t kLongestRun = 3;
  int64_t runs = 0;
  int64_t valid_runs = 0;
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    for (end = start; end < text.size() && !IsAscii(text[end]);) ++end;
    if (end == start) continue;
    const bool is_in_word =
        (start > 0 && IsLetter(text[start - 1])) || (end < text.size() && IsLetter(text[end]));
    const std::string_view run = text.substr(start, end - start);
    if (run.size() > (is_in_word || run.contains('\xA0') ? kLongestRun : 1)) return false;
    ++runs;
    valid_runs += IsValidUtf8(run) ? 1 : 0;
  }
  return valid_runs * 20 <= runs;
}

// What follows could still make it either UTF-8 or not.
bool EndsWithFirstAccent(std::string_view text) {
  constexpr int kLongestCharacter = 4;
  return !text.empty() && !IsAscii(text.back()) &&
         text.end() - std::ranges::find_if_not(text, IsAscii) < kLongestCharacter;
}

}  // namespace

Result<TextInput> TextInput::Open(ByteStream bytes, const std::string& encoding) {
  TextInput input;
  input.input_ = TRY(Inflate([bytes = std::move(bytes), count = input.bytes_read_] {
    Result<std::string> more = bytes();
    if (more) *count += std::ssize(*more);
    return more;
  }));
  std::string start = TRY(input.input_.bytes());
  if (const std::string known = TakeEncoding(start, encoding); !known.empty()) TRY(input.ConvertFrom(known));
  input.input_.bytes = WithStart(std::move(start), std::move(input.input_.bytes));
  return input;
}

Status TextInput::ConvertFrom(const std::string& encoding) {
  encoding_ = encoding;
  if (encoding == "UTF-8" || encoding == "UTF8") return {};
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1)
    return Invalid("unknown encoding {}; try windows-1252, latin1 or utf-16", Excerpt(encoding));
  converter_ = std::shared_ptr<void>(converter, iconv_close);
  return {};
}

// ASCII is the same in both candidates, so the first text that has more decides.
Status TextInput::Judge() {
  if (is_guessed_ && !LooksWestern(pending_))
    return Invalid(
        "from line {} on, the text is neither UTF-8 nor like the Windows-1252 before it; name the "
        "file's encoding with --encoding",
        line_);
  if (!encoding_.empty()) return {};
  if (std::ranges::all_of(pending_, IsAscii)) {
    line_ += std::ranges::count(pending_, '\n');
    return {};
  }
  std::string_view whole = pending_;
  while (!at_end_ && !whole.empty() && !IsAscii(whole.back())) whole.remove_suffix(1);
  is_guessed_ = !IsValidUtf8(whole) && LooksWestern(whole);
  return ConvertFrom(is_guessed_ ? "WINDOWS-1252" : "UTF-8");
}

Result<std::string> TextInput::Read() {
  while (true) {
    // After its end, a followed file would go on with its successor.
    std::string more = at_end_ ? std::string() : TRY(input_.bytes());
    at_end_ = more.empty();
    pending_ = pending_.empty() ? std::move(more) : pending_ + more;
    if (!at_end_ && encoding_.empty() && EndsWithFirstAccent(pending_)) {
      if (std::string lines = TakeWholeLines(); !lines.empty()) return lines;
      continue;
    }
    TRY(Judge());
    if (!converter_) return std::exchange(pending_, {});
    std::string text = TRY(Transcode());
    if (!text.empty() || at_end_) return text;
  }
}

std::string TextInput::TakeWholeLines() {
  std::string lines = pending_.substr(0, pending_.find_last_of("\r\n") + 1);
  pending_.erase(0, lines.size());
  line_ += std::ranges::count(lines, '\n');
  return lines;
}

std::string TextInput::Describe() const {
  return (input_.compression.empty() ? "" : input_.compression + ", ") +
         (encoding_.empty() ? "UTF-8" : encoding_);
}

std::string TextInput::Guess() const {
  return is_guessed_ ? "it is not UTF-8, and was read as Windows-1252; --encoding names another" : "";
}

Result<std::string> TextInput::Transcode() {
  std::string text(4 * pending_.size(), '\0');
  char* in = pending_.data();
  char* out = text.data();
  size_t in_left = pending_.size();
  size_t out_left = text.size();
  const bool failed = iconv(converter_.get(), &in, &in_left, &out, &out_left) == static_cast<size_t>(-1);
  const bool is_split_character = failed && errno == EINVAL && !at_end_;
  text.resize(text.size() - out_left);
  line_ += std::ranges::count(text, '\n');
  if (failed && !is_split_character)
    return Invalid("line {}: the text is not valid {}; name the file's encoding with --encoding", line_,
                   encoding_);
  pending_.erase(0, pending_.size() - in_left);
  return text;
}

Status CheckUtf8(std::string_view text, int64_t first_line) {
  if (IsValidUtf8(text)) return {};
  for (const std::string& line : Split(text, '\n')) {
    if (!IsValidUtf8(line)) {
      return Invalid("line {}: {} is not UTF-8; name the file's encoding, as in --encoding windows-1252",
                     first_line, Excerpt(line));
    }
    ++first_line;
  }
  return {};
}

}  // namespace bergy
