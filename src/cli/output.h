// Printing results in the format that was asked for.
#pragma once

#include <optional>
#include <variant>

#include "cli/command.h"

namespace bergy::cli {

// Returns how many there were.
Result<int64_t> PrintRows(Invocation& call, arrow::RecordBatchReader& rows);
// To the file, unless it is empty or "-". A reader of standard output may leave early.
Status PrintOrSaveRows(Invocation& call, arrow::RecordBatchReader& rows, const std::string& file);

struct Millis {
  int64_t since_epoch = 0;
};
using Cell = std::variant<std::monostate, bool, int64_t, std::string, Millis>;

template <typename T>
Cell CellOf(const std::optional<T>& value) {
  return value ? Cell(*value) : Cell();
}

// A column takes its type from its cells.
Status PrintCells(Invocation& call, const std::vector<std::string>& names,
                  const std::vector<std::vector<Cell>>& rows);
// The same, once for each of several tables. CSV has its header only the first time.
Status PrintMoreCells(Invocation& call, const std::vector<std::string>& names,
                      const std::vector<std::vector<Cell>>& rows);

// A JSON object, built member by member.
class JsonObject {
 public:
  JsonObject& Add(std::string_view key, const Cell& value);
  JsonObject& AddJson(std::string_view key, std::string_view json);
  std::string text() const { return "{" + members_ + "}"; }

 private:
  std::string members_;
};

std::string JsonOf(const Properties& properties);
std::string JsonArray(const std::vector<std::string>& items);

// One row of named values: an object in JSON, and a line in CSV, where rows of one kind share a header.
Status PrintRecord(Invocation& call, const std::vector<std::pair<std::string, Cell>>& record);

// A number in a snapshot's summary.
Cell SummaryCell(const std::optional<SnapshotInfo>& snapshot, std::string_view key);
// How many merge-on-read deletes it has. Its total of rows is of those stored, which includes what they hide.
int64_t PendingDeletes(const std::optional<SnapshotInfo>& snapshot);

}  // namespace bergy::cli
