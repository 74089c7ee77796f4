// Holding a table to its metadata's claims, and mending it. As in maintenance.h, each function works on the
// table as it is now, and may run beside other writers.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>
#include "bergy/table.h"

namespace bergy {

struct VerifyOptions {
  bool quick = false;  // Reads all metadata and finds every file, but reads no rows.
  // If there is no fault, commits checksums for the current files that have none.
  bool seal = false;
};

struct Fault {
  std::string kind;  // Listed in docs/backup.md.
  std::string file;
  std::string message;
  std::vector<std::int64_t> snapshots;  // Those affected, oldest first.
};

struct Verification {
  std::vector<Fault> faults;
  std::vector<Fault> notes;                           // Odd, but harmless.
  std::optional<std::int64_t> newest_whole_snapshot;  // Among the current one and its ancestors.

  std::int64_t snapshots = 0;
  std::int64_t manifests = 0;
  std::int64_t files = 0;  // Of data and deletes.
  std::int64_t bytes = 0;
  std::int64_t rows = 0;            // That were read.
  std::int64_t unsealed_files = 0;  // Without a checksum to hold them to.
  std::int64_t newly_sealed_files = 0;
};

// Checks every snapshot. Faults are a result, not an error.
Result<Verification> Verify(const Table& table, const VerifyOptions& options = {});

struct RepairOptions {
  bool drop_lost = false;  // Take missing and damaged files out of the table, and their rows with them.
  bool dry_run = false;
};

struct RepairPlan {
  std::vector<std::string> steps;  // For people.
  std::int64_t corrected_files = 0;
  std::int64_t dropped_files = 0;
  std::int64_t lost_rows = 0;     // By the manifests, with any that were deleted before.
  std::int64_t revived_rows = 0;  // At most: the deletes in the files dropped.
  std::vector<Fault> unmended;    // Of the current snapshot.
  std::optional<std::int64_t> newest_whole_snapshot;
};

// Mends the current snapshot by adding one. Older snapshots stay as they are. `on_plan` is called before
// anything is changed, and again with a new plan if another writer commits meanwhile.
Result<RepairPlan> Repair(const Table& table, const RepairOptions& options,
                          const std::function<void(const RepairPlan&)>& on_plan = nullptr);

}  // namespace bergy
