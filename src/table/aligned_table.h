// Rows of text laid out in columns for a terminal.
#pragma once

#include <string>
#include <vector>

namespace bergy {

// Holds back the first rows to learn the columns' widths. A later cell that is wider pushes its own row
// out of line; nothing is cut.
class AlignedTable {
 public:
  explicit AlignedTable(const std::vector<std::string>& names);

  void AlignRight(size_t column) { right_[column] = true; }
  // Each appends to `out` the lines that are ready.
  void AddRow(std::vector<std::string> cells, std::string& out);
  void Finish(std::string& out);

 private:
  void AppendRow(const std::vector<std::string>& cells, std::string& out) const;
  void ReleaseHeld(std::string& out);

  std::vector<std::vector<std::string>> held_;  // The names first. Empty once released.
  std::vector<size_t> widths_;
  std::vector<bool> right_;
};

}  // namespace bergy
