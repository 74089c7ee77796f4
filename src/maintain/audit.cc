#include "maintain/audit.h"

#include <ranges>
#include <unordered_set>
#include "base/hash.h"
#include "base/text.h"
#include "maintain/branch_check.h"
#include "maintain/manifest_check.h"
#include "manifest/for_each.h"
#include "manifest/manifest_list.h"
#include "manifest/manifest_writer.h"
#include "metadata/metadata_json.h"
#include "schema/sort_key.h"
#include "storage/prefetch.h"

namespace bergy {
namespace {

// Equal for two entries that say the same of the same file.
uint64_t HashOfClaims(const EntryView& view) {
  const DataFile& file = view.entry.file;
  uint64_t hash =
      Checksum(std::format("{} {} {} {} {} {} {}", file.path, KeyOf(file).second, file.size,
                           file.record_count, file.sort_order_id.value_or(0),
                           file.seal.value_or(FileSeal()).whole, PartitionKey(file.spec_id, file.partition)));
  for (const EncodedArray& metrics : {view.values, view.nulls, view.nans, view.lower, view.upper})
    hash = Checksum(metrics.bytes, hash);
  return hash;
}

class Auditor {
 public:
  Auditor(const Table& table, bool quick) : table_(table), metadata_(MetadataIn(table)), quick_(quick) {
    for (const auto& snapshot : metadata_.snapshots) snapshots_[snapshot->id] = snapshot.get();
  }

  Result<Audit> Run() && {
    // A file is read by the schema of the first snapshot that has it.
    auto snapshots = std::ranges::to<std::vector>(std::views::reverse(metadata_.snapshots));
    std::ranges::stable_partition(snapshots,
                                  [&](const auto& each) { return each.get() == metadata_.Head(); });
    TRY(ForEachSnapshot(StorageOf(table_), ContextOf(table_), snapshots,
                        [&](const Snapshot& snapshot) { return VisitSnapshot(snapshot); }));
    TRY(CheckWaitingFiles());
    for (auto& [hash, file] : suspects_) {
      if (const std::optional<Fault> note = ExcuseDangling(*file.spec, file.file, file.verdict))
        AddNote(*note, *file.spec);
      ReportFile(file);
    }
    TRY(ReportUnsealedUses());
    TRY(CheckStatisticsFiles());
    for (const auto& [name, ref] : metadata_.refs) {
      if (ref.is_branch) TRY(VisitBranch(name));
    }
    return Finish();
  }

 private:
  struct SeenManifest {
    ManifestFile listed;
    std::optional<ManifestFacts> facts;  // None if it could not be read.
    std::optional<Fault> failure;
    std::vector<int64_t> snapshots;
  };

  // A file that has not been checked yet, or that has a fault.
  struct Suspect {
    DataFile file;
    std::shared_ptr<const ScanSpec> spec;
    bool has_deletes = false;
    std::vector<const SeenManifest*> manifests;
    FileVerdict verdict;
  };

  ScanSpec ScanOf(const Snapshot& snapshot) const {
    const Schema* own = metadata_.FindSchema(snapshot.schema_id.value_or(-1));
    return WholeScan(
        table_, {&snapshot, own == nullptr || &snapshot == metadata_.Head() ? &metadata_.schema() : own});
  }

  void Report(const Fault& fault, std::span<const int64_t> snapshots) {
    faults_[{fault.file, fault.kind, fault.message}].insert_range(snapshots);
    if (fault.kind != "summary" && fault.kind != "size") unsound_.insert_range(snapshots);
    if (metadata_.Head() != nullptr && !IsLoss(fault) &&
        std::ranges::contains(snapshots, metadata_.Head()->id))
      audit_.is_all_known = false;
  }

  void AddNote(const Fault& note, const ScanSpec& spec) {
    audit_.result.notes.emplace_back(note).snapshots = {spec.version.snapshot->id};
  }

