// Files into a table, in one commit. docs/loading.md has the rules.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/options.h"
#include "bergy/result.h"
#include "bergy/table.h"
#include "bergy/warehouse.h"

namespace bergy {

struct LoadOptions {
  // For a new table. An existing one must agree with whichever of these are given.
  std::string partition_by;
  std::string sort_by;
  Properties properties;  // Set on the table, new or not, in the same commit.

  bool overwrite = false;        // The files replace all the rows.
  std::vector<std::string> key;  // Upserts by these columns.
  // Adds the columns that an existing table lacks, and widens those that are too narrow, in the same commit.
  bool evolve = false;

  // Of times without a zone that go into a timestamptz column; empty means UTC. If it is given, a new
  // table's columns of such times are timestamptz.
  std::string timezone;
  // "parquet", "orc", "avro", "arrow", "csv", "tsv", "json" or "jsonl". Empty: judged by content and name.
  std::string format;
  std::string delimiter;                // Of CSV. Empty: judged by the first lines.
  std::string encoding;                 // Of CSV and JSON. Empty: judged by the content.
  std::int64_t skip_lines = 0;          // Above a CSV file's header.
  std::vector<std::string> null_texts;  // CSV cells that mean null, besides an unquoted empty one.
  bool keep_empty_rows = false;         // Of CSV, as rows of nulls.

  // Each settles what a file may leave in doubt.
  std::string decimal_mark;          // "point" or "comma".
  std::string date_order;            // "dmy", "mdy" or "ymd".
  std::string epoch_unit;            // Of numbers that stand for times: "s", "ms", "us" or "ns".
  Properties types;                  // Of new columns, by name: {"price", "decimal(9, 2)"}.
  bool guess_header = true;          // Pass over a title, and refuse a header that looks like data.
  std::vector<std::string> columns;  // Of a CSV file that has no header.

  std::string escape;            // Of CSV: one character that takes the meaning from a quote within quotes.
  std::int64_t skip_footer = 0;  // Rows at the end of a CSV file to leave out. Empty ones do not count.
};

struct LoadResult {
  Table table;
  bool created = false;
  std::int64_t rows = 0;
  std::int64_t data_files = 0;
  std::int64_t rows_removed = 0;  // Overwritten, or replaced by key.
  std::string branch = "main";    // Another if the name was such as db.t.branch_audit.
};

// `paths` are files, folders or wildcard patterns; "-" is standard input. A missing table is created
// with the files' columns. No value is rounded or cut: one that does not fit fails the whole load.
Result<LoadResult> LoadFiles(const Warehouse& warehouse, std::string_view table,
                             const std::vector<std::string>& paths, const LoadOptions& options = {});

struct FileReading {
  std::string name;
  std::string how;  // For people: "CSV, gzip, UTF-8, delimiter ';', header on line 3".
};

struct LoadPreview {
  std::vector<FileReading> files;
  bool creates = false;
  Schema schema;  // The table's after the load.
  std::int64_t rows = 0;
};

// Reads and checks every row as LoadFiles would, and changes nothing.
Result<LoadPreview> PreviewLoad(const Warehouse& warehouse, std::string_view table,
                                const std::vector<std::string>& paths, const LoadOptions& options = {});

}  // namespace bergy
