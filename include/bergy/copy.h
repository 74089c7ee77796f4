// Giving a table another place. Iceberg records absolute paths, so that means rewriting its metadata, and the
// paths inside its position deletes.
#pragma once

#include <cstdint>
#include <string>
#include "bergy/table.h"

namespace bergy {

struct Copied {
  std::string metadata_location;
  std::int64_t snapshots = 0;
  std::int64_t files = 0;  // Copied byte for byte in this run.
  std::int64_t bytes = 0;
  std::int64_t files_already_there = 0;
  std::int64_t rewritten_manifests = 0;
  std::int64_t rewritten_delete_files = 0;
};

// Copies the table with all its snapshots, and reads each file back. `destination` is a folder, or a new name
// in the table's catalog. A later run to the same place copies only what is missing.
Result<Copied> CopyTable(const Table& table, const std::string& destination);

// Makes a table that was copied by other means native to where it is. It may have been opened by path. The
// handle stays as it was: load the table again.
Result<Copied> Relocate(const Table& table);

struct PathRewriteOptions {
  std::string source_prefix;
  std::string target_prefix;
  // Metadata files, by name or path. Files that the first leads to are left out of the list.
  std::string start_version;
  std::string end_version;
  std::string staging_location;  // Empty: a new folder among the table's metadata.
  bool create_file_list = true;
  bool dry_run = false;
};

struct RewrittenPaths {
  Copied counts;
  std::string latest_version;
  std::string file_list;  // A CSV file of what to copy, and where to.
};

// Java's rewrite_table_path: prepares a copy for another tool to make.
Result<RewrittenPaths> RewriteTablePath(const Table& table, const PathRewriteOptions& options);

}  // namespace bergy