  Status VisitSnapshot(const Snapshot& snapshot) {
    const bool is_current = &snapshot == metadata_.Head();
    const std::array only = {snapshot.id};
    const Result<std::vector<ManifestFile>> manifests = ReadManifestList(StorageOf(table_), &snapshot);
    if (!manifests) {
      const std::string list = DetailsOf(snapshot).value_or({}).manifest_list;
      Report(TRY(FaultOfError(list.empty() ? table_.metadata_location() : list, manifests.error())), only);
      audit_.is_all_known &= !is_current;
      return {};
    }
    const Suspect model{.spec = std::make_shared<const ScanSpec>(ScanOf(snapshot)),
                        .has_deletes = std::ranges::any_of(*manifests, &ManifestFile::holds_deletes)};
    SummaryCounts totals;
    bool is_all_read = true;
    std::vector<ManifestFile> unseen;
    for (const ManifestFile& listed : *manifests) {
      if (manifests_.try_emplace(listed.path).second) unseen.push_back(listed);
    }
    TRY(ForEachManifest(StorageOf(table_), ContextOf(table_), unseen, [&](const ManifestFile& listed) {
      return VisitManifest(listed, model, manifests_.at(listed.path));
    }));
    for (const ManifestFile& listed : *manifests) {
      SeenManifest& seen = manifests_.at(listed.path);
      seen.snapshots.push_back(snapshot.id);
      if (seen.failure) {
        Report(*seen.failure, only);
        if (is_current) audit_.lost_manifests.emplace(listed.path, listed);
        is_all_read = false;
        continue;
      }
      for (const auto& [key, number] : seen.facts->totals) totals[key] += number;
      if (listed.added_snapshot_id == snapshot.id && !listed.holds_deletes) {
        totals[kAddedDataFilesKey] += seen.facts->new_files;
        totals[kAddedRecordsKey] += seen.facts->new_rows;
      }
      for (const Fault& fault : CheckListing(listed, *seen.facts, snapshot)) {
        Report(fault, only);
        if (is_current) audit_.wrong_manifests.insert(listed.path);
      }
    }
    const auto parent = snapshots_.find(snapshot.parent_id.value_or(-1));
    for (const Fault& fault :
         CheckSnapshot(metadata_, snapshot, parent == snapshots_.end() ? nullptr : parent->second,
                       is_all_read ? &totals : nullptr, table_.metadata_location()))
      Report(fault, only);
    return {};
  }

  Status VisitManifest(const ManifestFile& listed, const Suspect& model, SeenManifest& seen) {
    const PartitionSpec* spec = metadata_.FindSpec(listed.spec_id);
    const std::vector<Field> fields = spec != nullptr && CanWriteManifests(metadata_, *spec)
                                          ? PartitionFields(metadata_, *spec)
                                          : std::vector<Field>();
    seen.listed = listed;
    ManifestFacts facts;
    const Status read =
        ReadManifest(StorageOf(table_), listed, metadata_, [&](const EntryView& view) -> Status {
          facts.See(view, listed, fields);
          if (!view.is_live()) return {};
          const uint64_t hash = HashOfClaims(view);
          if (known_files_.insert(hash).second) {
            DataFile file = TRY(view.Materialize()).file;
            waiting_.push_back(hash);
            suspects_.emplace(hash, model).first->second.file = std::move(file);
          }
          if (const auto suspect = suspects_.find(hash); suspect != suspects_.end())
            suspect->second.manifests.push_back(&seen);
          constexpr size_t kFilesAtOnce = 512;
          return waiting_.size() < kFilesAtOnce ? ContextOf(table_).CheckCancelled() : CheckWaitingFiles();
        });
    const Result<int64_t> size = read.and_then([&] { return StorageOf(table_).SizeOf(listed.path); });
    if (!size) seen.failure = TRY(FaultOfError(listed.path, size.error()));
    if (size) seen.facts.emplace(std::move(facts)).counted.length = *size;
    return {};
  }

  // Files take a thread each, but for the last few large ones, whose row groups are shared out.
  Status CheckWaitingFiles() {
    constexpr int64_t kLargeBytes = 16 << 20;
    const Context& context = ContextOf(table_);
    const int threads = context.ThreadsWithin(int64_t{48} << 20U);
    const auto check = [&](uint64_t hash, int its_threads) -> Status {
      Suspect& suspect = suspects_.at(hash);
      ScanSpec spec = *suspect.spec;
      spec.context.threads = its_threads;
      suspect.verdict = TRY(CheckFile(spec, suspect.file, quick_, checksums_));
      return {};
    };
    const size_t large_files = std::ranges::partition(waiting_, [&](uint64_t hash) {
                                 return quick_ || suspects_.at(hash).file.size < kLargeBytes;
                               }).size();
    const auto large = std::span(waiting_).last(large_files % threads);
    // Asking an object store for a size is all waiting.
    const bool only_waits = quick_ && StorageOf(table_).IsRemote(metadata_.location);
    const auto file_at = [&](size_t i) {
      const DataFile& file = suspects_.at(waiting_[i]).file;
      return quick_ ? SizedFile() : SizedFile{file.path, file.size};
    };
    TRY(ForEachPrefetched(StorageOf(table_), context, waiting_.size() - large.size(),
                          only_waits ? context.WaitingThreadsWithin(kSmallFileBytes) : threads, file_at,
                          [&](size_t i) { return check(waiting_[i], 1); }));
    for (const uint64_t hash : large) TRY(check(hash, threads));
    Verification& result = audit_.result;
    for (const uint64_t hash : std::exchange(waiting_, {})) {
      Suspect& suspect = suspects_.at(hash);
      if (counted_files_.insert(Checksum(suspect.file.path, KeyOf(suspect.file).second)).second) {
        ++result.files;
        result.bytes += ContentBytes(suspect.file);
        result.rows += suspect.verdict.truth ? suspect.verdict.truth->record_count : 0;
        result.unsealed_files += suspect.file.seal ? 0 : 1;
        for (const Fault& note : suspect.verdict.notes) AddNote(note, *suspect.spec);
      }
      ConfirmNulls(*suspect.spec, suspect.has_deletes, suspect.file, suspect.verdict);
      if (suspect.verdict.faults.empty()) suspects_.erase(hash);
    }
    context.Report({"files verified", result.files});
    return {};
  }

