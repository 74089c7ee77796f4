#include "ingest/csv_file.h"

#include <arrow/array/builder_binary.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "schema/calendar.h"
#include "schema/number_text.h"

namespace bergy {
namespace {

constexpr std::string_view kDelimiters = ",;\t|";

// For each of the first lines with something on them, how often the delimiter stands outside quotes.
std::vector<int> DelimiterCounts(std::string_view text, char delimiter) {
  constexpr size_t kLinesToCompare = 20;
  std::vector<int> counts;
  int count = 0;
  bool quoted = false;
  bool blank = true;
  for (size_t i = 0; i < text.size() && counts.size() < kLinesToCompare; ++i) {
    quoted ^= text[i] == '"';
    count += !quoted && text[i] == delimiter ? 1 : 0;
    blank &= IsSpace(text[i]) || kDelimiters.contains(text[i]);
    if (i + 1 < text.size() && (quoted || (text[i] != '\n' && text[i] != '\r'))) continue;
    if (!blank) counts.push_back(count);
    count = 0;
    blank = true;
  }
  return counts;
}

// Of those in the header, the one that the most lines agree with, and then the most frequent.
char LikeliestDelimiter(std::string_view text) {
  char best = ',';
  std::pair<int64_t, int> best_score = {0, 0};
  for (const char delimiter : kDelimiters) {
    const std::vector<int> counts = DelimiterCounts(text, delimiter);
    if (counts.empty()) break;
    // One that every later line has but the first lacks means a title, which then gets its message.
    const bool after_title = counts[0] == 0 && counts.size() > 2 && counts.back() > 0 &&
                             std::ranges::count(counts, counts.back()) * 2 > std::ssize(counts);
    const std::pair<int64_t, int> score = counts[0] > 0
                                              ? std::pair(std::ranges::count(counts, counts[0]), counts[0])
                                              : std::pair(int64_t{0}, after_title ? 1 : 0);
    if (score > best_score) std::tie(best, best_score) = std::tie(delimiter, score);
  }
  return best;
}

bool IsBlankRecord(const CsvRecord& record) {
  return Trim(record.text).empty() && std::ranges::none_of(record.cells, &CsvRecord::Cell::quoted);
}

}  // namespace

Result<CsvFile> CsvFile::Open(std::shared_ptr<InputFile> file, const LoadOptions& options) {
  CsvFile csv(CsvRecords(TRY(TextInput::Open(std::move(file), options.encoding))));
  csv.null_texts_ = options.null_texts;
  for (int64_t i = 0; i < options.skip_lines && !TRY(csv.records_.Peek()).empty(); ++i)
    TRY(csv.records_.SkipLine());
  TRY(csv.ChooseDelimiter(options.delimiter));
  TRY(csv.ReadHeader());
  return csv;
}

Status CsvFile::ChooseDelimiter(const std::string& given) {
  const std::string_view text = TRY(records_.Peek());
  // Excel's way to name it.
  const bool has_hint = text.size() > 5 && EqualsIgnoreCase(text.substr(0, 4), "sep=") && IsSpace(text[5]);
  delimiter_ = has_hint ? text[4] : LikeliestDelimiter(text);
  if (given == "tab" || given == "\\t") {
    delimiter_ = '\t';
  } else if (given.size() == 1 && !std::string_view("\"\r\n").contains(given[0])) {
    delimiter_ = given[0];
  } else if (!given.empty()) {
    return Invalid("the delimiter must be one character or 'tab', not {}", Excerpt(given));
  }
  return has_hint ? records_.SkipLine() : Status();
}

Status CsvFile::ReadHeader() {
  for (bool blank = true; blank; blank = IsBlankRecord(record_)) {
    if (!TRY(records_.Next(delimiter_, record_)))
      return Invalid("the file is empty, and a CSV file needs a header");
  }
  header_line_ = record_.line;
  for (size_t i = 0; i < record_.cells.size(); ++i) names_.emplace_back(Trim(record_[i]));
  while (names_.size() > 1 && names_.back().empty()) names_.pop_back();
  if (names_[0].empty() && names_.size() > 1) names_[0] = "column_1";  // The index that pandas writes.
  std::set<std::string> seen;
  for (const std::string& name : names_) {
    if (name.empty() || name.contains('\0')) {
      return Invalid(
          "line {}: column {} of the header has no name; if this line is a title, use --skip-lines",
          header_line_, seen.size() + 1);
    }
    if (!seen.insert(Lower(name)).second)
      return Invalid("line {}: column {} is in the header twice", header_line_, name);
  }
  // Taking a row for the header would lose it. Years as column names are the usual exception.
  const auto is_data = [](const std::string& name) { return ScanNumber(name) || ParseDateTime(name); };
  if (is_data(names_[0]) && (names_[0].size() != 4 || !std::ranges::all_of(names_, is_data))) {
    return Invalid("line {}: {} looks like data, but the first line must name the columns", header_line_,
                   Excerpt(names_[0]));
  }
  blank_is_null_.resize(names_.size());
  return {};
}

Status CsvFile::CheckWidth() const {
  const size_t width = names_.size();
  const bool has_enough = record_.cells.size() >= width;
  if (has_enough && Trim(std::string_view(record_.text).substr(record_.cells[width - 1].end)).empty())
    return {};
  const char* const hint = has_enough
                               ? "is a delimiter left unquoted, or is the header a title (--skip-lines)?"
                               : "is the row cut short, or is it a footer?";
  return Invalid("line {} has {}, but the header on line {} names {}; {}", record_.line,
                 Counted(std::ssize(record_.cells), "cell"), header_line_,
                 Counted(std::ssize(names_), "column"), hint);
}

Result<bool> CsvFile::NextRow() {
  while (TRY(records_.Next(delimiter_, record_))) {
    if (record_.text == "\x1A") continue;  // How DOS ended a file.
    if (!IsBlankRecord(record_)) return CheckWidth().transform([] { return true; });
    // With one column, an empty line is how a null is written.
    if (record_.cells.size() >= names_.size()) empty_lines_.push_back(record_.line);
  }
  return false;
}

std::string CsvFile::EmptyRowsNote() const {
  std::vector<std::string> notes;
  if (null_rows_ > 0 && names_.size() > 1)
    notes.push_back(Counted(null_rows_, "empty row") + " loaded as nulls");
  if (!empty_lines_.empty())
    notes.push_back(Counted(std::ssize(empty_lines_), "empty row") + " at the end left out");
  return Join(notes, ", and ");
}

bool CsvFile::IsNull(size_t column) const {
  const std::string_view cell = record_[column];
  if (blank_is_null_[column] && Trim(cell).empty()) return true;
  if (record_.cells[column].quoted && !blank_is_null_[column]) return false;
  return cell.empty() || std::ranges::contains(null_texts_, Trim(cell));
}

Result<std::optional<CsvBlock>> CsvFile::NextBlock() {
  constexpr size_t kBlockBytes = 1 << 20;
  std::vector<arrow::StringBuilder> builders;
  while (builders.size() < names_.size()) builders.emplace_back(Pool());
  CsvBlock block;
  for (size_t bytes = 0; bytes < kBlockBytes && TRY(NextRow());
       bytes += record_.text.size() + (4 * names_.size())) {
    if (!empty_lines_.empty()) {
      for (arrow::StringBuilder& builder : builders)
        TRY(FromArrow(builder.AppendNulls(std::ssize(empty_lines_))));
      null_rows_ += std::ssize(empty_lines_);
      bytes += 4 * names_.size() * empty_lines_.size();
      block.lines.append_range(std::exchange(empty_lines_, {}));
    }
    for (size_t i = 0; i < builders.size(); ++i) {
      const arrow::Status appended = IsNull(i) ? builders[i].AppendNull() : builders[i].Append(record_[i]);
      if (!appended.ok()) return Failure(ErrorFromArrow(appended));
    }
    block.lines.push_back(record_.line);
  }
  if (block.lines.empty()) return std::nullopt;
  std::vector<ArrayPtr> columns;
  for (arrow::StringBuilder& builder : builders) columns.push_back(TRY(FromArrow(builder.Finish())));
  block.cells = MakeBatch(std::ssize(block.lines), std::move(columns));
  return block;
}

}  // namespace bergy
