// Keeping a table fast and small.
//
// Each function works on the table as it is now, commits by itself, and may run beside other writers, in this
// process or another. The handle stays as it was, and Reload shows the outcome. With `dry_run` it changes
// nothing, and counts what it would do. Times are in milliseconds since 1970.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>
#include "bergy/table.h"

namespace bergy {

struct ExpireOptions {
  // Both stand in for the table's history.expire.* properties. A branch's own retention wins.
  std::optional<std::int64_t> older_than_ms;
  std::optional<int> retain_last;
  std::vector<std::int64_t> snapshot_ids;  // These go too, whatever their age.
  bool clean_expired_metadata = false;     // Also remove the schemas and partition specs that nothing uses.
  bool dry_run = false;
};

struct Expired {
  std::int64_t snapshots = 0;
  std::int64_t refs = 0;
  // What was deleted.
  std::int64_t data_files = 0;
  std::int64_t position_delete_files = 0;
  std::int64_t equality_delete_files = 0;
  std::int64_t manifests = 0;
  std::int64_t manifest_lists = 0;
  std::int64_t statistics_files = 0;
  std::int64_t bytes = 0;
};

// Removes old snapshots, and then the files that only they needed. A handle or a reader does not hold a
// snapshot back: reading one that has expired may fail with kNotFound.
Result<Expired> ExpireSnapshots(const Table& table, const ExpireOptions& options = {});

struct OrphanOptions {
  std::optional<std::int64_t> older_than_ms;  // Three days ago by default, and one day ago at the latest.
  std::string location;                       // One of the table's folders. Empty: its location.
  bool dry_run = false;
};

struct Orphans {
  std::vector<std::string> files;  // Sorted.
  std::int64_t bytes = 0;
};

// Deletes the files that no metadata of the table leads to, such as those of a writer that crashed.
Result<Orphans> RemoveOrphanFiles(const Table& table, const OrphanOptions& options = {});

struct RewriteOptions {
  std::string filter;  // As in ScanOptions. Chooses whole files.
  // For data files: "x DESC, y" or "zorder(x, y)". Empty: the table's order, if it has one.
  std::string sort_by;
  Properties options;  // Java's, such as "rewrite-all" and "min-input-files".
  bool dry_run = false;
  std::string branch = "main";  // For data files.
};

struct Rewritten {
  std::int64_t files = 0;
  std::int64_t bytes = 0;
  std::int64_t added_files = 0;  // In a dry run, an estimate.
  std::int64_t added_bytes = 0;
  std::int64_t failed_files = 0;          // Left as they are, since another writer changed them meanwhile.
  std::int64_t removed_delete_files = 0;  // Besides `files`.

  Rewritten& operator+=(const Rewritten& more);
};

// Compaction: joins small files, splits large ones and applies deletes, into the current partitioning.
Result<Rewritten> RewriteDataFiles(const Table& table, const RewriteOptions& options = {});
// Joins position delete files, drops those that delete nothing, and in format 3 makes vectors of them.
Result<Rewritten> RewritePositionDeletes(const Table& table, const RewriteOptions& options = {});
// Puts position deletes, which every engine can read, in the place of all equality deletes.
Result<Rewritten> ConvertEqualityDeletes(const Table& table, bool dry_run = false);

struct ManifestOptions {
  std::optional<int> spec_id;        // The current one by default.
  std::vector<std::string> sort_by;  // Names of partition fields. Empty: all, in order.
  bool dry_run = false;
};

// Gathers the entries of neighbouring partitions into manifests of the target size.
Result<Rewritten> RewriteManifests(const Table& table, const ManifestOptions& options = {});

struct StatisticsOptions {
  VersionName at;
  std::vector<std::string> columns;  // For ComputeTableStatistics. Empty: all primitive ones.
  bool dry_run = false;
};

// Each returns its file's location, which is empty for a table without snapshots.
// Estimates of distinct values, as theta sketches, for other engines' optimizers.
Result<std::string> ComputeTableStatistics(const Table& table, const StatisticsOptions& options = {});
Result<std::string> ComputePartitionStatistics(const Table& table, const StatisticsOptions& options = {});

struct MaintainOptions {
  // Without these or the table's history.expire.* properties, 7 days and at least 100 snapshots are kept.
  std::optional<std::int64_t> keep_ms;
  std::optional<int> keep_snapshots;
  bool dry_run = false;
};

struct MaintenanceStep {
  std::string name;  // That of its procedure, such as "expire_snapshots".
  std::string gain;  // For people: "2,000 data files into 1".
};

// Does what the table needs of all the above but statistics. `on_step` may be empty, and is told of
// each step that did something.
Status Maintain(const Table& table, const MaintainOptions& options,
                const std::function<void(const MaintenanceStep&)>& on_step);

struct Ailment {
  std::string kind;  // Such as "small-files".
  std::string evidence;
  std::string fix;  // A command for a shell: "bergy", without a warehouse, and so on.
};

// What slows the table down, by its metadata alone.
Result<std::vector<Ailment>> Diagnose(const Table& table);

}  // namespace bergy