  void ReportFile(const Suspect& suspect) {
    for (const SeenManifest* manifest : suspect.manifests) {
      for (const Fault& fault : suspect.verdict.faults) Report(fault, manifest->snapshots);
      if (!suspect.verdict.faults.empty() && metadata_.Head() != nullptr &&
          manifest->snapshots[0] == metadata_.Head()->id)
        audit_.files.emplace(KeyOf(suspect.file), suspect.verdict);
    }
  }

  // A file that fails its checksum is as damaged in the snapshots from before it was sealed.
  Status ReportUnsealedUses() {
    std::map<std::string, Fault> by_path;
    for (const auto& [hash, suspect] : suspects_) {
      for (const Fault& fault : suspect.verdict.faults) {
        if (fault.kind == "checksum") by_path.emplace(fault.file, fault);
      }
    }
    for (const auto& [path, seen] : manifests_) {
      if (by_path.empty() || seen.failure) continue;
      TRY(ReadManifest(StorageOf(table_), seen.listed, metadata_, [&](const EntryView& view) {
        const auto fault = by_path.find(view.entry.file.path);
        if (view.is_live() && fault != by_path.end()) Report(fault->second, seen.snapshots);
        return Status();
      }));
    }
    return {};
  }

  Status CheckStatisticsFiles() {
    for (const StatisticsFile& file : TRY(StatisticsFiles(metadata_))) {
      const Result<std::shared_ptr<InputFile>> input = StorageOf(table_).Open(file.path);
      if (input && (*input)->size() == file.size) continue;
      const Fault fault =
          input ? Fault{"size", file.path,
                        std::format("it has {}, but the table's metadata says {}",
                                    Counted((*input)->size(), "byte"), WithThousands(file.size))}
                : TRY(FaultOfError(file.path, input.error()));
      faults_[{fault.file, fault.kind, fault.message}].insert(file.snapshot_id);
    }
    return {};
  }

  Status VisitBranch(const std::string& branch) {
    const ScanSpec spec = CurrentScan(table_, branch);
    const std::array only = {spec.version.snapshot->id};
    BranchVerdict verdict;
    const Status read = CheckBranch(spec, quick_, /*notes_dangling=*/branch == kMainBranch, verdict);
    for (const Fault& fault : verdict.faults) Report(fault, only);
    for (const Fault& note : verdict.notes) AddNote(note, spec);
    // A file that cannot be read has been reported already.
    if (!read && !unsound_.contains(only[0]))
      Report(TRY(FaultOfError(table_.metadata_location(), read.error())), only);
    return ContextOf(table_).CheckCancelled();
  }

  Audit Finish() {
    Verification& result = audit_.result;
    result.snapshots = std::ssize(snapshots_);
    result.manifests = std::ssize(manifests_);
    std::set<int64_t> faulty;
    for (const auto& [key, snapshots] : faults_) {
      const auto& [file, kind, message] = key;
      Fault& fault =
          result.faults.emplace_back(kind, file, message, std::vector(snapshots.begin(), snapshots.end()));
      std::ranges::sort(fault.snapshots, {}, [&](int64_t id) {
        return snapshots_.contains(id) ? snapshots_[id]->timestamp_ms : 0;
      });
      faulty.insert_range(snapshots);
    }
    for (const Snapshot* ancestor : Ancestors(metadata_, metadata_.Head())) {
      if (!result.newest_whole_snapshot && !faulty.contains(ancestor->id))
        result.newest_whole_snapshot = ancestor->id;
    }
    return std::move(audit_);
  }

  const Table& table_;
  const TableMetadata& metadata_;
  bool quick_;
  std::map<int64_t, const Snapshot*> snapshots_;
  WholeChecksums checksums_;

  std::map<std::string, SeenManifest> manifests_;
  std::unordered_set<uint64_t> known_files_;  // By HashOfClaims, as are the next two.
  std::map<uint64_t, Suspect> suspects_;
  std::vector<uint64_t> waiting_;
  std::unordered_set<uint64_t> counted_files_;

  // By file, kind and message.
  std::map<std::tuple<std::string, std::string, std::string>, std::set<int64_t>> faults_;
  std::set<int64_t> unsound_;  // The snapshots with a fault that may keep them from being read.
  Audit audit_;
};

}  // namespace

Result<Audit> AuditTable(const Table& table, bool quick) { return Auditor(table, quick).Run(); }

}  // namespace bergy
