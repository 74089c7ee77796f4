#include "commit/manifest_merge.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "manifest/for_each.h"
#include "manifest/manifest_reader.h"
#include "manifest/manifest_writer.h"
#include "metadata/properties.h"

namespace bergy {
namespace {

using Bin = std::vector<ManifestFile>;

// Packs from the oldest, so that the bin with room left is the newest, and full ones are left alone.
std::vector<Bin> PackManifests(std::vector<ManifestFile> manifests, int64_t target_bytes) {
  std::vector<Bin> bins;
  // By spec and content: a bin and its size.
  std::map<std::pair<int, bool>, std::pair<size_t, int64_t>> open;
  for (ManifestFile& manifest : std::views::reverse(manifests)) {
    const auto [found, is_new] = open.try_emplace({manifest.spec_id, manifest.holds_deletes});
    auto& [index, bytes] = found->second;
    if (is_new || bytes + manifest.length > target_bytes) {
      found->second = {bins.size(), 0};
      bins.emplace_back();
    }
    bytes += manifest.length;
    bins[index].push_back(std::move(manifest));
  }
  for (Bin& bin : bins) std::ranges::reverse(bin);
  std::ranges::reverse(bins);
  return bins;
}

Result<Bin> MergeBin(const TableMetadata& table, const Bin& bin, int64_t snapshot_id, Ledger& ledger,
                     const Context& context) {
  ManifestWriter writer({table, *table.FindSpec(bin[0].spec_id), snapshot_id, bin[0].holds_deletes}, ledger);
  TRY(ForEachManifest(ledger.storage(), context, bin, [&](const ManifestFile& manifest) {
    const bool is_new = manifest.sequence_number == kUnassignedSequence;
    return ReadManifest(ledger.storage(), manifest, table, [&](const EntryView& view) -> Status {
      if (!is_new && !view.is_live()) return {};
      ManifestEntry entry = TRY(view.Materialize());
      if (!is_new) entry.status = EntryStatus::kExisting;
      // What the new entries inherited is only a stand-in, and they must inherit again.
      if (entry.sequence_number == kUnassignedSequence) entry.sequence_number.reset();
      if (entry.file_sequence_number == kUnassignedSequence) entry.file_sequence_number.reset();
      return writer.Add(entry);
    });
  }));
  return std::move(writer).Finish();
}

}  // namespace

Result<std::vector<ManifestFile>> MergeManifests(const TableMetadata& table,
                                                 std::vector<ManifestFile> manifests, int64_t snapshot_id,
                                                 Ledger& ledger, const Context& context) {
  if (!TRY(BoolProperty(table.properties, "commit.manifest-merge.enabled"))) return manifests;
  const int64_t least_to_merge = TRY(LongProperty(table.properties, "commit.manifest.min-count-to-merge"));
  std::vector<Bin> bins = PackManifests(
      std::move(manifests), TRY(LongProperty(table.properties, "commit.manifest.target-size-bytes")));

  std::vector<Bin*> to_merge;
  std::set<std::pair<int, bool>> seen;
  for (Bin& bin : bins) {
    // The newest bin waits until it is worth the work. Older ones will not grow.
    const bool is_newest = seen.emplace(bin[0].spec_id, bin[0].holds_deletes).second;
    const PartitionSpec* spec = table.FindSpec(bin[0].spec_id);
    if (bin.size() > 1 && (!is_newest || std::ssize(bin) >= least_to_merge) && spec != nullptr &&
        CanWriteManifests(table, *spec)) {
      to_merge.push_back(&bin);
    }
  }
  TRY(ParallelFor(to_merge.size(), context.ThreadsWithin(int64_t{32} << 20U), [&](size_t i) -> Status {
    *to_merge[i] = TRY(MergeBin(table, *to_merge[i], snapshot_id, ledger, context));
    return context.CheckCancelled();
  }));
  return std::ranges::to<std::vector>(std::views::join(bins));
}

}  // namespace bergy
