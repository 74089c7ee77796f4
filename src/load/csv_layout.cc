#include "load/csv_layout.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "load/local_formats.h"
#include "schema/calendar.h"

namespace bergy {
namespace {

constexpr std::string_view kDelimiters = "\t;|,";

struct SampleRow {
  std::vector<std::string> cells;  // Without the empty ones at the end.
  size_t width = 0;                // With them.
  bool follows_blank = false;

  // The first may have no name, as the index that pandas writes.
  bool HasGap() const { return std::ranges::contains(cells | std::views::drop(1), ""); }
  bool NamesAll(std::span<const Field> columns) const {
    return std::ranges::all_of(
        cells, [&](const std::string& name) { return FindByName(columns, name).has_value(); });
  }
  bool CouldBeHeader() const {
    return !cells.empty() && !HasGap() && !LooksLikeData(cells[0]) && std::ranges::all_of(cells, CouldBeName);
  }
};

std::vector<SampleRow> SampleRows(std::string_view text, char delimiter, char escape) {
  constexpr size_t kMostRows = 50;
  constexpr size_t kMostBytes = 256 << 10;
  // A sample that is cut would end in a row that is too short.
  const bool is_whole = text.size() < kMostBytes;
  std::vector<SampleRow> rows;
  CsvRecord record;
  bool was_blank = false;
  for (size_t cells = 0;
       !text.empty() && rows.size() < kMostRows && cells < kMostRows * kMostLoadedColumns;) {
    const std::optional<size_t> length =
        ParseCsvRecord(text, delimiter, is_whole, record, escape).value_or(std::nullopt);
    // The start of a record that is too wide still shows the delimiter, with which it is then refused.
    if (!length && record.cells.size() <= kMostCsvCells) break;
    text.remove_prefix(length.value_or(text.size()));
    const bool follows_blank = std::exchange(was_blank, record.IsBlank());
    if (was_blank) continue;
    SampleRow& row =
        rows.emplace_back(SampleRow{.width = record.cells.size(), .follows_blank = follows_blank});
    cells += row.width;
    for (size_t i = 0; i < row.width; ++i) row.cells.emplace_back(Trim(record[i]));
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
  }
  // Columns that a sheet leaves empty tell nothing.
  for (size_t column = rows.empty() ? 0 : std::ranges::max(rows, {}, &SampleRow::width).width;
       column-- > 0;) {
    const auto reaches = [&](const SampleRow& row) { return column < row.cells.size(); };
    if (std::ranges::any_of(rows,
                            [&](const SampleRow& row) { return reaches(row) && !row.cells[column].empty(); }))
      continue;
    for (SampleRow& row : rows | std::views::filter(reaches))
      row.cells.erase(row.cells.begin() + static_cast<ptrdiff_t>(column));
  }
  return rows;
}

bool AllFitUnder(const SampleRow& header, std::span<const SampleRow> rows) {
  return std::ranges::all_of(rows, [&](const SampleRow& row) {
    return row.cells.size() <= header.cells.size() && row.width >= header.cells.size();
  });
}

// Whether one of the others has its numbers and dates in the same columns, and so is a row too.
bool HasDataLike(const SampleRow& row, std::span<const SampleRow> others) {
  return std::ranges::any_of(others, [&](const SampleRow& other) {
    return std::ranges::equal(row.cells, other.cells, {}, LooksLikeData, LooksLikeData);
  });
}

// A row with a stray delimiter is wider than those above it too, and must not be taken for the header.
bool IsPlainlyHeader(const SampleRow& row, std::span<const SampleRow> below, std::span<const Field> columns) {
  if (!row.CouldBeHeader() || !AllFitUnder(row, below)) return false;
  if (row.NamesAll(columns)) return true;
  return !below.empty() && (row.follows_blank || std::ranges::any_of(below[0].cells, LooksLikeData));
}

}  // namespace

// The one that gives the most lines one width, and of equals one that the first line has. Commas are the
// likeliest to be mere text.
char LikeliestDelimiter(std::string_view start, char escape) {
  char best = ',';
  int64_t best_score = 0;
  for (const char delimiter : kDelimiters) {
    const std::vector<SampleRow> rows = SampleRows(start, delimiter, escape);
    for (const SampleRow& row : rows) {
      const int64_t lines = std::ranges::count(rows, row.width, &SampleRow::width);
      const bool is_in_first = row.width == rows[0].width;
      const int64_t score = (2 * lines) + (is_in_first ? 1 : 0);
      if (row.width > 1 && (is_in_first || lines > 1) && score > best_score)
        std::tie(best, best_score) = std::tie(delimiter, score);
    }
  }
  return best;
}

bool CouldBeName(std::string_view cell) {
  const int year = ParseNumber<int>(cell).value_or(0);
  return (year >= 1800 && year < 2200) || !LooksLikeData(cell);
}

bool LooksLikeData(std::string_view cell) {
  const NumberReadings number = ReadLocalNumber(cell);
  return number.with_point || number.with_comma || ParseDateTime(cell) || !ReadLocalDate(cell).Any().empty();
}

size_t CountTitleRecords(std::string_view start, char delimiter, char escape,
                         std::span<const Field> columns) {
  const std::vector<SampleRow> sample = SampleRows(start, delimiter, escape);
  const std::span rows(sample);
  if (rows.size() < 2 || rows[0].NamesAll(columns)) return 0;
  // A title may happen to have as many cells as the header.
  constexpr size_t kLongestPreamble = 10;
  for (size_t at = 1; at < std::min(rows.size(), kLongestPreamble); ++at) {
    const bool is_set_apart =
        rows[at].follows_blank || (at == 1 && !rows[0].cells.empty() && rows[0].cells[0].starts_with("# "));
    const bool has_data_below =
        at + 1 < rows.size() && std::ranges::any_of(rows[at + 1].cells, LooksLikeData);

    if (rows[at].cells == rows[0].cells || !IsPlainlyHeader(rows[at], rows.subspan(at + 1), columns))
      continue;
    if (rows[at].NamesAll(columns) ||
        (is_set_apart && has_data_below && !HasDataLike(rows[at + 1], rows.subspan(1, at - 1))))
      return at;
  }
  if (rows[0].CouldBeHeader() && AllFitUnder(rows[0], rows.subspan(1))) return 0;
  for (size_t at = 1; at < rows.size(); ++at) {
    const auto is_title = [&](const SampleRow& above) {
      return above.cells.size() < rows[at].cells.size() || above.HasGap();
    };
    if (std::ranges::all_of(rows.first(at), is_title) &&
        IsPlainlyHeader(rows[at], rows.subspan(at + 1), columns))
      return at;
  }
  return 0;
}

}  // namespace bergy
