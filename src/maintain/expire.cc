// ExpireSnapshots.
#include "base/world.h"
#include "maintain/reach.h"
#include "maintain/retention.h"
#include "manifest/for_each.h"
#include "metadata/metadata_json.h"
#include "storage/bulk_deleter.h"

namespace bergy {
namespace {

// The schemas that are not needed to read a snapshot that stays. Old files, deletes and specs may have
// columns that only an older schema knows, so one with such a column stays too.
std::set<int> UnusedSchemas(const TableMetadata& after) {
  std::set<int> used = {after.current_schema_id};
  for (const auto& snapshot : after.snapshots)
    used.insert(snapshot->schema_id.value_or(after.current_schema_id));
  std::set<int> unused;
  for (const Schema& schema : after.schemas) {
    const bool is_last_to_know = std::ranges::any_of(AllFields(schema.fields), [&](const FieldPath& path) {
      return SchemaWithField(after, path.field->id) == &schema;
    });
    if (!used.contains(schema.id) && !is_last_to_know) unused.insert(schema.id);
  }
  return unused;
}

// Works the expiry out for each attempt to commit, and remembers what the last one may delete.
class Expirer {
 public:
  Expirer(const Table& table, const ExpireOptions& options)
      : table_(table), options_(options), territory_(table.state().loaded) {}

  Result<std::vector<Update>> Plan(const TableMetadata& table) {
    const Expiry expiry = TRY(ChooseExpiry(table, options_, now_ms_));
    counts_ = {std::ssize(expiry.snapshots), std::ssize(expiry.refs)};
    std::vector<Update> updates;
    for (const std::string& name : expiry.refs) updates.emplace_back(update::RemoveSnapshotRef{name});
    if (!expiry.snapshots.empty()) updates.emplace_back(update::RemoveSnapshots{expiry.snapshots});
    before_ = table;
    const auto after = std::make_shared<const TableMetadata>(TRY(Apply(&table, "", {{}, updates}, now_ms_)));
    gone_.clear();
    std::ranges::copy_if(table.snapshots, std::back_inserter(gone_),
                         [&](const auto& snapshot) { return expiry.snapshots.contains(snapshot->id); });
    if (!gone_.empty())
      TRY(At("nothing was expired, since a snapshot that is to stay cannot be read", FindNeeded(after)));
    if (options_.clean_expired_metadata) TRY(AddCleaning(*after, updates));
    return updates;
  }

  // A REST catalog may have put the expiry on top of commits to a branch that was new to it.
  Status SpareFilesOf(const Table& committed) {
    return gone_.empty() ? Status() : FindNeeded(committed.state().loaded.metadata);
  }

  Result<Expired> DeleteFiles() {
    if (gone_.empty()) return counts_;
    const Result<std::vector<ManifestFile>> manifests = UnneededManifests();
    if (!manifests) {
      TRY(ContextOf(table_).CheckCancelled());
      ContextOf(table_).Warn(
          std::format("no file of {} is deleted, since an expired snapshot cannot be read ({}); "
                      "remove_orphan_files will find them",
                      table_.name(), manifests.error().message));
      return counts_;
    }
    TRY(ForEachManifest(
        StorageOf(table_), ContextOf(table_), *manifests, [&](const ManifestFile& manifest) -> Status {
          TRY(ReadManifest(StorageOf(table_), manifest, before_, [&](const EntryView& view) {
            const DataFile& file = view.entry.file;
            const std::array counts = {&counts_.data_files, &counts_.position_delete_files,
                                       &counts_.equality_delete_files};
            return view.is_live()
                       ? Delete(file.path, file.size, *counts.at(static_cast<size_t>(file.content)))
                       : Status();
          }));
          return Delete(manifest.path, manifest.length, counts_.manifests);
        }));
    for (const auto& snapshot : gone_) {
      if (const std::string list = TRY(DetailsOf(*snapshot)).manifest_list; !list.empty())
        TRY(Delete(list, 0, counts_.manifest_lists));
    }
    for (const StatisticsFile& file : TRY(StatisticsFiles(before_)))
      TRY(Delete(file.path, file.size, counts_.statistics_files));
    TRY(deleter_.Flush());
    return counts_;
  }

