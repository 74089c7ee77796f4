// Repair.
#include <ranges>
#include "base/text.h"
#include "datafile/metrics_modes.h"
#include "maintain/amend.h"
#include "maintain/audit.h"
#include "maintain/reach.h"
#include "manifest/manifest_list.h"
#include "metadata/metadata_json.h"

namespace bergy {
namespace {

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
    int64_t rows = SummaryCount(head, kTotalRecordsKey).value_or(0);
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
