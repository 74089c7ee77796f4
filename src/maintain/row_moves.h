// Where compaction put each row, so that deletes which came meanwhile can follow.
#pragma once

#include <mutex>
#include "columns/batches.h"
#include "datafile/positions.h"
#include "storage/descriptor.h"

namespace bergy {

// A row's origin is one number: which old file it was in, and where.
inline constexpr unsigned kOriginPositionBits = 38;

// Holds runs of rows that stayed together, in a temporary file once they are many. Safe to use from several
// threads at once.
class RowMoves {
 public:
  struct Run {
    int64_t origin = 0;
    int64_t position = 0;
    int32_t path = 0;
    int32_t length = 0;
  };

  struct Few {
    std::vector<std::string> paths;
    std::vector<Run> runs;
  };

  explicit RowMoves(std::string spill_folder) : spill_folder_(std::move(spill_folder)) {}

  // As RowPlaced.
  Status Add(const std::string& path, int64_t first_position, const arrow::Array& origins);

  // For another process. Nothing if there are more runs than that.
  std::optional<Few> IfFew(size_t most_runs);
  Status AddAll(const Few& moves);

  // From positions by the old file's number to those by the new file's path. Rows that were not moved are
  // left out.
  Result<std::map<std::string, Positions>> Follow(const std::map<int64_t, Positions>& old_positions);

 private:
  int32_t NumberOf(const std::string& path);
  Status Push(const Run& run);

  std::string spill_folder_;
  std::mutex mutex_;
  std::vector<std::string> paths_;
  std::map<std::string, int32_t> path_numbers_;
  std::vector<Run> runs_;
  std::optional<Descriptor> spill_;
  int64_t spilled_pages_ = 0;
};

}  // namespace bergy
