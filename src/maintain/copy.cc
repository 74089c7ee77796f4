// CopyTable.
#include "base/hash.h"
#include "catalog/metadata_file.h"
#include "datafile/block_checksums.h"
#include "maintain/reach.h"
#include "maintain/rehome.h"
#include "manifest/for_each.h"
#include "metadata/folders.h"
#include "metadata/metadata_json.h"
#include "schema/name_mapping.h"
#include "storage/location.h"
#include "table/names.h"

namespace bergy {
namespace {

// Returns the checksum of what it read.
Result<uint64_t> CopyBytes(const InputFile& input, OutputFile& output, const Context& context) {
  constexpr int64_t kPieceBytes = 4 << 20;
  RunningChecksum checksum;
  for (int64_t at = 0; at < input.size(); at += kPieceBytes) {
    TRY(context.CheckCancelled());
    const std::string piece = TRY(ReadRange(input, at, std::min(kPieceBytes, input.size() - at)));
    checksum.Add(piece);
    TRY(output.Write(piece));
  }
  TRY(output.Close());
  return checksum.value();
}

// Two tables that went separate ways after a copy or a restore have one UUID. A copy keeps the time of the
// state that it was made from, and the log shows whether this table ever had that state.
bool HasDiverged(const TableMetadata& copy, const TableMetadata& table) {
  const std::vector<MetadataLogEntry>& log = table.metadata_log;
  const bool loses_nothing = std::ranges::all_of(
      copy.snapshots, [&](const auto& snapshot) { return table.FindSnapshot(snapshot->id) != nullptr; });
  return !loses_nothing && !log.empty() && log.front().timestamp_ms < copy.last_updated_ms &&
         !std::ranges::contains(log, copy.last_updated_ms, &MetadataLogEntry::timestamp_ms);
}

// The copy's metadata files are v1, v2 and so on, so that Java can open it by its folder. The last is written
// when all else is durable, and until then the folder holds no table, or the one that an earlier run left.
class Copier {
 public:
  Copier(const Table& table, std::string folder)
      : table_(table), target_(table.state().warehouse->storage), folder_(std::move(folder)) {
    const TableMetadata& metadata = MetadataIn(table);
    for (const auto& [from, to] : {std::pair(MetadataFolder(metadata), "/metadata"),
                                   {DataFolder(metadata), "/data"},
                                   {metadata.location, ""}})
      folders_.push_back({StorageOf(table).Resolve(from), folder_ + to});
  }

  Result<Copied> Run() {
    TRY(CheckApart());
    const std::shared_ptr<void> turn =
        target_->TakeTurn(folder_, [&](int64_t) { return ContextOf(table_).CheckCancelled().has_value(); });
    TRY(FindEarlierCopy());
    // Deletes name data files by their places, so old manifests must not be mixed with new ones. Those get
    // names of their own, which leaves the earlier copy whole.
    const bool starts_afresh = finished_ && TRY(HavePlacesChanged());
    if (starts_afresh) finished_.reset();
    const Move move{.place_of = [&](const std::string& recorded) { return PlaceOf(recorded); },
                    .carry = std::bind_front(&Copier::Carry, this),
                    .put = std::bind_front(&Copier::Put, this),
                    .finished_size = std::bind_front(&Copier::FinishedSize, this),
                    .name_suffix = starts_afresh ? std::format("-v{}", version_ + 1) : ""};
    TableMetadata copy = TRY(Rehome(table_, move, counts_));
    copy.location = folder_;
    std::erase_if(copy.properties, [](const auto& pair) {
      return IsFolderProperty(pair.first) || pair.first == kAdoptedPathsKey;
    });
    TRY(Commit(SerializeTableMetadata(copy)));
    return counts_;
  }

 private:
  Status CheckApart() const {
    std::vector<std::string> taken = OwnFolders(MetadataIn(table_));
    for (const Relocation& folder : folders_) taken.push_back(folder.from);
    for (const std::string& folder : taken) {
      const std::string own = CanonicalLocation(folder);
      if (PathWithin(folder_, own) || PathWithin(own, folder_))
        return Invalid("{} overlaps the table's own folder {}", folder_, own);
    }
    return {};
  }

