#include "tasks/landing.h"

#include "manifest/for_each.h"
#include "manifest/manifest_list.h"
#include "manifest/manifest_reader.h"
#include "schema/format_versions.h"

namespace bergy {
namespace {

struct LandingCheck {
  std::unordered_set<std::string> paths;
  int64_t sequence_number;
  std::string branch;
  std::shared_ptr<Storage> storage;
  Context context;
  // On earlier attempts too.
  std::unordered_set<int64_t> seen_snapshots;
  std::unordered_set<std::string> seen_manifests;

  Status Run(const TableMetadata& table) {
    const auto is_older = [&](int64_t number) {
      return HasSequenceNumbers(table.format_version) && number <= sequence_number;
    };
    for (const Snapshot* snapshot : Ancestors(table, table.Head(branch))) {
      if (is_older(snapshot->sequence_number)) break;
      if (!seen_snapshots.insert(snapshot->id).second) continue;
      std::vector<ManifestFile> manifests = TRY(ReadManifestList(*storage, snapshot));
      std::erase_if(manifests, [&](const ManifestFile& each) {
        return each.holds_deletes || is_older(each.sequence_number) ||
               !seen_manifests.insert(each.path).second;
      });
      TRY(ForEachManifest(*storage, context, manifests, [&](const ManifestFile& manifest) {
        return ReadManifest(*storage, manifest, table, [&](const EntryView& view) -> Status {
          if (!paths.contains(view.entry.file.path)) return {};
          return AlreadyExists("{} was committed already", view.entry.file.path);
        });
      }));
    }
    return {};
  }
};

}  // namespace

Status CheckStillThere(const Table& table, std::span<const std::string> first_files) {
  return ParallelFor(
      first_files.size(), ContextOf(table).WaitingThreadsWithin(1 << 20), [&](size_t i) -> Status {
        TRY(ContextOf(table).CheckCancelled());
        const Result<int64_t> size = StorageOf(table).SizeOf(first_files[i]);
        if (!FailedWith(size, ErrorKind::kNotFound)) return size.transform([](int64_t) {});
        return NotFound("{} is gone: its output was discarded, or removed as an orphan", first_files[i]);
      });
}

Intent NotLandedIntent(std::unordered_set<std::string> paths, int64_t sequence_number,
                       const TransactionState& state) {
  const auto check = std::make_shared<LandingCheck>(std::move(paths), sequence_number, state.branch,
                                                    state.pending->storage(), state.pending->context());
  return [check](const TableMetadata& table, Attempt&) {
    return check->Run(table).transform([] { return std::vector<Update>(); });
  };
}

}  // namespace bergy
