#include "table/aligned_table.h"

#include <algorithm>

#include "base/text.h"

namespace bergy {
namespace {

constexpr size_t kRowsToMeasure = 1000;

// Data must not be able to move the cursor or recolour the terminal.
std::string WithControlsEscaped(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::string_view bytes = Utf8Prefix(text, 1).substr(0, 4);
    const auto code_point = static_cast<uint32_t>(TakeCodePoint(text));
    if (code_point == '\n' || code_point == '\t') {
      shown += code_point == '\n' ? "\\n" : "\\t";
    } else if (code_point < 0x20 || (code_point >= 0x7F && code_point < 0xA0)) {
      shown += std::format("\\x{:02X}", code_point);
    } else {
      shown += bytes;
    }
  }
  return shown;
}

// std::format knows which characters are wide or combining: the padding that it adds gives that away.
size_t DisplayWidth(std::string_view text) {
  const size_t room = (2 * text.size()) + 1;
  return room - (std::formatted_size("{:<{}}", text, room) - text.size());
}

}  // namespace

AlignedTable::AlignedTable(const std::vector<std::string>& names)
    : held_(1), widths_(names.size()), right_(names.size()) {
  for (const std::string& name : names) held_[0].push_back(WithControlsEscaped(name));
}

void AlignedTable::AddRow(std::vector<std::string> cells, std::string& out) {
  for (std::string& cell : cells) cell = WithControlsEscaped(cell);
  if (held_.empty()) {
    AppendRow(cells, out);
    return;
  }
  held_.push_back(std::move(cells));
  if (held_.size() > kRowsToMeasure) ReleaseHeld(out);
}

void AlignedTable::Finish(std::string& out) {
  if (!held_.empty()) ReleaseHeld(out);
}

void AlignedTable::ReleaseHeld(std::string& out) {
  for (const std::vector<std::string>& row : held_) {
    for (size_t i = 0; i < row.size(); ++i) widths_[i] = std::max(widths_[i], DisplayWidth(row[i]));
  }
  std::vector<std::string> rules;
  for (const size_t width : widths_) rules.emplace_back(width, '-');
  held_.insert(held_.begin() + 1, std::move(rules));
  for (const std::vector<std::string>& row : std::exchange(held_, {})) AppendRow(row, out);
}

void AlignedTable::AppendRow(const std::vector<std::string>& cells, std::string& out) const {
  size_t owed = 0;  // Padding is written only when something follows it.
  for (size_t i = 0; i < cells.size(); ++i) {
    const size_t padding = widths_[i] - std::min(widths_[i], DisplayWidth(cells[i]));
    owed += right_[i] ? padding : 0;
    if (!cells[i].empty()) out.append(std::exchange(owed, 0), ' ').append(cells[i]);
    owed += 2 + (right_[i] ? 0 : padding);
  }
  out += '\n';
}

}  // namespace bergy