  Status FindEarlierCopy() {
    const Result<std::string> file = FindCurrentMetadata(*target_, folder_);
    if (FailedWith(file, ErrorKind::kNotFound)) return {};
    version_ = VersionInName(TRY(file)).value_or(0);
    Result<LoadedTable> found = ReadMetadataFile(target_, *file);
    const bool is_ours = FileNameOf(*file) == std::format("v{}.metadata.json", version_);
    // A run that was killed as it wrote this file.
    if (is_ours && FailedWith(found, ErrorKind::kCorrupt) &&
        !TRY(ReadWhole(*target_, *file)).ends_with('}')) {
      TRY(target_->Delete(*file));
      version_ = 0;
      return FindEarlierCopy();
    }
    earlier_ = TRY(std::move(found));
    if (earlier_.metadata->uuid != table_.uuid()) return AlreadyExists("{} holds another table", folder_);
    if (!is_ours || earlier_.metadata->last_updated_ms > MetadataIn(table_).last_updated_ms ||
        HasDiverged(*earlier_.metadata, MetadataIn(table_)))
      return AlreadyExists("the copy in {} has changes of its own, or is newer; choose another folder",
                           folder_);
    if (PathWithin(earlier_.metadata->location, folder_) != "")
      return AlreadyExists("the copy in {} was moved there; choose another folder", folder_);
    territory_.emplace(earlier_);
    finished_.emplace(*territory_);
    // If it cannot all be read, nothing of it is taken on trust.
    if (!VisitReachable(earlier_, ContextOf(table_), [&](const std::string& path) { finished_->Add(path); }))
      finished_.reset();
    return {};
  }

  // Whether a data file of the earlier copy would now go elsewhere, as after a change of write.data.path.
  Result<bool> HavePlacesChanged() const {
    const TableMetadata& metadata = MetadataIn(table_);
    Storage& storage = StorageOf(table_);
    auto copied = metadata.snapshots;
    std::erase_if(copied, [&](const auto& snapshot) {
      return earlier_.metadata->FindSnapshot(snapshot->id) == nullptr;
    });
    std::vector<ManifestFile> manifests = TRY(ManifestsOf(copied, storage, ContextOf(table_)));
    std::erase_if(manifests, [](const ManifestFile& manifest) { return manifest.holds_deletes; });
    bool have_changed = false;
    TRY(ForEachManifest(storage, ContextOf(table_), manifests, [&](const ManifestFile& manifest) {
      return ReadManifest(storage, manifest, metadata, [&](const EntryView& view) {
        have_changed |= view.is_live() && !finished_->Contains(PlaceOf(view.entry.file.path));
        return Status();
      });
    }));
    return have_changed;
  }

  std::string PlaceOf(const std::string& recorded) const {
    const std::string path = StorageOf(table_).Resolve(recorded);
    for (const Relocation& folder : folders_) {
      const std::optional<std::string> rest = PathWithin(path, folder.from);
      if (!rest || rest->contains("/../")) continue;
      // Adopted files may share a name. Those of write.data.path go to /data too, and a restored table may
      // adopt again from where its own came.
      const bool may_clash =
          (rest->starts_with("/adopted-") || (folder.to == folder_ && rest->starts_with("/data/"))) &&
          MetadataIn(table_).properties.contains(kNameMappingKey);
      if (!may_clash) return folder.to + *rest;
    }
    return std::format("{}/data/adopted-{:016x}/{}", folder_, Checksum(ComparableLocation(ParentOf(path))),
                       FileNameOf(path));
  }

  std::optional<int64_t> FinishedSize(const std::string& place) {
    if (const std::scoped_lock lock(mutex_); !finished_ || !finished_->Contains(place)) return std::nullopt;
    const Result<int64_t> size = target_->SizeOf(place);
    return size ? std::optional(*size) : std::nullopt;
  }

  Result<uint64_t> ChecksumAt(const std::string& place) const {
    return ChecksumOfFile(*TRY(target_->Open(place)));
  }

