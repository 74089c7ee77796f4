#include "load/csv_file.h"

#include <arrow/array/builder_binary.h>

#include <algorithm>
#include <set>

#include <ranges>
#include "base/hash.h"
#include "base/text.h"
#include "load/csv_layout.h"

namespace bergy {
namespace {

Result<char> EscapeOf(const std::string& given) {
  if (given.empty()) return '"';
  if (given.size() == 1 && !IsSpace(given[0])) return given[0];
  return Invalid("the escape must be one character, not {}", Excerpt(given));
}

}  // namespace

Failure FailureOfLoad(const CsvBlock::Fault& fault) {
  return Invalid("{} (bergy ingest --rejects FILE sets such lines aside)", fault.message);
}

Result<CsvFile> CsvFile::Open(ByteStream bytes, const LoadOptions& options, std::span<const Field> columns,
                              const Context& context) {
  constexpr int64_t kLongestFooter = 1000;
  if (options.skip_footer < 0 || options.skip_footer > kLongestFooter)
    return Invalid("a footer has 0 to {} rows, not {}", kLongestFooter, options.skip_footer);
  const char escape = TRY(EscapeOf(options.escape));
  CsvFile csv(CsvRecords(TRY(TextInput::Open(std::move(bytes), options.encoding)), LongestRecord(context),
                         std::max(kMostCsvCells, columns.size()), escape));
  csv.footer_ = CsvFooter(options.skip_footer, LongestRecord(context));
  csv.null_texts_ = options.null_texts;
  csv.keeps_empty_rows_ = options.keep_empty_rows;
  for (int64_t i = 0; i < options.skip_lines && !TRY(csv.records_.Peek()).empty(); ++i)
    TRY(csv.records_.SkipLine());
  TRY(csv.ChooseDelimiter(options.delimiter.empty() && options.format == "tsv" ? "tab" : options.delimiter));
  csv.names_ = options.columns;
  csv.places_ = std::ranges::to<std::vector>(std::views::iota(size_t{0}, csv.names_.size()));
  if (!csv.names_.empty()) return csv;
  const bool guesses = options.guess_header && options.skip_lines == 0;
  const size_t titles =
      guesses ? CountTitleRecords(TRY(csv.records_.Peek()), csv.delimiter_, escape, columns) : 0;
  for (size_t i = 0; i <= titles; ++i) TRY(csv.NextFilled());
  if (titles > 0) {
    csv.warnings_.push_back(
        std::format("line {} is taken for the header, and what is above it for a title; "
                    "--skip-lines says otherwise",
                    csv.record_.line));
  }
  TRY(csv.ReadHeader());
  // A table that is wider already can still be loaded.
  if (csv.names_.size() > std::max(kMostLoadedColumns, columns.size()))
    return Invalid("line {} names {}, and the most is {}; are the line ends missing?", csv.header_line_,
                   Counted(std::ssize(csv.names_), "column"), WithThousands(kMostLoadedColumns));
  TRY(csv.CheckIsHeader(guesses, columns));
  return csv;
}

Status CsvFile::ChooseDelimiter(const std::string& given) {
  const std::string_view text = TRY(records_.Peek());
  // Excel's way to name it.
  const bool has_hint = text.size() > 5 && EqualsIgnoreCase(text.substr(0, 4), "sep=") && IsSpace(text[5]);
  delimiter_ = has_hint ? text[4] : LikeliestDelimiter(text, records_.escape());
  if (given == "tab" || given == "\\t") {
    delimiter_ = '\t';
  } else if (given.size() == 1 && !std::string_view("\"\r\n").contains(given[0])) {
    delimiter_ = given[0];
  } else if (!given.empty()) {
    return Invalid("the delimiter must be one character or 'tab', not {}", Excerpt(given));
  }
  return has_hint ? records_.SkipLine() : Status();
}

Status CsvFile::NextFilled() {
  while (TRY(records_.Next(delimiter_, record_))) {
    if (!record_.IsBlank()) return {};
  }
  return Invalid("the file is empty{}, and a CSV file needs a header",
                 records_.line() > 1 ? std::format(" from line {} on", records_.line()) : "");
}

Result<bool> CsvFile::NextAboveFooter(bool reads_on) {
  while (!footer_.Release(record_)) {
    const bool has_next = TRY(records_.Next(delimiter_, record_, reads_on));
    if (!footer_.is_awaited() || (!has_next && !reads_on)) return has_next;
    if (!has_next) {
      warnings_.push_back(TRY(footer_.Drop(delimiter_)));
    } else if (record_.text == "\x1A" || (record_.IsBlank() && !keeps_empty_rows_)) {
      return true;  // To be left out, so its turn does not matter.
    } else {
      TRY(footer_.Hold(record_));
    }
  }
  return true;
}

Result<bool> CsvFile::NextStartsWithValue() {
  const std::string_view text = TRY(records_.Peek());
  const size_t start = text.find_first_not_of(" \r\n");
  return start != std::string_view::npos && text[start] != delimiter_;
}

Status CsvFile::ReadHeader() {
  if (std::ranges::any_of(record_.text, [](char c) { return c >= 0 && c < ' ' && !IsSpace(c); })) {
    return Invalid(
        "line {} is not text. Is this an archive, or compressed in an unknown way, or does it need "
        "--encoding?",
        record_.line);
  }
  if (record_.text.starts_with("{\""))
    return Invalid("line {} looks like JSON; say --input-format json", record_.line);
  TRY(CheckUtf8(record_.Joined(delimiter_), record_.line));
  header_line_ = record_.line;
  std::set<std::string> seen;
  for (size_t i = 0; i < record_.cells.size(); ++i) {
    // The index that pandas writes has no name.
    const std::string name(
        i == 0 && Trim(record_[0]).empty() && TRY(NextStartsWithValue()) ? "column_1" : Trim(record_[i]));
    if (name.empty()) continue;
    if (!seen.insert(FoldCase(name)).second)
      return Invalid("line {}: column {} is in the header twice", header_line_, name);
    names_.push_back(name);
    places_.push_back(i);
  }
  if (names_.empty()) return Invalid("line {}: the header has no names", header_line_);
  return {};
}

// Taking a row for the header would lose it.
Status CsvFile::CheckIsHeader(bool doubts_all, std::span<const Field> columns) const {
  const bool is_all_years =
      std::ranges::all_of(names_, LooksLikeData) && std::ranges::all_of(names_, CouldBeName);
  for (size_t i = 0; i < (doubts_all ? names_.size() : 1) && !is_all_years; ++i) {
    if ((i > 0 ? CouldBeName(names_[i]) : !LooksLikeData(names_[i])) || FindByName(columns, names_[i]))
      continue;
    return Invalid(
        "line {}: {} looks like data, but the first line must name the columns; --columns names them if "
        "there is no header{}",
        header_line_, Excerpt(names_[i]),
        i > 0 ? std::format(", and --skip-lines {} says that this is it", header_line_ - 1) : "");
  }
  return {};
}

// As in files that were joined, each perhaps with a byte order mark.
bool CsvFile::RepeatsHeader() const {
  if (names_.size() < 2 || header_line_ == 0 || record_.cells.size() <= places_.back()) return false;
  for (size_t i = names_.size() - 1; i > 0; --i) {
    if (Trim(record_[places_[i]]) != names_[i]) return false;
  }
  const std::string_view first = Trim(record_[places_[0]]);
  return first == names_[0] || (first.starts_with("\xEF\xBB\xBF") && first.contains(names_[0]));
}

Status CsvFile::CheckRecord() const {
  // Two cells could hold the halves of a character.
  const bool is_text =
      IsValidUtf8(record_.text) && std::ranges::none_of(record_.cells, [&](const auto& cell) {
        return cell.end < record_.text.size() && IsUtf8Continuation(record_.text[cell.end]);
      });
  if (!is_text) return CheckUtf8(record_.Joined(delimiter_), record_.line);
  const size_t width = places_.back() + 1;
  for (size_t i = 0; width > places_.size() && i < std::min(width, record_.cells.size()); ++i) {
    if (Trim(record_[i]).empty() || std::ranges::binary_search(places_, i)) continue;
    return Invalid(
        "line {} has {} in column {}, which has no name on line {}; if that line is a title, use "
        "--skip-lines",
        record_.line, Excerpt(record_[i]), i + 1, header_line_);
  }
  const bool has_enough = record_.cells.size() >= width;
  if (has_enough && Trim(std::string_view(record_.text).substr(record_.cells[width - 1].end)).empty())
    return {};
  const char* const hint =
      has_enough
          ? "is a delimiter left unquoted, is it another (--delimiter), or is the "
            "header a title (--skip-lines)?"
          : "is the row cut short or a footer (load --skip-footer), or is the header a title (--skip-lines)?";
  return Invalid("line {} has {}, but {} names {}; {}", record_.line,
                 Counted(std::ssize(record_.cells), "cell"),
                 header_line_ > 0 ? std::format("the header on line {}", header_line_) : "--columns",
                 Counted(std::ssize(names_), "column"), hint);
}

std::optional<CsvBlock::Fault> CsvFile::TakeCutRecord() {
  std::string text = records_.TakeRest();
  if (Trim(text).empty()) return std::nullopt;
  std::string message = std::format("line {} was cut before its end: {}", records_.line(), Excerpt(text));
  return CsvBlock::Fault{std::move(message), records_.line(), std::move(text)};
}

bool CsvFile::IsLeftOut() {
  if (record_.text == "\x1A") return true;  // How DOS ended a file.
  if (RepeatsHeader()) {
    if (!std::exchange(has_told_of_headers_, true))
      warnings_.push_back(std::format("line {} repeats the header; such lines are left out", record_.line));
    return true;
  }
  if (!record_.IsBlank()) return false;
  // With one column, an empty line is how a null is written.
  const bool could_be_nulls = record_.cells.size() >= names_.size();
  empty_rows_ += could_be_nulls && !keeps_empty_rows_ ? 1 : 0;
  return !could_be_nulls || !keeps_empty_rows_;
}

bool CsvFile::IsNull(size_t place) const {
  const std::string_view cell = record_[place];
  if (record_.cells[place].quoted && !std::ranges::contains(null_texts_, "")) return false;
  return cell.empty() || std::ranges::contains(null_texts_, Trim(cell));
}

Result<std::optional<CsvBlock>> CsvFile::NextBlock() {
  constexpr size_t kBlockBytes = 1 << 20;
  std::vector<arrow::StringBuilder> builders;
  while (builders.size() < names_.size()) builders.emplace_back(Pool());
  CsvBlock block;
  for (size_t bytes = 0; bytes < kBlockBytes && TRY(NextAboveFooter(block.lines.empty()));) {
    if (IsLeftOut()) continue;
    if (const Status checked = CheckRecord(); !checked) {
      block.fault = {checked.error().message, record_.line, record_.Joined(delimiter_)};
      break;
    }
    for (size_t i = 0; i < builders.size(); ++i) {
      const arrow::Status appended =
          IsNull(places_[i]) ? builders[i].AppendNull() : builders[i].Append(record_[places_[i]]);
      if (!appended.ok()) return Failure(ErrorFromArrow(appended));
    }
    block.lines.push_back(record_.line);
    block.hashes.push_back(Checksum(record_.text));
    bytes += record_.text.size() + (4 * names_.size());
  }
  if (block.lines.empty() && !block.fault) block.fault = TakeCutRecord();
  if (block.lines.empty() && !block.fault) return std::nullopt;
  std::vector<ArrayPtr> columns;
  for (arrow::StringBuilder& builder : builders) columns.push_back(TRY(FromArrow(builder.Finish())));
  block.cells = MakeBatch(std::ssize(block.lines), std::move(columns));
  return block;
}

std::string CsvFile::Describe() const {
  return std::format("{}, delimiter {}, {}", input().Describe(),
                     delimiter_ == '\t' ? "tab" : Excerpt({&delimiter_, 1}),
                     header_line_ > 0 ? std::format("header on line {}", header_line_) : "no header");
}

std::vector<std::string> CsvFile::TakeWarnings() {
  if (!input().Guess().empty() && !std::exchange(has_told_encoding_, true))
    warnings_.push_back(input().Guess());
  if (empty_rows_ > 0) {
    warnings_.push_back(Counted(std::exchange(empty_rows_, 0), "empty row") +
                        " left out; --keep-empty-rows loads such rows as nulls");
  }
  return std::exchange(warnings_, {});
}

}  // namespace bergy
