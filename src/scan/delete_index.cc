#include "scan/delete_index.h"

namespace bergy {

std::vector<std::shared_ptr<const PositionDeletes>> FileDeletes::OwnPositions() const {
  std::vector<std::shared_ptr<const PositionDeletes>> own = positions;
  std::erase_if(own, [](const auto& deletes) { return !deletes->file().referenced_data_file; });
  return own;
}

Result<Positions> FileDeletes::LoadPositions(const std::string& data_path, const ScanSpec& spec) const {
  Positions all;
  for (const auto& file : positions) TRY(file->AddTo(all, data_path, spec));
  if (pending) all.AddAll(*pending);
  return all;
}

Status DeleteIndex::Add(const EntryView& view) {
  DataFile file = view.entry.file;
  const int64_t sequence_number = *view.entry.sequence_number;
  if (file.content == FileContent::kEqualityDeletes) {
    OfPartition& scope = DeletesEverywhere(*spec_.table, file.spec_id)
                             ? global_
                             : by_partition_[PartitionKey(file.spec_id, file.partition)];
    std::ranges::sort(file.equality_ids);
    std::shared_ptr<EqualityDeletes>& deletes = scope.equalities[file.equality_ids];
    if (!deletes) deletes = TRY(At(file.path, EqualityDeletes::Make(file.equality_ids, spec_, space_)));
    deletes->Add(std::move(file), sequence_number);
    return {};
  }
  file.referenced_data_file = view.OnlyDataFile();
  if (!file.referenced_data_file && IsDeletionVector(file))
    return Corrupt("a deletion vector in {} names no data file", file.path);
  const auto deletes = std::make_shared<const PositionDeletes>(file, sequence_number);
  if (file.referenced_data_file) {
    by_path_[*file.referenced_data_file].push_back(deletes);
  } else {
    by_partition_[PartitionKey(file.spec_id, file.partition)].positions.push_back(
        {deletes, view.Range(kDeletedPathId, {TypeId::kString})});
  }
  return {};
}

FileDeletes DeleteIndex::For(const ManifestEntry& data) const {
  FileDeletes found;
  const auto add = [&](const OfPartition& scope) {
    const Value path = data.file.path;
    for (const auto& [deletes, paths] : scope.positions) {
      if ((!paths.lower || Compare(*paths.lower, path) <= 0) &&
          (!paths.upper || Compare(path, *paths.upper) <= 0))
        found.positions.push_back(deletes);
    }
    for (const auto& [ids, deletes] : scope.equalities) found.equalities.push_back(deletes);
  };
  if (const auto own = by_path_.find(data.file.path); own != by_path_.end()) found.positions = own->second;
  if (!by_partition_.empty()) {
    if (const auto scope = by_partition_.find(PartitionKey(data.file.spec_id, data.file.partition));
        scope != by_partition_.end())
      add(scope->second);
  }
  if (!global_.equalities.empty()) add(global_);

  // Positions may be of rows from the same commit.
  std::erase_if(found.positions,
                [&](const auto& deletes) { return deletes->sequence_number() < data.sequence_number; });
  std::erase_if(found.equalities, [&](const auto& deletes) {
    return !KeysReach(deletes->newest_sequence_number(), data.sequence_number.value_or(0));
  });
  // A vector has all the earlier positions in it.
  const auto is_vector = [](const auto& deletes) { return IsDeletionVector(deletes->file()); };
  if (std::ranges::any_of(found.positions, is_vector)) std::erase_if(found.positions, std::not_fn(is_vector));
  return found;
}

}  // namespace bergy
