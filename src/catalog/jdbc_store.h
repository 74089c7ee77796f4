// The pointer store in a SQL database, laid out as Java's JdbcCatalog (V1) and PyIceberg's SqlCatalog expect.
#pragma once

#include "catalog/pointer_store.h"
#include "catalog/sql_database.h"

namespace bergy {

// The widths of that layout's columns, to which SQLite does not keep.
inline constexpr size_t kJdbcNameWidth = 255;    // Also of a property's key.
inline constexpr size_t kJdbcValueWidth = 1000;  // Of a property's value, and of a metadata file's location.

struct SqliteStoreOptions {
  std::string path;  // Absolute. The file is made by the first write.
  std::string catalog_name = "bergy";
  // Whether the file lies in the warehouse, and so is copied with it. Its folder is then put on record.
  bool travels_with_warehouse = true;
  bool fsync = true;
};

std::unique_ptr<PointerStore> MakeSqliteStore(SqliteStoreOptions options);

std::unique_ptr<PointerStore> MakeJdbcStore(std::unique_ptr<SqlDatabase> database, std::string catalog_name);

}  // namespace bergy
