// A stream into a table, a commit a batch. docs/streaming.md has the rules.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "bergy/load.h"
#include "bergy/stream.h"

namespace bergy {

struct IngestCounts {
  std::int64_t records = 0;  // That were read, the rejected ones too.
  std::int64_t rows_added = 0;
  std::int64_t rows_removed = 0;  // With equality deletes, the keys.
  std::int64_t rejected = 0;

  IngestCounts& operator+=(const IngestCounts& more);
};

struct IngestCommit {
  IngestCounts counts;
  std::optional<std::int64_t> snapshot_id;  // None if the batch changed nothing.
  std::string position;                     // JSON.
  std::int64_t records_per_second = 0;      // Since the commit before.
  std::int64_t commit_micros = 0;           // From the batch's end to its commit's.
  std::int64_t lag_ms = 0;                  // The age of its oldest record.
  // What the source had left.
  std::optional<std::int64_t> records_behind;
  std::optional<std::int64_t> bytes_behind;
};

struct IngestOptions {
  LoadOptions load;  // All but `overwrite`. With a key, the last record of each wins.

  // Whether to wait for more at the end. By default only Kafka does.
  std::optional<bool> follow;
  Properties kafka;             // For librdkafka.
  std::string schema_registry;  // A URL.

  std::int64_t batch_rows = 1'000'000;
  std::int64_t interval_ms = 60'000;

  std::string id;  // Makes it exactly once.
  Resume resume = Resume::kAsk;

  bool debezium = false;
  bool equality_deletes = false;
  std::string rejects;  // A file that bad records are appended to. Empty: they stop the run.

  bool upkeep = true;
  std::optional<int> keep_snapshots;

  // Once true, what was read is committed and the run ends. May be set from any thread or a signal handler.
  std::shared_ptr<const std::atomic<bool>> stop;
  // Called on the caller's thread, once the batch is in the table.
  std::function<void(const IngestCommit&)> on_commit;
};

struct IngestResult {
  IngestCounts counts;
  std::int64_t commits = 0;
};

// `source` is "-" for standard input, a file, a folder, or kafka://HOST:PORT/TOPIC. Blocks until the
// source ends or `stop` is set, and the threads that it starts have ended by then. After an error, the
// batches that `on_commit` was told of are in the table.
Result<IngestResult> Ingest(const Warehouse& warehouse, std::string_view table, const std::string& source,
                            const IngestOptions& options = {});

}  // namespace bergy
