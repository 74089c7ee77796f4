// The manifests that were planned lately. A manifest never changes, so nothing here goes stale.
#pragma once

#include <list>
#include <mutex>
#include <unordered_map>

#include "manifest/manifest.h"
#include "metadata/table_metadata.h"

namespace bergy {

struct CachedManifest {
  std::vector<int> field_ids;       // Sorted. The columns whose statistics it has.
  std::vector<std::string> chunks;  // Its live entries, as from EntryPacker.
};

// All that decides what a manifest's entries are read as.
std::string ManifestKey(const ManifestFile& manifest, const TableMetadata& table);

// Forgets what was used longest ago, but never for the sake of the plan that used it: a table that is too
// large would otherwise push out each of its manifests just before it is wanted again. For any number of
// threads.
class ManifestCache {
 public:
  explicit ManifestCache(int64_t capacity) : capacity_(capacity) {}

  int64_t capacity() const { return capacity_; }
  // A number for the calls below.
  int64_t BeginPlan();
  // Null if it is not there.
  std::shared_ptr<const CachedManifest> Find(const std::string& key, int64_t plan);
  // False if there is no room.
  bool Keep(const std::string& key, CachedManifest manifest, int64_t plan);

 private:
  struct Slot {
    std::string key;
    std::shared_ptr<const CachedManifest> manifest;
    int64_t bytes = 0;
    int64_t last_plan = 0;
  };
  void Forget(std::list<Slot>::iterator slot);

  int64_t capacity_;
  std::mutex mutex_;
  int64_t plans_ = 0;
  int64_t bytes_ = 0;
  std::list<Slot> slots_;  // The one used last is at the back.
  std::unordered_map<std::string_view, std::list<Slot>::iterator> by_key_;
};

}  // namespace bergy
