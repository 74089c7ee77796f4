// Verify and Repair, and the snapshots that they add.
#include <ranges>
#include "base/text.h"
#include "commit/edit_builder.h"
#include "datafile/file_reader.h"
#include "datafile/metrics_modes.h"
#include "maintain/audit.h"
#include "maintain/reach.h"
#include "manifest/manifest_list.h"
#include "metadata/metadata_json.h"

namespace bergy {
namespace {

// Changes an entry's file, or marks the entry as deleted.
using EntryChange = std::function<Status(ManifestEntry& entry)>;

// Commits the current snapshot with the manifests in `rewritten` written anew, those in `dropped` left out,
// and its totals counted afresh. It is a conflict if that snapshot is no longer current.
Status CommitAmended(const Table& table, const std::set<std::string>& rewritten,
                     const std::set<std::string>& dropped, const EntryChange& change) {
  const TableMetadata& metadata = MetadataIn(table);
  Ledger written(table.state().loaded.storage);
  SnapshotEdit edit = EditBuilder(metadata, written).edit();
  edit.operation = dropped.empty() ? "replace" : "delete";
  edit.replaced_manifests = dropped;
  edit.replaced_manifests.insert_range(rewritten);
  ChangeCounter all;
  for (const ManifestFile& manifest : TRY(ReadManifestList(StorageOf(table), metadata.Head()))) {
    if (dropped.contains(manifest.path)) continue;
    ManifestWriter writer(
        {metadata, *metadata.FindSpec(manifest.spec_id), edit.snapshot_id, manifest.holds_deletes}, written);
    const bool is_rewritten = rewritten.contains(manifest.path);
    TRY(ReadManifest(StorageOf(table), manifest, metadata, [&](const EntryView& view) -> Status {
      if (!view.is_live()) return {};
      ManifestEntry entry = is_rewritten ? TRY(view.Materialize()) : view.entry;
      entry.status = EntryStatus::kExisting;
      if (is_rewritten) TRY(change(entry));
      if (entry.status == EntryStatus::kDeleted) {
        entry.snapshot_id = edit.snapshot_id;
        edit.operation = "delete";
        edit.added.Count(entry.file, /*is_added=*/false);
      } else {
        all.Count(entry.file, /*is_added=*/true);
      }
      return is_rewritten ? writer.Add(entry) : ContextOf(table).CheckCancelled();
    }));
    edit.added_manifests.append_range(TRY(std::move(writer).Finish()));
  }
  edit.summary = TRY(TotalsOf(all, metadata));
  const int64_t head = metadata.Head()->id;
  TRY(CommitStep(
      table,
      [&](const TableMetadata& now, Attempt& attempt) -> Result<std::vector<Update>> {
        if (now.Head() == nullptr || now.Head()->id != head)
          return Conflict("another writer committed meanwhile");
        return BuildSnapshot(now, edit, attempt, ContextOf(table));
      },
      &written));
  return {};
}

// The current manifests that have a live file which `is_wanted`.
Result<std::set<std::string>> ManifestsWith(const Table& table, const std::set<std::string>& unreadable,
                                            const std::function<bool(const DataFile&)>& is_wanted) {
  std::set<std::string> paths;
  for (const ManifestFile& manifest : TRY(ReadManifestList(StorageOf(table), MetadataIn(table).Head()))) {
    if (unreadable.contains(manifest.path)) continue;
    TRY(ReadManifest(StorageOf(table), manifest, MetadataIn(table), [&](const EntryView& view) {
      if (view.is_live() && is_wanted(view.entry.file)) paths.insert(manifest.path);
      return Status();
    }));
  }
  return paths;
}

// Seals only files that `verified` had, since later ones have not been looked at.
Result<int64_t> SealFiles(const Table& table, const Table& verified) {
  std::set<int64_t> later;
  for (const Snapshot* snapshot :
       TRY(SnapshotsSince(MetadataIn(table), MetadataIn(verified).Head()->id, MetadataIn(table).Head())))
    later.insert(snapshot->id);
  const std::set<std::string> manifests =
      TRY(ManifestsWith(table, {}, [](const DataFile& file) { return !file.seal; }));
  if (manifests.empty()) return 0;
  WholeChecksums checksums;
  int64_t sealed = 0;
  TRY(CommitAmended(table, manifests, {}, [&](ManifestEntry& entry) -> Status {
    if (entry.file.seal || later.contains(entry.snapshot_id)) return {};
    const std::shared_ptr<InputFile> input = TRY(StorageOf(table).Open(entry.file.path));
    entry.file.seal = {TRY(checksums.Of(*input, entry.file)),
                       TRY(At(entry.file.path, ChecksumOfFooter(*input, entry.file)))};
    ContextOf(table).Report({"files sealed", ++sealed});
    return {};
  }));
  return sealed;
}

class Repairer {
 public:
  Repairer(const Table& table, const Audit& audit, bool drops_lost)
      : table_(table), audit_(audit), drops_lost_(drops_lost) {}

