// From a snapshot and a filter to the files that must be read.
#pragma once

#include <mutex>

#include "bergy/scan.h"
#include "manifest/manifest_reader.h"
#include "scan/scan_spec.h"

namespace bergy {

struct ScanTask {
  DataFile file;           // Without its metrics.
  bool all_match = false;  // Every row passes the filter.
};

// Holds only a few pieces of manifests at a time, however large the table. For one thread at a time,
// but for the last two functions.
class Planner {
 public:
  // Called from many threads at once.
  using FileVisitor = std::function<Status(const DataFile& file, bool all_match)>;

  // Reads the manifest list. The spec must outlive the planner.
  static Result<std::unique_ptr<Planner>> Open(const ScanSpec& spec);

  // The next files, in the manifests' order; none at the end. Decodes on all cores.
  Result<std::vector<ScanTask>> NextTasks();
  // All the files left, in no order.
  Status VisitAll(const FileVisitor& visit);

  // So far.
  PlanSummary summary() const;
  void AddToSummary(const PlanSummary& more);

 private:
  struct Piece {
    std::shared_ptr<const ManifestReader> reader;  // Null at the end.
    AvroChunk chunk;
    bool all_match = false;
  };

  explicit Planner(const ScanSpec& spec) : spec_(spec) {}
  Status PruneManifests();
  Match EvaluateManifest(const ManifestFile& manifest) const;
  Result<Piece> NextPiece();
  Status Decode(const Piece& piece, const FileVisitor& visit);

  const ScanSpec& spec_;

  std::mutex pieces_mutex_;
  std::vector<std::pair<ManifestFile, Match>> manifests_;
  size_t next_manifest_ = 0;
  std::shared_ptr<ManifestReader> reader_;

  mutable std::mutex summary_mutex_;
  PlanSummary summary_;
};

}  // namespace bergy
