// A scan's manifests of data, cut into pieces that threads can share. They come from the cache where they
// can, and go into it as they are decoded.
#pragma once

#include <mutex>

#include "manifest/manifest_cache.h"
#include "manifest/manifest_reader.h"
#include "scan/scan_spec.h"
#include "storage/prefetch.h"

namespace bergy {

struct ManifestPiece {
  size_t manifest = 0;  // Its place in the list.
  // Visits the live entries, without inherited row ids, on any thread. Empty at the end.
  std::function<Status(const EntryVisitor&)> decode;
};

class ManifestPieces {
 public:
  // Begins at the spec's first manifest. The spec must outlive this, and this its pieces.
  ManifestPieces(const ScanSpec& spec, std::vector<ManifestFile> manifests);

  const ManifestFile& manifest(size_t index) const { return manifests_[index]; }
  // For any number of threads.
  Result<ManifestPiece> Next();

 private:
  struct Reading;

  void LookUp();
  void Prefetch();
  Status OpenNextManifest();
  Result<ManifestPiece> NextOfFile();
  Status Decode(Reading& reading, const AvroChunk& chunk, size_t number, const EntryVisitor& visit);
  void KeepChunk(Reading& reading, size_t number, std::optional<std::string> packed);

  const ScanSpec& spec_;
  std::vector<ManifestFile> manifests_;
  std::vector<int> field_ids_;  // Whose statistics the scan needs.
  // Of those that have them, until they are read.
  std::vector<std::shared_ptr<const CachedManifest>> cached_;
  int64_t plan_ = 0;
  std::atomic<bool> fills_cache_ = false;

  std::mutex mutex_;
  size_t next_manifest_;
  PrefetchWindow ahead_;  // From that one on.
  // The manifest before that one comes from one of these two.
  std::shared_ptr<Reading> from_file_;
  std::shared_ptr<const CachedManifest> from_cache_;
  size_t next_chunk_ = 0;
};

}  // namespace bergy
