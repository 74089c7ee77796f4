#include "maintain/delete_survey.h"

#include "schema/sort_key.h"

namespace bergy {

Result<DeleteSurvey> SurveyDeletes(const ScanSpec& spec) {
  DeleteIndex index(spec);
  std::vector<ManifestEntry> entries;
  TRY(VisitLiveFiles(spec, /*of_deletes=*/true, [&](const EntryView& view) {
    entries.push_back(view.entry);
    return index.Add(view);
  }));
  DeleteSurvey survey;
  if (entries.empty()) return survey;

  std::set<FileKey> applying;
  // The sequence number of the oldest data that has equality deletes, by partition. The empty key is for all.
  std::map<std::string, int64_t> oldest;
  TRY(VisitLiveFiles(spec, /*of_deletes=*/false, [&](const EntryView& view) {
    ScanTask task{.file = view.entry.file,
                  .all_match = true,
                  .sequence_number = view.entry.sequence_number.value_or(0),
                  .deletes = index.For(view.entry)};
    if (task.deletes.empty()) return Status();
    const std::string key = PartitionKey(task.file.spec_id, task.file.partition);
    for (const std::string& scope : {key, std::string()}) {
      int64_t& least = oldest.try_emplace(scope, INT64_MAX).first->second;
      least = std::min(least, task.sequence_number);
    }
    DeleteSurvey::OfPartition& partition = survey.partitions[key];
    for (const auto& deletes : task.deletes.positions) {
      applying.insert(KeyOf(deletes->file()));
      partition.positions.try_emplace(KeyOf(deletes->file()), deletes->file());
    }
    partition.tasks.push_back(std::move(task));
    return Status();
  }));
  for (auto& [status, snapshot_id, sequence_number, file_sequence_number, file] : entries) {
    if (file.content == FileContent::kPositionDeletes) {
      if (!applying.contains(KeyOf(file))) survey.dangling.push_back(std::move(file));
      continue;
    }
    const auto scope = oldest.find(spec.table->FindSpec(file.spec_id)->is_unpartitioned()
                                       ? ""
                                       : PartitionKey(file.spec_id, file.partition));
    (scope != oldest.end() && scope->second < sequence_number ? survey.equalities : survey.dangling)
        .push_back(std::move(file));
  }
  return survey;
}

}  // namespace bergy
