// A snapshot's delete files, arranged by the data files that they may apply to.
#pragma once

#include "manifest/entry_view.h"
#include "scan/equality_deletes.h"
#include "scan/position_deletes.h"

namespace bergy {

// What applies to one data file. Data files share these, so each is loaded once.
struct FileDeletes {
  std::vector<std::shared_ptr<const PositionDeletes>> positions;
  std::vector<std::shared_ptr<const EqualityDeletes>> equalities;
  std::shared_ptr<const Positions> pending;  // Of a change that is not committed yet. May be null.

  bool empty() const { return positions.empty() && equalities.empty() && !pending; }
  // The position deletes that are about no other data file, and so leave the table with this one.
  std::vector<std::shared_ptr<const PositionDeletes>> OwnPositions() const;
  Result<Positions> LoadPositions(const std::string& data_path, const ScanSpec& spec) const;
};

class DeleteIndex {
 public:
  // The spec must outlive the index.
  explicit DeleteIndex(const ScanSpec& spec)
      : spec_(spec), space_(std::make_shared<KeyTableSpace>(spec.context)) {}

  // For one thread at a time.
  Status Add(const EntryView& view);
  // For any number of threads, once all are added.
  FileDeletes For(const ManifestEntry& data) const;

 private:
  // A position delete file, with bounds on the paths in it.
  struct Spanning {
    std::shared_ptr<const PositionDeletes> deletes;
    ColumnRange paths;
  };
  struct OfPartition {
    std::vector<Spanning> positions;
    std::map<std::vector<int64_t>, std::shared_ptr<EqualityDeletes>> equalities;  // By key columns.
  };

  const ScanSpec& spec_;
  std::shared_ptr<KeyTableSpace> space_;
  std::unordered_map<std::string, std::vector<std::shared_ptr<const PositionDeletes>>> by_path_;
  std::unordered_map<std::string, OfPartition> by_partition_;
  OfPartition global_;
};

}  // namespace bergy
