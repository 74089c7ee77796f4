// Verify, and the sealing of files that follows it.
#include <algorithm>

#include "datafile/file_reader.h"
#include "maintain/amend.h"
#include "maintain/audit.h"

namespace bergy {
namespace {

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

}  // namespace bergy
