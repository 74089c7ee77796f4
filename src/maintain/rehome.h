// Writing a table's manifests, lists and position deletes anew, for another place.
#pragma once

#include "bergy/copy.h"
#include "maintain/job.h"

namespace bergy {

// What differs between a copy, a relocation and a list for another tool.
struct Move {
  // Where a file that is recorded under this path will be.
  std::function<Result<std::string>(const std::string& recorded)> place_of;
  // Sees to it that a file which does not change gets there. Called from several threads at once, for each
  // file once.
  std::function<Status(const std::string& recorded, const std::string& place,
                       const std::optional<FileSeal>& seal)>
      carry;
  // Stores a file that was written anew.
  std::function<Status(const std::string& place, std::string_view bytes)> put;
  // The size of a manifest or list that an earlier run has put there for good.
  std::function<std::optional<int64_t>(const std::string& place)> finished_size;
  // For the names of manifests and lists, if the old ones are in the way.
  std::string name_suffix;
};

// Returns the metadata with all its snapshots and statistics moved, and no log. Its location and properties
// are as they were.
Result<TableMetadata> Rehome(const Table& table, const Move& move, Copied& counts);

}  // namespace bergy
