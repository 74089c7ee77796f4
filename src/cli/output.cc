#include "cli/output.h"

#include <arrow/builder.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include <algorithm>
#include <charconv>
#include <format>

namespace bergy::cli {
namespace {

std::shared_ptr<arrow::Scalar> ScalarOf(const Cell& cell) {
  if (const auto* flag = std::get_if<bool>(&cell)) return arrow::MakeScalar(*flag);
  if (const auto* number = std::get_if<int64_t>(&cell)) return arrow::MakeScalar(*number);
  if (const auto* text = std::get_if<std::string>(&cell)) return arrow::MakeScalar(*text);
  if (const auto* time = std::get_if<Millis>(&cell))
    return std::make_shared<arrow::TimestampScalar>(time->since_epoch, arrow::TimeUnit::MILLI, "UTC");
  return nullptr;
}

arrow::Result<std::shared_ptr<arrow::Array>> ColumnOf(const std::vector<std::vector<Cell>>& rows,
                                                      size_t column) {
  std::shared_ptr<arrow::DataType> type = arrow::utf8();
  std::vector<std::shared_ptr<arrow::Scalar>> scalars;
  for (const std::vector<Cell>& row : rows) {
    if (scalars.emplace_back(ScalarOf(row[column]))) type = scalars.back()->type;
  }
  ARROW_ASSIGN_OR_RAISE(const auto builder, arrow::MakeBuilder(type));
  for (const auto& scalar : scalars)
    ARROW_RETURN_NOT_OK(scalar ? builder->AppendScalar(*scalar) : builder->AppendNull());
  return builder->Finish();
}

arrow::Result<std::shared_ptr<arrow::RecordBatchReader>> ReaderOf(
    const std::vector<std::string>& names, const std::vector<std::vector<Cell>>& rows) {
  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  for (const std::string& name : names) {
    ARROW_ASSIGN_OR_RAISE(auto column, ColumnOf(rows, columns.size()));
    fields.push_back(arrow::field(name, column->type()));
    columns.push_back(std::move(column));
  }
  return arrow::RecordBatchReader::Make(
      {arrow::RecordBatch::Make(arrow::schema(fields), std::ssize(rows), columns)});
}

}  // namespace

Result<int64_t> PrintRows(Invocation& call, arrow::RecordBatchReader& rows) {
  return WriteText(
      rows, call.format, [&](std::string_view text) { return call.terminal.Print(text); }, call.text);
}

Status PrintOrSaveRows(Invocation& call, arrow::RecordBatchReader& rows, const std::string& file) {
  if (file.empty() || file == "-") {
    const Result<int64_t> printed = PrintRows(call, rows);
    return printed || call.terminal.output_closed() ? Status() : std::unexpected(printed.error());
  }
  return WriteFile(rows, file, call.text).transform([&](int64_t count) {
    call.terminal.Say(std::format("wrote {} to {}", Counted(count, "row"), file));
  });
}

Status PrintCells(Invocation& call, const std::vector<std::string>& names,
                  const std::vector<std::vector<Cell>>& rows) {
  const auto reader = ReaderOf(names, rows);
  if (!reader.ok()) return std::unexpected(ErrorFromArrow(reader.status()));
  return PrintRows(call, **reader).transform([](int64_t) {});
}

JsonObject& JsonObject::Add(std::string_view key, const Cell& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return AddJson(key, QuoteJson(*text));
  const std::shared_ptr<arrow::Scalar> scalar = ScalarOf(value);
  return AddJson(key, scalar ? scalar->ToString() : "null");
}

JsonObject& JsonObject::AddJson(std::string_view key, std::string_view json) {
  members_ += std::format("{}{}:{}", members_.empty() ? "" : ",", QuoteJson(key), json);
  return *this;
}

std::string JsonOf(const Properties& properties) {
  JsonObject object;
  for (const auto& [key, value] : properties) object.Add(key, value);
  return object.text();
}

std::string JsonArray(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) text += (text.empty() ? "" : ",") + item;
  return "[" + text + "]";
}

Status PrintRecord(Invocation& call, const std::vector<std::pair<std::string, Cell>>& record) {
  JsonObject object;
  std::vector<std::string> names;
  std::vector<Cell> cells;
  for (const auto& [name, cell] : record) {
    object.Add(name, cell);
    names.push_back(name);
    cells.push_back(cell);
  }
  return call.wants_json() ? call.terminal.Print(object.text() + '\n') : PrintMoreCells(call, names, {cells});
}

Status PrintMoreCells(Invocation& call, const std::vector<std::string>& names,
                      const std::vector<std::vector<Cell>>& rows) {
  if (call.format != TextFormat::kCsv || std::exchange(call.record_header, names) != names)
    return PrintCells(call, names, rows);
  const auto reader = ReaderOf(names, rows);
  if (!reader.ok()) return std::unexpected(ErrorFromArrow(reader.status()));
  std::string lines;
  const auto keep = [&](std::string_view text) {
    lines += text;
    return Status();
  };
  return WriteText(**reader, call.format, keep, call.text).and_then([&](int64_t) {
    return call.terminal.Print(lines.substr(lines.find('\n') + 1));
  });
}

Cell SummaryCell(const std::optional<SnapshotInfo>& snapshot, std::string_view key) {
  if (!snapshot) return int64_t{0};
  const auto found = snapshot->summary.find(key);
  if (found == snapshot->summary.end()) return {};
  const std::string& text = found->second;
  int64_t number = 0;
  return std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc() ? Cell(number)
                                                                                           : Cell();
}

int64_t PendingDeletes(const std::optional<SnapshotInfo>& snapshot) {
  int64_t deletes = 0;
  for (const char* key : {"total-position-deletes", "total-equality-deletes"}) {
    const Cell total = SummaryCell(snapshot, key);
    if (const auto* count = std::get_if<int64_t>(&total))
      deletes += std::clamp<int64_t>(*count, 0, INT64_MAX / 2);
  }
  return deletes;
}

}  // namespace bergy::cli
