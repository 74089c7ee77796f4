// From a snapshot and a filter to the files that must be read.
#pragma once

#include <mutex>

#include "bergy/scan.h"
#include "scan/manifest_pieces.h"
#include "scan/served_tasks.h"

namespace bergy {

// Holds only a few pieces of manifests at a time, however large the table. For one thread at a time,
// but for the last two functions.
class Planner {
 public:
  // Called from many threads at once.
  using FileVisitor = std::function<Status(const DataFile& file, bool all_match)>;
  // Some files, which any thread may decode while the planner lives.
  using Part = std::function<Status(const FileVisitor&)>;

  // Reads the manifest list and the manifests of deletes, or has the catalog plan. The spec must outlive the
  // planner.
  static Result<std::unique_ptr<Planner>> Open(const ScanSpec& spec);

  // The next files, in the manifests' order; none at the end. Decodes on all cores.
  Result<std::vector<ScanTask>> NextTasks();
  // The same without their deletes and row ids; an empty function at the end. For any number of threads.
  Result<Part> NextPart();
  // All the files left, in no order.
  Status VisitAll(const FileVisitor& visit);

  // So far.
  PlanSummary summary() const;
  void AddToSummary(const PlanSummary& more);

 private:
  // `rows_before` counts those in the piece whose row ids are inherited, in files that are pruned too.
  using EntrySink = std::function<Status(const ManifestEntry& entry, bool all_match, int64_t rows_before)>;

  explicit Planner(const ScanSpec& spec)
      : spec_(spec), deletes_(spec), traffic_before_(spec.storage->traffic()) {}
  Status IndexDeletes(std::span<const ManifestFile> manifests);
  Result<std::vector<ScanTask>> NextServedTasks();

  Result<std::vector<ScanTask>> TasksOf(std::span<const ManifestPiece> pieces, int threads);
  Status PruneManifests();
  Match EvaluateManifest(const ManifestFile& manifest) const;
  // Returns the count of all such rows in the piece.
  Result<int64_t> Decode(const ManifestPiece& piece, const EntrySink& visit);

  const ScanSpec& spec_;
  DeleteIndex deletes_;
  Traffic traffic_before_;
  // One of these two gives the files.
  std::unique_ptr<ServedTasks> served_;
  std::optional<ManifestPieces> pieces_;
  std::mutex served_mutex_;
  std::vector<bool> all_match_;  // For each of the pieces' manifests.

  // For NextTasks: the manifest that its last piece was of, and the row id that comes next there.
  std::optional<size_t> numbering_;
  std::optional<int64_t> next_row_id_;

  mutable std::mutex summary_mutex_;
  PlanSummary summary_;
};

}  // namespace bergy
