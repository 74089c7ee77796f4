// What to read from a table, and what planning that read found.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bergy/snapshot.h"

namespace bergy {

struct ScanOptions {
  // Top-level columns, and hidden ones such as `_file`, `_pos` or `_row_id`. Empty: all of the table's.
  std::vector<std::string> columns;
  // Comparisons of columns with literals, IN, BETWEEN, IS NULL, IS NAN and LIKE 'prefix%', joined by
  // AND, OR and NOT, with SQL's meaning: "ts >= '2024-01-15' AND device.os IN ('ios', 'linux')".
  std::string filter;
  VersionName at;
  std::optional<std::int64_t> limit;
};

// What one level of pruning skipped.
struct Skipped {
  std::int64_t count = 0;  // Of manifests, files or row groups.
  std::int64_t bytes = 0;  // Their size.
};

struct PlanSummary {
  std::optional<std::int64_t> snapshot_id;

  std::int64_t total_manifests = 0;
  Skipped manifests_by_partition;
  std::int64_t files_in_skipped_manifests = 0;
  std::int64_t bytes_in_skipped_manifests = 0;  // Of data, by the snapshot's totals; 0 without them.
  Skipped files_by_partition;
  Skipped files_by_bounds;

  // What is left to read.
  std::int64_t files = 0;
  std::int64_t records = 0;  // With those that are deleted.
  std::int64_t bytes = 0;

  // Delete files and deletion vectors: those that may apply, and those that cannot match the filter.
  Skipped delete_files;
  Skipped delete_files_skipped;

  // Known only where data files were opened.
  std::int64_t total_row_groups = 0;
  Skipped row_groups_by_bounds;
  Skipped row_groups_by_bloom_filter;

  // To an object store, since planning began. Scans that run at the same time count each other's.
  std::int64_t requests = 0;
  std::int64_t bytes_fetched = 0;

  // A REST catalog chose the files, and did not say what it skipped.
  bool is_planned_by_catalog = false;

  // Skipped within the row groups that are left.
  std::int64_t rows_by_page_index = 0;
};

struct PlanOptions {
  bool row_groups = false;  // Also open the files' footers, bloom filters and page indexes.
};

// A line for each level, for people.
std::vector<std::string> DescribePlan(const PlanSummary& plan);

}  // namespace bergy
