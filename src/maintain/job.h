// What all the maintenance jobs share.
#pragma once

#include "scan/live_files.h"
#include "table/state.h"

namespace bergy {

inline constexpr int64_t kMillisPerDay = 86'400'000;

inline ScanSpec CurrentScan(const Table& table, std::string_view branch = kMainBranch) {
  return WholeScan(table, {MetadataIn(table).Head(branch), &MetadataIn(table).schema()});
}

// Whether a snapshot of this state of the table has gone since, which would explain a missing file.
bool HasExpiredSince(const Table& table);

// Runs `job` on the table as it is now, and again after a conflict. Errors name the table.
template <typename Job>
auto RunJob(const Table& table, bool only_reads, const Job& job) -> decltype(job(table)) {
  constexpr int kMostRuns = 5;
  if (!only_reads) TRY(CheckChangeable(table));
  for (int run = 1;; ++run) {
    const Table now = TRY(table.Reload());
    auto result = Catching(ErrorKind::kInternal, [&] { return job(now); });
    if (FailedWith(result, ErrorKind::kNotFound) && HasExpiredSince(now))
      result.error().kind = ErrorKind::kConflict;
    if (!FailedWith(result, ErrorKind::kConflict) || run == kMostRuns)
      return At(table.name(), std::move(result));
  }
}

// A transaction of one step. On success the table has the files in `written`.
Result<Table> CommitStep(const Table& table, Intent intent, Ledger* written = nullptr);
Result<Table> CommitEdit(const Table& table, SnapshotEdit edit, Ledger& written);

}  // namespace bergy
