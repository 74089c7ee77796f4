// Streams of Arrow rows: their errors, their schemas, and writing them out.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "bergy/result.h"
#include "bergy/schema.h"

namespace arrow {
class RecordBatchReader;
class Schema;
class Status;
}  // namespace arrow

namespace bergy {

// The error behind a failed read of one of the library's streams, with its kind.
Error ErrorFromArrow(const arrow::Status& status);

// The Iceberg columns that would hold these Arrow columns. Field ids are not assigned.
Result<Schema> SchemaFromArrow(const arrow::Schema& schema);
// The columns of a scan of such a table.
std::shared_ptr<arrow::Schema> SchemaToArrow(const Schema& schema);

// In the metadata of a query's schema: the session's time zone.
inline constexpr std::string_view kTimeZoneKey = "bergy.timezone";

enum class TextFormat : std::uint8_t {
  kTable,      // Aligned for a terminal, by the first thousand rows.
  kCsv,        // With a header. Null is an empty cell, and the empty string is "".
  kJson,       // An array of objects.
  kJsonLines,  // An object a line.
};

struct TextOptions {
  // In CSV, puts ' before text that a spreadsheet would run as a formula.
  bool guard_formulas = false;
};

// Reads `rows` to the end, passes their text to `write` piece by piece, and returns how many there
// were. Timestamps with a zone are shown in that of $TZ, or the one under kTimeZoneKey.
Result<std::int64_t> WriteText(arrow::RecordBatchReader& rows, TextFormat format,
                               const std::function<Status(std::string_view)>& write,
                               const TextOptions& options = {});

// The same into a local file, in the format that its name gives: .parquet, .csv, .json, .jsonl or .ndjson.
// The file is replaced only once it is complete.
Result<std::int64_t> WriteFile(arrow::RecordBatchReader& rows, const std::string& path,
                               const TextOptions& options = {});

// A JSON string with its quotes.
std::string QuoteJson(std::string_view text);

}  // namespace bergy
