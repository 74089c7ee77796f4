// Everything that decides a scan's rows.
#pragma once

#include <atomic>
#include "base/context.h"
#include "columns/hidden_columns.h"
#include "expr/expr.h"
#include "manifest/manifest_cache.h"
#include "metadata/data_file.h"
#include "metadata/history.h"
#include "metadata/served_plan.h"
#include "storage/storage.h"

namespace bergy {

// Those that a scan of this table may name.
std::vector<Field> HiddenColumns(const TableMetadata& table);

struct ScanSpec {
  std::shared_ptr<const TableMetadata> table;
  std::string metadata_location;
  std::shared_ptr<Storage> storage;
  TableVersion version;  // Points into `table`.
  Filter filter;
  std::vector<Field> columns;  // Top-level fields of the version's schema, and hidden columns.
  // For an engine that filters rows itself and understands compact columns. The filter then only prunes.
  bool raw = false;
  // The filter chooses files, which will be read whole, so they need all their deletes.
  bool reads_whole_files = false;
  // For a server that plans in pages.
  size_t first_manifest = 0;  // Of those of data that may match.
  // If set, tasks keep their split offsets, and their metrics of these columns.
  std::optional<std::vector<int>> metrics_of;
  Context context;
  std::shared_ptr<ManifestCache> manifest_cache;  // May be null.
  // Set for a query of a table whose catalog plans its scans. A change needs the manifests in any case.
  PlanServer plan_server;
  // So that a scan of many files without field ids warns once.
  std::shared_ptr<std::atomic_flag> warned_of_names = std::make_shared<std::atomic_flag>();
};

// The metadata tables and `_partition` have one struct for the partitions of all specs. `all_fields` are
// from AllPartitionFields.
PartitionValues InAllSpecs(const DataFile& file, const TableMetadata& table,
                           std::span<const Field> all_fields);

// The same columns and filter, for files of a later state of the table, which may have other specs.
ScanSpec OnNewerTable(ScanSpec spec, const TableMetadata& table);

}  // namespace bergy