  Status Carry(const std::string& recorded, const std::string& place, const std::optional<FileSeal>& seal) {
    const std::shared_ptr<InputFile> input = TRY(StorageOf(table_).Open(recorded));
    const bool is_finished = FinishedSize(place) == input->size();
    // What a run that was cut off left may be whole.
    const Result<uint64_t> left = is_finished ? Result<uint64_t>() : ChecksumAt(place);
    const bool is_there =
        is_finished || (left && *left == (seal ? seal->whole : TRY(ChecksumOfFile(*input))));
    if (!is_there) {
      TRY(target_->Delete(place));
      const uint64_t checksum = TRY(CopyBytes(*input, *TRY(target_->Create(place)), ContextOf(table_)));
      if (seal && checksum != seal->whole)
        return Corrupt("{} fails its checksum, so the copy would be damaged too", recorded);
      if (TRY(ChecksumAt(place)) != checksum)
        return IoError("{} does not read back as it was written", place);
    }
    const std::scoped_lock lock(mutex_);
    ++(is_there ? counts_.files_already_there : counts_.files);
    counts_.bytes += is_there ? 0 : input->size();
    return is_finished ? Status() : SyncSoon(place);
  }

  Status Put(const std::string& place, std::string_view bytes) {
    TRY(PutWhole(*target_, place, bytes));
    if (TRY(ChecksumAt(place)) != Checksum(bytes))
      return IoError("{} does not read back as it was written", place);
    return SyncSoon(place);
  }

  Status SyncSoon(const std::string& place) {
    constexpr size_t kFilesAtOnce = 1024;
    unsynced_.push_back(place);
    return unsynced_.size() < kFilesAtOnce ? Status() : target_->Sync(std::exchange(unsynced_, {}));
  }

  Status Commit(const std::string& json) {
    TRY(target_->Sync(unsynced_));
    counts_.metadata_location = earlier_.metadata_location;
    if (earlier_.metadata && SerializeTableMetadata(*earlier_.metadata) == json) return {};
    counts_.metadata_location = std::format("{}/metadata/v{}.metadata.json", folder_, version_ + 1);
    Ledger ledger(target_);
    TRY(ledger.Write(counts_.metadata_location, json));
    TRY(ledger.Sync());
    ledger.Keep();
    const std::string hint = JoinPath(folder_ + "/metadata", kVersionHintName);
    TRY(PutWhole(*target_, hint, std::to_string(version_ + 1)));
    return target_->Sync({&hint, 1});
  }

  const Table& table_;
  std::shared_ptr<Storage> target_;
  std::string folder_;
  std::vector<Relocation> folders_;

  LoadedTable earlier_;
  int64_t version_ = 0;
  std::optional<Territory> territory_;

  std::mutex mutex_;
  std::optional<FileSet> finished_;  // What the earlier copy leads to.
  std::vector<std::string> unsynced_;
  Copied counts_;
};

Result<Copied> CopyIntoCatalog(const Table& table, const std::string& destination) {
  const WarehouseState& warehouse = *table.state().warehouse;
  const TableName name = TRY(ResolveTableName(warehouse, destination));
  const Status is_free = CheckNameIsFree(warehouse, name);
  if (FailedWith(is_free, ErrorKind::kAlreadyExists))
    return AlreadyExists("{}; drop or rename it first", is_free.error().message);
  TRY(is_free);
  WarnIfNameHides(warehouse, name);
  Copied copied = TRY(Copier(table, TRY(warehouse.catalog->DefaultLocation(name))).Run());
  TRY(warehouse.catalog->RegisterTable(name, copied.metadata_location, ""));
  return copied;
}

}  // namespace

Result<Copied> CopyTable(const Table& table, const std::string& destination) {
  return RunJob(table, /*only_reads=*/true, [&](const Table& now) {
    return IsTablePath(destination) ? Copier(now, CanonicalLocation(destination)).Run()
                                    : CopyIntoCatalog(now, destination);
  });
}

}  // namespace bergy
