#include "maintain/rewrite_manifests.h"

#include <ranges>
#include "base/text.h"
#include "bergy/maintenance.h"
#include "commit/edit_builder.h"
#include "maintain/job.h"
#include "manifest/manifest_list.h"
#include "manifest/manifest_writer.h"
#include "metadata/properties.h"
#include "schema/sort_key.h"

namespace bergy {
namespace {

// Small targets must leave room for a header and a block.
bool IsHuge(const ManifestFile& manifest, int64_t target_bytes) {
  return (manifest.length / 2) - (128 << 10) > target_bytes && manifest.live_files() > 1;
}

// The manifests of one spec, all of data or all of deletes. Only counts by partition are held, and each pass
// over the entries fills as many new manifests as fit in memory.
class Clusterer {
 public:
  Clusterer(const ScanSpec& spec, std::vector<ManifestFile> manifests, std::vector<size_t> key_fields,
            int64_t target_bytes)
      : spec_(spec),
        manifests_(std::move(manifests)),
        key_fields_(std::move(key_fields)),
        target_bytes_(target_bytes) {}

  // Returns how many manifests there would be, or 0 if they are as good as they get.
  Result<int64_t> Plan() {
    std::map<std::string, int64_t> entries_by_key;
    int64_t entries = 0;
    int64_t bytes = 0;
    for (const ManifestFile& manifest : manifests_) {
      KeyRange& range = ranges_.emplace_back();
      TRY(VisitKeys(manifest, [&](const std::string& key, const EntryView&) {
        range = {std::min(range.first.value_or(key), key), std::max(range.second, key)};
        ++entries_by_key[key];
        ++entries;
        return Status();
      }));
      // Each has a header, which joining them saves.
      constexpr int64_t kHeaderBytes = 4096;
      bytes += std::max(manifest.length - kHeaderBytes, manifest.length / 16);
    }
    const int64_t wanted = (bytes / target_bytes_) + 1;
    int64_t before = 0;
    for (const auto& [key, count] : entries_by_key) {
      if (before * wanted >= std::ssize(first_keys_) * entries) first_keys_.push_back(key);
      before += count;
    }
    return IsGood(wanted) ? 0 : wanted;
  }

  Result<std::vector<ManifestFile>> Write(int64_t snapshot_id, Ledger& ledger) const {
    const Context& context = spec_.context;
    const int64_t memory = std::min<int64_t>(context.WorkingMemory() / 2, int64_t{256} << 20U);
    const size_t per_pass = std::max<int64_t>(memory / context.threads / 2 / target_bytes_, 1);
    const int64_t roll_at_bytes = target_bytes_ + std::min(target_bytes_ / 2, INT64_MAX - target_bytes_);
    std::vector<std::vector<ManifestFile>> written(first_keys_.size());
    TRY(ParallelFor((first_keys_.size() + per_pass - 1) / per_pass, context.ThreadsWithin(int64_t{48} << 20U),
                    [&](size_t pass) -> Status {
                      const size_t first = pass * per_pass;
                      const size_t end = std::min(first + per_pass, first_keys_.size());
                      const ManifestWriter::Target target{
                          *spec_.table, *spec_.table->FindSpec(manifests_[0].spec_id), snapshot_id,
                          manifests_[0].holds_deletes, roll_at_bytes};
                      std::map<size_t, ManifestWriter> writers;
                      for (const auto& [manifest, range] : std::views::zip(manifests_, ranges_)) {
                        if (!range.first || OutputFor(range.second) < first || OutputFor(*range.first) >= end)
                          continue;
                        TRY(VisitKeys(manifest, [&](const std::string& key, const EntryView& view) -> Status {
                          const size_t output = OutputFor(key);
                          if (output < first || output >= end) return {};
                          ManifestEntry entry = TRY(view.Materialize());
                          entry.status = EntryStatus::kExisting;
                          return writers.try_emplace(output, target, ledger).first->second.Add(entry);
                        }));
                      }
                      for (auto& [output, writer] : writers)
                        written[output] = TRY(std::move(writer).Finish());
                      return {};
                    }));
    return std::ranges::to<std::vector>(std::views::join(written));
  }

 private:
  using KeyRange = std::pair<std::optional<std::string>, std::string>;

  Status VisitKeys(const ManifestFile& manifest,
                   const std::function<Status(const std::string&, const EntryView&)>& visit) const {
    TRY(spec_.context.CheckCancelled());
    std::string key;
    return ReadManifest(*spec_.storage, manifest, *spec_.table, [&](const EntryView& view) {
      key.clear();
      for (const size_t field : key_fields_) AppendDatumKey(view.entry.file.partition[field], key);
      return view.is_live() ? visit(key, view) : Status();
    });
  }

  size_t OutputFor(const std::string& key) const {
    return std::ranges::upper_bound(first_keys_, key) - first_keys_.begin() - 1;
  }

