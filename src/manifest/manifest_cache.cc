#include "manifest/manifest_cache.h"

namespace bergy {

std::string ManifestKey(const ManifestFile& manifest, const TableMetadata& table) {
  std::string key = std::format("{} {} {} {} {} {} ", table.uuid, manifest.length, manifest.spec_id,
                                manifest.sequence_number, manifest.added_snapshot_id, manifest.live_files());
  if (const PartitionSpec* spec = table.FindSpec(manifest.spec_id)) {
    for (const Field& field : PartitionFields(table, *spec))
      key += std::format("{}:{} ", field.id, ToString(field.type));
  }
  return key + manifest.path;
}

int64_t ManifestCache::BeginPlan() {
  const std::scoped_lock lock(mutex_);
  return ++plans_;
}

std::shared_ptr<const CachedManifest> ManifestCache::Find(const std::string& key, int64_t plan) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return nullptr;
  slots_.splice(slots_.end(), slots_, found->second);
  slots_.back().last_plan = plan;
  return slots_.back().manifest;
}

bool ManifestCache::Keep(const std::string& key, CachedManifest manifest, int64_t plan) {
  constexpr int64_t kBytesPerSlot = 300;
  int64_t bytes = kBytesPerSlot + std::ssize(key);
  for (const std::string& chunk : manifest.chunks) bytes += std::ssize(chunk);
  if (bytes > capacity_) return false;

  const std::scoped_lock lock(mutex_);
  if (const auto found = by_key_.find(key); found != by_key_.end()) Forget(found->second);
  while (bytes_ + bytes > capacity_) {
    if (slots_.front().last_plan == plan) return false;
    Forget(slots_.begin());
  }
  bytes_ += bytes;
  slots_.emplace_back(key, std::make_shared<const CachedManifest>(std::move(manifest)), bytes, plan);
  by_key_.emplace(slots_.back().key, std::prev(slots_.end()));
  return true;
}

void ManifestCache::Forget(std::list<Slot>::iterator slot) {
  bytes_ -= slot->bytes;
  by_key_.erase(slot->key);
  slots_.erase(slot);
}

}  // namespace bergy
