#include "maintain/delete_survey.h"

#include <set>
#include "schema/sort_key.h"

namespace bergy {

namespace {

// A file of deletes from many data files seems to apply to those that compaction has put in their place.
Result<bool> DropIfStale(const DataFile& file, const ScanSpec& spec, DeleteSurvey::OfPartition& partition) {
  const auto by_path = TRY(At(file.path, PositionDeletes(file, 0).Load(spec)));
  if (std::ranges::any_of(partition.tasks,
                          [&](const ScanTask& task) { return by_path.contains(task.file.path); }))
    return false;
  partition.positions.erase(KeyOf(file));
  for (ScanTask& task : partition.tasks)
    std::erase_if(task.deletes.positions,
                  [&](const auto& deletes) { return deletes->file().path == file.path; });
  return true;
}

}  // namespace

Result<DeleteSurvey> SurveyDeletes(const ScanSpec& spec, bool may_read) {
  DeleteIndex index(spec);
  std::vector<ManifestEntry> entries;
  TRY(VisitLiveFiles(spec, /*of_deletes=*/true, [&](const EntryView& view) {
    entries.push_back(view.entry);
    entries.back().file.referenced_data_file = view.OnlyDataFile();
    return index.Add(view);
  }));
  DeleteSurvey survey;
  if (entries.empty()) return survey;

  // By position delete file: when the first of the data files that it may apply to was committed.
  std::map<FileKey, int64_t> applying;
  // The sequence number of the oldest data file that each of these applies to.
  std::map<const EqualityDeletes*, int64_t> oldest;
  TRY(VisitLiveFiles(spec, /*of_deletes=*/false, [&](const EntryView& view) {
    ScanTask task{.file = view.entry.file,
                  .all_match = true,
                  .sequence_number = view.entry.sequence_number.value_or(0),
                  .deletes = index.For(view.entry)};
    if (task.deletes.empty()) return Status();
    for (const auto& deletes : task.deletes.equalities) {
      int64_t& least = oldest.try_emplace(deletes.get(), INT64_MAX).first->second;
      least = std::min(least, task.sequence_number);
    }
    DeleteSurvey::OfPartition& partition =
        survey.partitions[PartitionKey(task.file.spec_id, task.file.partition)];
    for (const auto& deletes : task.deletes.positions) {
      int64_t& first = applying.try_emplace(KeyOf(deletes->file()), INT64_MAX).first->second;
      first = std::min(first, view.entry.file_sequence_number.value_or(0));
      partition.positions.try_emplace(KeyOf(deletes->file()), deletes->file());
    }
    partition.tasks.push_back(std::move(task));
    return Status();
  }));
  std::set<FileKey> reaching;
  for (const auto& [deletes, written_at] : oldest) {
    for (const DataFile& file : deletes->FilesReaching(written_at)) reaching.insert(KeyOf(file));
  }
  for (auto& [status, snapshot_id, sequence_number, file_sequence_number, file] : entries) {
    if (file.content == FileContent::kPositionDeletes) {
      const auto first = applying.find(KeyOf(file));
      const auto partition = survey.partitions.find(PartitionKey(file.spec_id, file.partition));
      const bool is_in_doubt = may_read && first != applying.end() && first->second > sequence_number &&
                               partition != survey.partitions.end() && !file.referenced_data_file;
      if (first == applying.end() || (is_in_doubt && TRY(DropIfStale(file, spec, partition->second))))
        survey.dangling.push_back(std::move(file));
      continue;
    }
    (reaching.contains(KeyOf(file)) ? survey.equalities : survey.dangling).push_back(std::move(file));
  }
  return survey;
}

}  // namespace bergy