  bool IsGood(int64_t wanted) const {
    std::vector<KeyRange> sorted = ranges_;
    std::ranges::sort(sorted);
    const bool overlaps = std::ranges::adjacent_find(sorted, [](const KeyRange& a, const KeyRange& b) {
                            return a.second > b.first;
                          }) != sorted.end();
    const bool has_huge = std::ranges::any_of(
        manifests_, [&](const ManifestFile& manifest) { return IsHuge(manifest, target_bytes_); });
    return !overlaps && !has_huge && std::ssize(manifests_) < 2 * wanted;
  }

  const ScanSpec& spec_;
  std::vector<ManifestFile> manifests_;
  std::vector<size_t> key_fields_;
  int64_t target_bytes_;
  std::vector<KeyRange> ranges_;         // Of each old manifest.
  std::vector<std::string> first_keys_;  // Of each new one.
};

Result<std::vector<size_t>> KeyFieldsOf(const PartitionSpec& spec, const std::vector<std::string>& chosen) {
  std::vector<std::string> names;
  for (const PartitionField& field : spec.fields) names.push_back(field.name);
  std::vector<size_t> positions;
  for (const std::string& name : chosen.empty() ? names : chosen) {
    positions.push_back(std::ranges::find(names, name) - names.begin());
    if (positions.back() == names.size())
      return Invalid("no partition field {}{}", name, Suggestion(name, names));
  }
  return positions;
}

Result<Rewritten> ClusterManifests(const Table& table, const ManifestOptions& options) {
  const ScanSpec spec = CurrentScan(table);
  const PartitionSpec* partitioning =
      spec.table->FindSpec(options.spec_id.value_or(spec.table->default_spec_id));
  if (partitioning == nullptr) return NotFound("no partition spec {}", options.spec_id.value_or(0));
  const std::vector<size_t> key_fields = TRY(KeyFieldsOf(*partitioning, options.sort_by));
  const std::vector<ManifestFile> all = TRY(ReadManifestList(*spec.storage, spec.version.snapshot));
  Ledger written(spec.storage);
  SnapshotEdit edit = EditBuilder(*spec.table, written).edit();
  Rewritten counts;
  for (const bool of_deletes : {false, true}) {
    std::vector<ManifestFile> old = all;
    std::erase_if(old, [&](const ManifestFile& manifest) {
      return manifest.spec_id != partitioning->id || manifest.holds_deletes != of_deletes;
    });
    Clusterer clusterer(spec, old, key_fields,
                        TRY(LongProperty(spec.table->properties, "commit.manifest.target-size-bytes")));
    const int64_t wanted = TRY(clusterer.Plan());
    if (wanted == 0) continue;
    for (const ManifestFile& manifest : old) {
      counts += {1, manifest.length};
      edit.replaced_manifests.insert(manifest.path);
    }
    counts.added_files += options.dry_run ? wanted : 0;
    if (!options.dry_run) edit.added_manifests.append_range(TRY(clusterer.Write(edit.snapshot_id, written)));
  }
  if (options.dry_run || counts.files == 0) return counts;
  for (const ManifestFile& manifest : edit.added_manifests)
    counts += {.added_files = 1, .added_bytes = manifest.length};
  edit.operation = "replace";
  edit.summary = {{"manifests-replaced", std::to_string(counts.files)},
                  {"manifests-created", std::to_string(counts.added_files)}};
  TRY(CommitEdit(table, std::move(edit), written));
  return counts;
}

}  // namespace

Result<std::map<int, ManifestTrouble>> FindManifestTrouble(const TableMetadata& table, Storage& storage) {
  constexpr int64_t kSpareManifests = 8;
  const int64_t target_bytes = TRY(LongProperty(table.properties, "commit.manifest.target-size-bytes"));
  std::map<int, ManifestTrouble> by_spec;
  for (const ManifestFile& manifest : TRY(ReadManifestList(storage, table.Head()))) {
    ManifestTrouble& trouble = by_spec[manifest.spec_id];
    ++trouble.manifests;
    trouble.bytes += manifest.length;
    if (IsHuge(manifest, target_bytes))
      trouble.largest_bytes = std::max(trouble.largest_bytes, manifest.length);
  }
  for (auto& [id, trouble] : by_spec)
    trouble.are_too_many = trouble.manifests > (2 * (trouble.bytes / target_bytes)) + kSpareManifests;
  std::erase_if(by_spec,
                [](const auto& pair) { return !pair.second.are_too_many && pair.second.largest_bytes == 0; });
  return by_spec;
}

Result<Rewritten> RewriteManifests(const Table& table, const ManifestOptions& options) {
  return RunJob(table, options.dry_run, [&](const Table& now) { return ClusterManifests(now, options); });
}

}  // namespace bergy
