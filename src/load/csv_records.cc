#include "load/csv_records.h"

#include <algorithm>

#include "base/text.h"

namespace bergy {
namespace {

bool EndsCell(char c, char delimiter) { return c == delimiter || c == '\n' || c == '\r'; }

size_t SkipPadding(std::string_view text, size_t at, char delimiter) {
  while (at < text.size() && text[at] == ' ' && delimiter != ' ') ++at;
  return at;
}

// Appends what is between the quotes, and returns the place after them, if they close.
std::optional<size_t> TakeQuoted(std::string_view text, size_t open, std::string& content) {
  for (size_t at = open + 1;;) {
    const size_t quote = text.find('"', at);
    if (quote == std::string_view::npos) return std::nullopt;
    const bool is_doubled = text.substr(quote).starts_with("\"\"");
    content += text.substr(at, quote - at + (is_doubled ? 1 : 0));
    if (!is_doubled) return quote + 1;
    at = quote + 2;
  }
}

// The same, and slower. An escape before any other character is itself, as in Spark.
std::optional<size_t> TakeEscaped(std::string_view text, size_t open, char escape, std::string& content) {
  for (size_t at = open + 1; at < text.size(); ++at) {
    const char next = at + 1 < text.size() ? text[at + 1] : '\n';
    if ((text[at] == escape && (next == '"' || next == escape)) || (text[at] == '"' && next == '"')) {
      ++at;
    } else if (text[at] == '"') {
      return at + 1;
    }
    content += text[at];
  }
  return std::nullopt;
}

std::string_view EscapeHint(std::string_view cell, char escape) {
  return escape == '"' && cell.contains("\\\"") ? R"( (for \" within quotes, say --escape '\'))" : "";
}

}  // namespace

Status CsvRecords::ReadMore() {
  buffer_.erase(0, std::exchange(position_, 0));
  if (std::ssize(buffer_) > longest_record_)
    return Invalid("line {}: a record is longer than {}; is a quote left open?", line_,
                   FormatByteSize(longest_record_));
  // Doubling keeps a long record from being parsed again for each small piece.
  constexpr size_t kLongRecord = 1 << 20;
  for (const size_t wanted = (buffer_.size() * (buffer_.size() < kLongRecord ? 1 : 2)) + 1;
       !at_end_ && buffer_.size() < wanted;) {
    const std::string more = TRY(input_.Read());
    buffer_ += more;
    at_end_ = more.empty();
    // A stream may rest for long at the end of a line.
    if (more.ends_with('\n') && buffer_.size() < 16 * kLongRecord) break;
  }
  return {};
}

Result<std::string_view> CsvRecords::Peek() {
  while (!at_end_ && buffer_.find_first_of("\r\n", position_) == std::string::npos) TRY(ReadMore());
  return std::string_view(buffer_).substr(position_);
}

Status CsvRecords::SkipLine() {
  const std::string_view text = TRY(Peek());
  const size_t end = std::min(text.find_first_of("\r\n"), text.size());
  position_ += std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size());
  ++line_;
  return {};
}

Result<bool> CsvRecords::Next(char delimiter, CsvRecord& record, bool reads_on) {
  while (true) {
    const std::string_view text = std::string_view(buffer_).substr(position_);
    if (text.empty() && at_end_) return false;
    const bool is_all = at_end_ && (text.ends_with('\r') || !is_cut_ || !is_cut_());
    const Result<std::optional<size_t>> parsed =
        ParseCsvRecord(text, delimiter, is_all, record, escape_, most_cells_);
    if (!parsed) return Invalid("line {}: {}", line_, parsed.error().message);
    if (const std::optional<size_t> length = *parsed) {
      record.line = line_;
      line_ += 1 + std::ranges::count(record.text, '\n');
      position_ += *length;
      return true;
    }
    if (!reads_on || at_end_) return false;
    TRY(ReadMore());
  }
}

std::string CsvRecords::TakeRest() { return buffer_.substr(std::exchange(position_, buffer_.size())); }

bool CsvRecord::IsBlank() const {
  return Trim(text).empty() && std::ranges::none_of(cells, &CsvRecord::Cell::quoted);
}

std::string CsvRecord::Joined(char delimiter) const {
  std::vector<std::string> texts;
  for (size_t i = 0; i < cells.size(); ++i)
    texts.push_back(cells[i].quoted ? Quote((*this)[i], '"') : std::string((*this)[i]));
  return Join(texts, {&delimiter, 1});
}

Result<std::optional<size_t>> ParseCsvRecord(std::string_view text, char delimiter, bool at_end,
                                             CsvRecord& record, char escape, size_t most_cells) {
  record.text.clear();
  record.cells.clear();
  for (size_t at = 0;; ++at) {
    const size_t start = at;
    const size_t content = SkipPadding(text, at, delimiter);
    const bool quoted = content < text.size() && text[content] == '"';
    if (quoted) {
      const std::optional<size_t> end = escape == '"' ? TakeQuoted(text, content, record.text)
                                                      : TakeEscaped(text, content, escape, record.text);
      if (!end && at_end)
        return Invalid("the quote at {} is never closed; is the file cut short?{}",
                       Excerpt(text.substr(content)), EscapeHint(text.substr(content), escape));
      at = SkipPadding(text, end.value_or(text.size()), delimiter);
      if (at < text.size() && !EndsCell(text[at], delimiter)) {
        return Invalid("text follows the closing quote of {}; a quote within a cell must be doubled{}",
                       Excerpt(text.substr(content)), EscapeHint(text.substr(content, at - content), escape));
      }
    } else {
      while (at < text.size() && !EndsCell(text[at], delimiter)) ++at;
      record.text += text.substr(start, at - start);
    }
    record.cells.push_back({record.text.size(), quoted});
    if (record.cells.size() > most_cells)
      return Invalid("a record has over {} cells; are the line ends missing?",
                     WithThousands(static_cast<int64_t>(most_cells)));
    if (at + 1 >= text.size() && !at_end && !text.substr(at).starts_with('\n')) return std::nullopt;
    if (at == text.size()) return at;
    if (text[at] != delimiter) return at + (text.substr(at).starts_with("\r\n") ? 2 : 1);
  }
}

}  // namespace bergy
