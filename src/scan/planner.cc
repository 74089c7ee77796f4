#include "scan/planner.h"

#include <algorithm>

#include "manifest/manifest_list.h"
#include "metadata/metadata_json.h"

#include "manifest/for_each.h"

namespace bergy {
namespace {

// A chunk of a manifest, inflated, with the tasks made of it.
constexpr int64_t kBytesPerPiece = 2 << 20;

void Count(Skipped& level, const Skipped& more) {
  level.count += more.count;
  level.bytes += more.bytes;
}

}  // namespace

Result<std::unique_ptr<Planner>> Planner::Open(const ScanSpec& spec) {
  std::unique_ptr<Planner> planner(new Planner(spec));
  if (spec.version.snapshot != nullptr) planner->summary_.snapshot_id = spec.version.snapshot->id;
  planner->summary_.is_planned_by_catalog = IsPlannedByServer(spec);
  if (IsPlannedByServer(spec)) {
    planner->served_ = TRY(ServedTasks::Open(spec));
  } else {
    TRY(planner->PruneManifests());
  }
  return planner;
}

Result<std::vector<ScanTask>> Planner::NextServedTasks() {
  std::vector<ScanTask> tasks = TRY(served_->Next());
  const std::scoped_lock lock(summary_mutex_);
  for (const ScanTask& task : tasks) {
    ++summary_.files;
    summary_.records += task.file.record_count;
    summary_.bytes += task.file.size;
  }
  summary_.delete_files = served_->delete_files();
  return tasks;
}

Status Planner::PruneManifests() {
  std::vector<ManifestFile> of_data;
  std::vector<ManifestFile> of_deletes;
  for (ManifestFile& manifest : TRY(ReadManifestList(*spec_.storage, spec_.version.snapshot))) {
    if (!manifest.may_have_live_files()) continue;
    ++summary_.total_manifests;
    const Match match = EvaluateManifest(manifest);
    if (match == Match::kNone) {
      Count(summary_.manifests_by_partition, {1, manifest.length});
      summary_.files_in_skipped_manifests += manifest.live_files();
    } else if (manifest.holds_deletes) {
      of_deletes.push_back(std::move(manifest));
    } else {
      of_data.push_back(std::move(manifest));
      all_match_.push_back(match == Match::kAll);
    }
  }
  pieces_.emplace(spec_, std::move(of_data));
  return IndexDeletes(of_deletes);
}

Status Planner::IndexDeletes(std::span<const ManifestFile> manifests) {
  const auto index = [&](const ManifestFile& manifest) {
    return ReadManifest(*spec_.storage, manifest, *spec_.table, [&](const EntryView& view) -> Status {
      if (!view.is_live()) return {};
      if (view.entry.file.content == FileContent::kData)
        return Corrupt("{} lists a data file among delete files", manifest.path);
      const bool is_needed = spec_.reads_whole_files ||
                             view.MayMatch(spec_.filter, *spec_.table->FindSpec(view.entry.file.spec_id));
      const std::scoped_lock lock(summary_mutex_);
      Count(is_needed ? summary_.delete_files : summary_.delete_files_skipped,
            {1, ContentBytes(view.entry.file)});
      return is_needed ? deletes_.Add(view) : spec_.context.CheckCancelled();
    });
  };
  return ForEachManifest(*spec_.storage, spec_.context, manifests, index,
                         spec_.context.ThreadsWithin(kBytesPerPiece));
}

Match Planner::EvaluateManifest(const ManifestFile& manifest) const {
  const PartitionSpec* spec = spec_.table->FindSpec(manifest.spec_id);
  const bool has_summaries = spec != nullptr && spec->fields.size() == manifest.partitions.size();
  return EvaluateWith(spec_.filter, [&](const Filter& predicate) {
    if (!has_summaries) return Match::kSome;
    return EvaluateOnPartitions(predicate, *spec, [&](size_t i) {
      return RangeOf(manifest.partitions[i], ResultType(spec->fields[i].transform, predicate.type));
    });
  });
}

Result<int64_t> Planner::Decode(const ManifestPiece& piece, const EntrySink& visit) {
  const ManifestFile& manifest = pieces_->manifest(piece.manifest);
  const PartitionSpec& layout = *spec_.table->FindSpec(manifest.spec_id);
  const bool all_match = all_match_[piece.manifest];
  PlanSummary found;
  int64_t inheriting_rows = 0;
  TRY(piece.decode([&](const EntryView& view) -> Status {
    const DataFile& file = view.entry.file;
    if (file.content != FileContent::kData)
      return Corrupt("{} lists a delete file among data files", manifest.path);
    if (file.record_count < 0)
      return Corrupt("{} gives {} a negative record count", manifest.path, file.path);
    const int64_t rows_before = inheriting_rows;
    if (!file.first_row_id) inheriting_rows += file.record_count;
    const auto by_partition = [&](const Filter& predicate) {
      return EvaluateOnFilePartition(predicate, layout, file);
    };
    const auto by_both = [&](const Filter& predicate) {
      const Match known = by_partition(predicate);
      return known != Match::kSome ? known
                                   : Evaluate(predicate, view.Range(predicate.field_id, predicate.type));
    };
    Match match = all_match ? Match::kAll : EvaluateWith(spec_.filter, by_partition);
    Skipped& level = match == Match::kNone ? found.files_by_partition : found.files_by_bounds;
    if (match == Match::kSome) match = EvaluateWith(spec_.filter, by_both);
    if (match == Match::kNone) {
      Count(level, {1, file.size});
      return {};
    }
    ++found.files;
    found.records += file.record_count;
    found.bytes += file.size;
    if (spec_.metrics_of)
      return visit(TRY(view.Materialize(spec_.metrics_of)), match == Match::kAll, rows_before);
    return visit(view.entry, match == Match::kAll, rows_before);
  }));
  AddToSummary(found);
  return inheriting_rows;
}

Result<std::vector<ScanTask>> Planner::TasksOf(std::span<const ManifestPiece> pieces, int threads) {
  std::vector<std::vector<std::pair<ScanTask, int64_t>>> found(pieces.size());
  std::vector<int64_t> inheriting_rows(pieces.size());
  TRY(ParallelFor(pieces.size(), threads, [&](size_t i) -> Status {
    inheriting_rows[i] =
        TRY(Decode(pieces[i], [&](const ManifestEntry& entry, bool all_match, int64_t rows_before) {
          found[i].emplace_back(
              ScanTask{
                  entry.file, all_match, *entry.sequence_number, deletes_.For(entry), {}, pieces[i].manifest},
              rows_before);
          return Status();
        }));
    return {};
  }));
  size_t count = 0;
  for (const auto& of_piece : found) count += of_piece.size();
  std::vector<ScanTask> tasks;
  tasks.reserve(count);
  for (size_t i = 0; i < pieces.size(); ++i) {
    if (std::exchange(numbering_, pieces[i].manifest) != pieces[i].manifest)
      next_row_id_ = pieces_->manifest(pieces[i].manifest).first_row_id;
    for (auto& [task, rows_before] : found[i]) {
      if (next_row_id_ && !task.file.first_row_id) task.file.first_row_id = *next_row_id_ + rows_before;
      tasks.push_back(std::move(task));
    }
    if (next_row_id_) *next_row_id_ += inheriting_rows[i];
  }
  return tasks;
}

Result<std::vector<ScanTask>> Planner::NextTasks() {
  if (served_) return NextServedTasks();
  const int threads = spec_.context.ThreadsWithin(16 * kBytesPerPiece);
  std::vector<ScanTask> tasks;
  while (tasks.empty()) {
    std::vector<ManifestPiece> pieces;
    while (std::ssize(pieces) < 4 * int64_t{threads}) {
      ManifestPiece piece = TRY(pieces_->Next());
      if (!piece.decode) break;
      pieces.push_back(std::move(piece));
    }
    if (pieces.empty()) break;
    tasks = TRY(TasksOf(pieces, threads));
  }
  return tasks;
}

Result<Planner::Part> Planner::NextPart() {
  if (served_) {
    const std::scoped_lock lock(served_mutex_);
    std::vector<ScanTask> tasks = TRY(NextServedTasks());
    if (tasks.empty()) return Part();
    return [tasks = std::move(tasks)](const FileVisitor& visit) -> Status {
      for (const ScanTask& task : tasks) TRY(visit(task.file, task.all_match));
      return {};
    };
  }
  ManifestPiece piece = TRY(pieces_->Next());
  if (!piece.decode) return Part();
  return [this, piece = std::move(piece)](const FileVisitor& visit) -> Status {
    TRY(Decode(piece, [&](const ManifestEntry& entry, bool all_match, int64_t) {
      return visit(entry.file, all_match);
    }));
    return {};
  };
}

Status Planner::VisitAll(const FileVisitor& visit) {
  const int threads = served_ ? 1 : spec_.context.ThreadsWithin(kBytesPerPiece);
  std::atomic<bool> failed = false;
  const auto drain = [&]() -> Status {
    for (Part part = TRY(NextPart()); part && !failed; part = TRY(NextPart())) TRY(part(visit));
    return {};
  };
  return ParallelFor(threads, threads, [&](size_t) {
    Status status = drain();
    if (!status) failed = true;
    return status;
  });
}

PlanSummary Planner::summary() const {
  const std::scoped_lock lock(summary_mutex_);
  PlanSummary summary = summary_;
  const Traffic traffic = spec_.storage->traffic();
  summary.requests = traffic.requests - traffic_before_.requests;
  summary.bytes_fetched = traffic.bytes - traffic_before_.bytes;
  if (summary.manifests_by_partition.count == 0) return summary;
  // A list does not say how large a manifest's files are, but the snapshot says it of all together.
  const int64_t total = SummaryCount(*spec_.version.snapshot, "total-files-size").value_or(0);
  const int64_t seen = summary.bytes + summary.files_by_partition.bytes + summary.files_by_bounds.bytes +
                       summary.delete_files.bytes + summary.delete_files_skipped.bytes;
  summary.bytes_in_skipped_manifests = std::max<int64_t>(total - seen, 0);
  return summary;
}

void Planner::AddToSummary(const PlanSummary& more) {
  const std::scoped_lock lock(summary_mutex_);
  Count(summary_.files_by_partition, more.files_by_partition);
  Count(summary_.files_by_bounds, more.files_by_bounds);
  summary_.files += more.files;
  summary_.records += more.records;
  summary_.bytes += more.bytes;
  summary_.total_row_groups += more.total_row_groups;
  Count(summary_.row_groups_by_bounds, more.row_groups_by_bounds);
  Count(summary_.row_groups_by_bloom_filter, more.row_groups_by_bloom_filter);
  summary_.rows_by_page_index += more.rows_by_page_index;
}

}  // namespace bergy