  Result<RepairPlan> Plan() {
    const Snapshot* head = MetadataIn(table_).Head();
    plan_.newest_whole_snapshot = audit_.result.newest_whole_snapshot;
    if (head == nullptr) return plan_;
    std::set<std::string> mended;
    // A snapshot is made from all the manifests, so none may be left unread.
    const int64_t unlisted =
        audit_.is_all_known ? UnlistedFiles(*head, TRY(ReadManifestList(StorageOf(table_), head))) : 0;
    const bool may_commit =
        audit_.is_all_known && (drops_lost_ || (audit_.lost_manifests.empty() && unlisted == 0));
    if (may_commit) TRY(ChooseSteps(mended));
    if (may_commit && unlisted > 0) TRY(CountUnlisted(*head, unlisted));
    for (const Fault& fault : audit_.result.faults) {
      if (!std::ranges::contains(fault.snapshots, head->id)) continue;
      const bool is_total = fault.kind == "summary" && fault.file == table_.metadata_location() && may_commit;
      const bool is_of_rows =
          fault.kind == "partition" || fault.kind == "required" || fault.kind == "duplicate";
      if (is_total) plan_.steps.push_back("count the totals afresh, since " + fault.message);
      if (!is_total && (is_of_rows || !mended.contains(fault.file))) plan_.unmended.push_back(fault);
    }
    return plan_;
  }

  Status Commit() const {
    const MetricsModes modes = TRY(MetricsModes::Of(MetadataIn(table_)));
    return CommitAmended(table_, rewritten_, dropped_, [&](ManifestEntry& entry) {
      if (lost_files_.contains(KeyOf(entry.file)) || GoesWithData(entry.file)) {
        entry.status = EntryStatus::kDeleted;
      } else if (const auto truth = truths_.find(KeyOf(entry.file)); truth != truths_.end()) {
        const std::optional<int64_t> first_row_id = entry.file.first_row_id;
        const bool has_more_rows = truth->second.record_count > entry.file.record_count;
        entry.file = truth->second;
        // More rows would run into the ids of the next file.
        entry.file.first_row_id = has_more_rows ? std::nullopt : first_row_id;
        if (entry.file.content == FileContent::kData) modes.Apply(entry.file.metrics);
      }
      return Status();
    });
  }

 private:
  bool GoesWithData(const DataFile& file) const {
    return file.referenced_data_file && lost_files_.contains({*file.referenced_data_file, 0});
  }

  void CountLoss(const std::string& path, bool of_deletes, int64_t files, int64_t rows) {
    plan_.dropped_files += files;
    (of_deletes ? plan_.revived_rows : plan_.lost_rows) += rows;
    plan_.steps.push_back(std::format("drop {}, {}", path,
                                      of_deletes ? "which brings back up to " + Counted(rows, "deleted row")
                                                 : "and " + Counted(rows, "row") + " with it"));
  }

  Status CountUnlisted(const Snapshot& head, int64_t files) {
    int64_t rows = ParseNumber<int64_t>(TRY(DetailsOf(head)).summary["total-records"]).value_or(0);
    for (const ManifestFile& manifest : TRY(ReadManifestList(StorageOf(table_), &head))) {
      if (!manifest.holds_deletes)
        rows -= manifest.added.rows.value_or(0) + manifest.existing.rows.value_or(0);
    }
    CountLoss(Counted(files, "file") + " that the manifest list lacks", /*of_deletes=*/false, files,
              std::max<int64_t>(rows, 0));
    return {};
  }

