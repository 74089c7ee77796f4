#include "load/csv_footer.h"

#include "base/text.h"

namespace bergy {
namespace {

int64_t MemoryOf(const CsvRecord& record) {
  return static_cast<int64_t>(sizeof record + record.text.size() +
                              (record.cells.size() * sizeof(CsvRecord::Cell)));
}

}  // namespace

Status CsvFooter::Hold(const CsvRecord& record) {
  if (bytes_ > most_bytes_)
    return Invalid(
        "line {}: the rows that --skip-footer {} holds back take over {}; skip fewer, or raise the memory "
        "limit",
        record.line, rows_, FormatByteSize(most_bytes_));
  held_.push_back(record);
  filled_rows_ += record.IsBlank() ? 0 : 1;
  bytes_ += MemoryOf(record);
  return {};
}

bool CsvFooter::Release(CsvRecord& record) {
  if (held_.empty() || (filled_rows_ <= rows_ && !held_.front().IsBlank())) return false;
  record = std::move(held_.front());
  held_.pop_front();
  filled_rows_ -= record.IsBlank() ? 0 : 1;
  bytes_ -= MemoryOf(record);
  return true;
}

Result<std::string> CsvFooter::Drop(char delimiter) {
  if (filled_rows_ < rows_)
    return Invalid("--skip-footer {} is more than the file's {}", rows_, Counted(filled_rows_, "row"));
  const int64_t first = held_.front().line;
  int64_t last = first;
  for (const CsvRecord& record : held_) {
    if (!record.IsBlank()) last = record.line + std::ranges::count(record.text, '\n');
  }
  const std::string excerpt = Excerpt(held_.front().Joined(delimiter));
  std::erase_if(held_, [](const CsvRecord& record) { return !record.IsBlank(); });
  rows_ = filled_rows_ = 0;
  if (first == last) return std::format("line {} is left out as the footer: {}", first, excerpt);
  return std::format("lines {} to {} are left out as the footer, which starts with {}", first, last, excerpt);
}

}  // namespace bergy
