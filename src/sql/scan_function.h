// The table function through which DuckDB reads bergy's scans.
#pragma once

#include <deque>
#include <mutex>

#include "scan/folded_files.h"
#include "scan/metadata_table.h"
#include "scan/table_scan.h"
#include "sql/duckdb_api.h"

namespace bergy {

// bergy_scan(N) gives this column, then those of source N. DuckDB asks for the first column when it
// needs none, as for count(*), and this one costs nothing.
inline constexpr std::string_view kScanFunction = "bergy_scan";
inline constexpr std::string_view kRowColumn = "bergy_row";

// A column with a name that starts so is given as it is stored, and not in its engine form.
inline constexpr std::string_view kStoredPrefix = "bergy_stored_";

// What a query needs of a table's rows. For the last two, a few rows can stand in for whole files.
enum class RowUse : uint8_t { kEachRow, kExtremesAndCount, kExtremes };

// One mention of a table in a statement.
struct ScanSource {
  std::string label;
  ScanSpec spec;  // Its columns are those on offer.
  std::optional<MetadataTable> metadata_table;
  bool is_stored_again = false;  // The query's rows go into a table.
  bool is_target = false;        // Of the statement's change.
  TaskChoice files;
  RowUse use = RowUse::kEachRow;
  // Of the last time that it was read.
  std::shared_ptr<TableScan> last_scan;
  std::shared_ptr<FoldedFiles> folded;
};

// What the statement that is running reads.
struct ScanSources {
  std::deque<ScanSource> sources;
  TimeZone zone;

  std::mutex mutex;  // For what DuckDB's threads write: the error, and a source's last scan.
  // DuckDB passes on only an error's text, so the first is kept whole here.
  std::optional<Error> error;
};

// `sources` must outlive the database.
Status RegisterScanFunction(duck::Connection* connection, ScanSources& sources);

}  // namespace bergy
