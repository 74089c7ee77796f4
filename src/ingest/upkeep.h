// Keeps a stream's table healthy, on a thread of its own so that commits do not wait for it.
#pragma once

#include <future>

#include "base/context.h"
#include "bergy/ingest.h"

namespace bergy {

// For one thread at a time. A job that fails is warned of, and tried again later.
class Upkeep {
 public:
  Upkeep(const IngestOptions& options, std::string branch, Context context);
  Upkeep(const Upkeep&) = delete;
  Upkeep& operator=(const Upkeep&) = delete;
  ~Upkeep();

  // Makes the commits themselves prune old metadata files.
  Status Prepare(Transaction& transaction) const;
  // After each commit that made a snapshot.
  void Committed(const Table& table);
  // Does what is due. Once `hurries` holds, compaction is given up.
  void Finish(const std::function<bool()>& hurries);

 private:
  void Start(bool compacts, bool expires);
  void Wait(const std::function<bool()>& hurries);
  Status Compact(const Table& table) const;
  Status Expire(const Table& table) const;

  const IngestOptions& options_;
  std::string branch_;
  Context context_;
  std::shared_ptr<std::atomic<bool>> gives_up_ = std::make_shared<std::atomic<bool>>(false);

  std::optional<Table> table_;  // After the last commit.
  int64_t new_files_ = 0;
  int64_t commits_since_expiry_ = 0;
  int64_t last_expiry_ms_ = 0;
  bool has_warned_of_snapshots_ = false;

  std::string last_warning_;  // Only for the job.
  std::future<void> job_;
};

}  // namespace bergy