  Status ChooseSteps(std::set<std::string>& mended) {
    for (const auto& [path, manifest] : audit_.lost_manifests) {
      CountLoss(path, manifest.holds_deletes, manifest.live_files(),
                manifest.added.rows.value_or(0) + manifest.existing.rows.value_or(0));
      mended.insert(*dropped_.insert(path).first);
    }
    TRY(ManifestsWith(table_, dropped_, [&](const DataFile& file) {
      const auto verdict = audit_.files.find(KeyOf(file));
      if (verdict != audit_.files.end() && ChooseStep(file, verdict->second)) mended.insert(file.path);
      return false;
    }));
    rewritten_ = TRY(ManifestsWith(table_, dropped_, [&](const DataFile& file) {
      return lost_files_.contains(KeyOf(file)) || truths_.contains(KeyOf(file)) || GoesWithData(file);
    }));
    for (const std::string& path : audit_.wrong_manifests) {
      plan_.steps.push_back("list the files of " + path + " anew");
      mended.insert(*rewritten_.insert(path).first);
    }
    return {};
  }

  bool ChooseStep(const DataFile& file, const FileVerdict& verdict) {
    // Fewer rows than were written are a loss, not a wrong number.
    const int64_t rows_left = verdict.truth ? verdict.truth->record_count : 0;
    if ((verdict.is_lost || rows_left < file.record_count) && !drops_lost_) return false;
    const bool of_deletes = file.content != FileContent::kData;
    if (verdict.is_lost) {
      CountLoss(file.path, of_deletes, 1, file.record_count);
      lost_files_.insert(KeyOf(file));
      return true;
    }
    const auto is_false_claim = [](const Fault& fault) {
      return fault.kind != "partition" && fault.kind != "required";
    };
    if (!verdict.truth || std::ranges::none_of(verdict.faults, is_false_claim)) return false;
    const int64_t missing = std::max<int64_t>(file.record_count - rows_left, 0);
    (of_deletes ? plan_.revived_rows : plan_.lost_rows) += missing;
    plan_.steps.push_back(std::format("correct the statistics of {}{}", file.path,
                                      missing > 0 ? ", which lacks " + Counted(missing, "row") : ""));
    ++plan_.corrected_files;
    truths_.emplace(KeyOf(file), *verdict.truth);
    return true;
  }

  const Table& table_;
  const Audit& audit_;
  bool drops_lost_;
  RepairPlan plan_;
  std::set<std::string> rewritten_;  // Manifests, as are the next.
  std::set<std::string> dropped_;
  std::set<FileKey> lost_files_;
  std::map<FileKey, DataFile> truths_;
};

}  // namespace

Result<Verification> Verify(const Table& table, const VerifyOptions& options) {
  if (options.seal && options.quick)
    return Invalid("files are sealed only after their rows have been checked, so not in a quick run");
  return RunJob(table, !options.seal, [&](const Table& now) -> Result<Verification> {
    Verification result = TRY(AuditTable(now, options.quick)).result;
    const auto is_missing = [](const Fault& fault) { return fault.kind == "missing"; };
    if (std::ranges::any_of(result.faults, is_missing) && HasExpiredSince(now))
      return Conflict("snapshots were expired while they were being verified");
    if (options.seal && result.faults.empty() && MetadataIn(now).Head() != nullptr)
      result.newly_sealed_files =
          TRY(RunJob(now, false, [&](const Table& latest) { return SealFiles(latest, now); }));
    return result;
  });
}

Result<RepairPlan> Repair(const Table& table, const RepairOptions& options,
                          const std::function<void(const RepairPlan&)>& on_plan) {
  return RunJob(table, options.dry_run, [&](const Table& now) -> Result<RepairPlan> {
    const Audit audit = TRY(AuditTable(now, /*quick=*/false));
    Repairer repairer(now, audit, options.drop_lost);
    RepairPlan plan = TRY(repairer.Plan());
    if (on_plan) on_plan(plan);
    if (!options.dry_run && !plan.steps.empty()) TRY(repairer.Commit());
    return plan;
  });
}

}  // namespace bergy
