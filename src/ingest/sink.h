// The table's end of a stream: creates the table, and commits batches to it with their position.
#pragma once

#include <set>

#include "ingest/decode.h"
#include "ingest/keyed_changes.h"
#include "ingest/source.h"
#include "ingest/upkeep.h"
#include "load/target.h"

namespace bergy {

// For one thread at a time.
class Sink {
 public:
  // The options and the source must outlive it.
  Sink(Warehouse warehouse, std::string name, const IngestOptions& options, const Source& source,
       std::optional<RejectsFile> rejects);

  // Takes the stream over in an existing table, and returns where that left off.
  Result<Position> Attach(const Target& target);

  struct Outcome {
    Batch batch;  // What is done with: all, or its start.
    IngestCounts counts;
    std::optional<int64_t> snapshot_id;
    bool is_in_table = false;  // False while there is no table yet.
    std::optional<BadRecord> stopper;
  };
  // Moves `position` past what it commits.
  Result<Outcome> Commit(const Batch& batch, Position& position, int64_t most_memory);

  void Finish(const std::function<bool()>& hurries);

 private:
  Result<Position> PositionAt(std::string_view marks, const Table& table) const;
  Status FindOrCreateTable(const Batch& batch);
  Result<Table> CreateTable(Schema schema) const;
  Status SetAside(std::span<const BadRecord> records);
  Result<Table> Write(const Table& now, const Decoded& decoded, const Position& after, RowCounts& rows);
  Status AddSteps(Transaction& transaction, const Decoded& decoded, const Position& after, RowCounts& rows);

  Warehouse warehouse_;
  std::string name_;
  const IngestOptions& options_;
  const Source& source_;
  Context context_;
  std::optional<RejectsFile> rejects_;
  std::set<std::pair<const Records*, int64_t>> set_aside_;  // Of the batch at hand.

  std::optional<Table> table_;
  std::string branch_;
  std::optional<StreamWriter> writer_;
  KeyedWriter keyed_;
  std::optional<Upkeep> upkeep_;
  bool has_set_properties_ = false;
};

}  // namespace bergy
