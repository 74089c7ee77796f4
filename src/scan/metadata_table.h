// Java's sixteen metadata tables, such as db.events.snapshots.
#pragma once

#include "columns/batches.h"
#include "scan/scan_spec.h"

namespace bergy {

struct MetadataTable {
  std::vector<Field> fields;
  // Streams the columns at these positions.
  std::function<Result<BatchStream>(const std::vector<size_t>& columns)> read;
};

const std::vector<std::string>& MetadataTableNames();

// `name` is one of those. Uses the spec's table, storage, version and context.
Result<MetadataTable> OpenMetadataTable(std::string_view name, const ScanSpec& spec);

}  // namespace bergy
