// Everything that decides a scan's rows.
#pragma once

#include "base/context.h"
#include "expr/expr.h"
#include "metadata/history.h"
#include "storage/storage.h"

namespace bergy {

// Columns that every table has and that `*` leaves out, with the ids that the spec reserves for them.
inline constexpr int kFileColumnId = 2147483646;
inline constexpr int kPositionColumnId = 2147483645;
inline constexpr int kSpecIdColumnId = 2147483643;
std::vector<Field> HiddenColumns();

struct ScanSpec {
  std::shared_ptr<const TableMetadata> table;
  std::string metadata_location;
  std::shared_ptr<Storage> storage;
  TableVersion version;  // Points into `table`.
  Filter filter;
  std::vector<Field> columns;  // Top-level fields of the version's schema, and hidden columns.
  // For an engine that filters rows itself and understands compact columns. The filter then only prunes.
  bool raw = false;
  Context context;
};

}  // namespace bergy