 private:
  // A later attempt reads only the snapshots that are new.
  Status FindNeeded(const std::shared_ptr<const TableMetadata>& after) {
    TableMetadata unread = *after;
    std::erase_if(unread.snapshots,
                  [&](const auto& snapshot) { return read_snapshots_.contains(snapshot->id); });
    if (std::ranges::any_of(gone_,
                            [&](const auto& snapshot) { return read_snapshots_.contains(snapshot->id); })) {
      spared_.emplace(territory_);
      read_snapshots_.clear();
      unread = *after;
    }
    for (const auto& snapshot : unread.snapshots) read_snapshots_.insert(snapshot->id);
    return VisitReachable(
        {"", std::make_shared<const TableMetadata>(std::move(unread)), table_.state().loaded.storage},
        ContextOf(table_), [&](const std::string& path) { AddWithTarget(*spared_, StorageOf(table_), path); },
        [&](const std::string& manifest) { return spared_->Contains(manifest); });
  }

  Status AddCleaning(const TableMetadata& after, std::vector<Update>& updates) const {
    std::set<int> specs;
    for (const PartitionSpec& spec : after.specs) specs.insert(spec.id);
    specs.erase(after.default_spec_id);
    for (const ManifestFile& manifest :
         TRY(ManifestsOf(after.snapshots, StorageOf(table_), ContextOf(table_))))
      specs.erase(manifest.spec_id);
    if (!specs.empty()) updates.emplace_back(update::RemoveSpecs{specs});
    if (const std::set<int> schemas = UnusedSchemas(after); !schemas.empty())
      updates.emplace_back(update::RemoveSchemas{schemas});
    return {};
  }

  // Each is read once here, so that nothing is deleted unless all can be.
  Result<std::vector<ManifestFile>> UnneededManifests() const {
    std::vector<ManifestFile> manifests = TRY(ManifestsOf(gone_, StorageOf(table_), ContextOf(table_)));
    std::erase_if(manifests, [&](const ManifestFile& manifest) { return spared_->Contains(manifest.path); });
    TRY(ForEachManifest(StorageOf(table_), ContextOf(table_), manifests, [&](const ManifestFile& manifest) {
      return ReadManifest(StorageOf(table_), manifest, before_,
                          [&](const EntryView&) { return ContextOf(table_).CheckCancelled(); });
    }));
    return manifests;
  }

  Status Delete(const std::string& path, int64_t size, int64_t& count) {
    if (!spared_->Add(path) || !TRY(territory_.MayDelete(path))) return {};
    ++count;
    counts_.bytes += size;
    return options_.dry_run ? Status() : deleter_.Add(path);
  }

  const Table& table_;
  const ExpireOptions& options_;
  int64_t now_ms_ = NowMillis();
  Territory territory_;
  BulkDeleter deleter_{StorageOf(table_)};
  // Those still needed, and those deleted already.
  std::optional<FileSet> spared_{std::in_place, territory_};
  std::set<int64_t> read_snapshots_;

  TableMetadata before_;
  std::vector<std::shared_ptr<const Snapshot>> gone_;
  Expired counts_;
};

}  // namespace

Result<Expired> ExpireSnapshots(const Table& table, const ExpireOptions& options) {
  return RunJob(table, options.dry_run, [&](const Table& now) -> Result<Expired> {
    TRY(CheckMayDeleteFiles(MetadataIn(now)));
    Expirer expirer(now, options);
    if (options.dry_run)
      return expirer.Plan(MetadataIn(now)).and_then([&](const auto&) { return expirer.DeleteFiles(); });
    const Table after =
        TRY(CommitStep(now, [&](const TableMetadata& latest, Attempt&) -> Result<std::vector<Update>> {
          TRY(CheckMayDeleteFiles(latest));
          if (AdoptedPaths(latest) != AdoptedPaths(MetadataIn(now)))
            return Conflict("another writer adopted files");
          return expirer.Plan(latest);
        }));
    return At("the snapshots were expired, but some of their files are left",
              expirer.SpareFilesOf(after).and_then([&] { return expirer.DeleteFiles(); }));
  });
}

}  // namespace bergy
