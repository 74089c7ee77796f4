#include "scan/manifest_pieces.h"

#include <algorithm>

#include "manifest/packed_entries.h"

namespace bergy {
namespace {

std::vector<int> SortedUnion(std::vector<int> ids, std::span<const int> more) {
  ids.append_range(more);
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  return ids;
}

}  // namespace

// A manifest's file, and what has been packed of it so far.
struct ManifestPieces::Reading {
  ManifestReader reader;
  std::vector<int> field_ids;

  std::mutex mutex;
  std::vector<std::string> chunks;
  std::optional<size_t> chunk_count;  // Known once the last has been handed out.
  size_t chunks_packed = 0;
  int64_t bytes = 0;
};

ManifestPieces::ManifestPieces(const ScanSpec& spec, std::vector<ManifestFile> manifests)
    : spec_(spec),
      manifests_(std::move(manifests)),
      field_ids_(SortedUnion(FieldIdsOf(spec.filter), spec.metrics_of.value_or(std::vector<int>()))),
      cached_(manifests_.size()),
      next_manifest_(std::min(spec.first_manifest, manifests_.size())),
      ahead_(*spec.storage, spec.context) {
  if (spec.manifest_cache) LookUp();
  Prefetch();
}

void ManifestPieces::LookUp() {
  plan_ = spec_.manifest_cache->BeginPlan();
  fills_cache_ = true;
  for (size_t i = next_manifest_; i < manifests_.size(); ++i) {
    auto found = spec_.manifest_cache->Find(ManifestKey(manifests_[i], *spec_.table), plan_);
    if (found && std::ranges::includes(found->field_ids, field_ids_)) cached_[i] = std::move(found);
  }
}

void ManifestPieces::Prefetch() {
  for (size_t i = next_manifest_ + ahead_.size(); i < manifests_.size() && ahead_.has_room(); ++i)
    ahead_.Add(std::array{cached_[i] ? SizedFile{} : SizedFile{manifests_[i].path, manifests_[i].length}});
}

Result<ManifestPiece> ManifestPieces::Next() {
  const std::scoped_lock lock(mutex_);
  TRY(spec_.context.CheckCancelled());
  while (true) {
    if (from_file_ && !from_file_->reader.AtEnd()) return NextOfFile();
    if (from_cache_ && next_chunk_ < from_cache_->chunks.size()) {
      return ManifestPiece{next_manifest_ - 1,
                           [cached = from_cache_, number = next_chunk_++](const EntryVisitor& visit) {
                             return VisitPacked(cached->chunks[number], visit);
                           }};
    }
    if (next_manifest_ == manifests_.size()) return ManifestPiece{};
    TRY(OpenNextManifest());
  }
}

Status ManifestPieces::OpenNextManifest() {
  const ManifestFile& manifest = manifests_[next_manifest_];
  from_cache_ = std::move(cached_[next_manifest_++]);
  from_file_ = nullptr;
  next_chunk_ = 0;
  const Prefetched early = ahead_.Take();
  Prefetch();
  if (from_cache_) return {};
  // Queries that take turns at two columns would otherwise each undo the other's work.
  const auto known =
      fills_cache_ ? spec_.manifest_cache->Find(ManifestKey(manifest, *spec_.table), plan_) : nullptr;
  from_file_ = std::make_shared<Reading>(TRY(ManifestReader::Open(*spec_.storage, manifest, *spec_.table)),
                                         known ? SortedUnion(known->field_ids, field_ids_) : field_ids_);
  return {};
}

Result<ManifestPiece> ManifestPieces::NextOfFile() {
  AvroChunk chunk = TRY(from_file_->reader.NextChunk());
  const size_t number = next_chunk_++;
  if (from_file_->reader.AtEnd()) {
    const std::scoped_lock lock(from_file_->mutex);
    from_file_->chunk_count = next_chunk_;
  }
  return ManifestPiece{next_manifest_ - 1,
                       [this, reading = from_file_, chunk = std::move(chunk), number](
                           const EntryVisitor& visit) { return Decode(*reading, chunk, number, visit); }};
}

Status ManifestPieces::Decode(Reading& reading, const AvroChunk& chunk, size_t number,
                              const EntryVisitor& visit) {
  std::optional<EntryPacker> packer;
  if (fills_cache_) packer.emplace(reading.field_ids);
  TRY(reading.reader.Decode(chunk, [&](const EntryView& view) -> Status {
    if (!view.is_live()) return {};
    if (packer) packer->Add(view);
    return visit(view);
  }));
  if (packer) KeepChunk(reading, number, std::move(*packer).Finish());
  return {};
}

void ManifestPieces::KeepChunk(Reading& reading, size_t number, std::optional<std::string> packed) {
  if (!packed) return;
  const std::scoped_lock lock(reading.mutex);
  reading.bytes += std::ssize(*packed);
  reading.chunks.resize(std::max(reading.chunks.size(), number + 1));
  reading.chunks[number] = *std::move(packed);
  const bool is_whole = ++reading.chunks_packed == reading.chunk_count;
  // What is not whole yet is held beside the cache, so it may be only a part of that size.
  const bool fits = is_whole
                        ? spec_.manifest_cache->Keep(ManifestKey(reading.reader.manifest(), *spec_.table),
                                                     {reading.field_ids, std::move(reading.chunks)}, plan_)
                        : reading.bytes <= spec_.manifest_cache->capacity() / 4;
  if (!fits) fills_cache_ = false;
}

}  // namespace bergy
