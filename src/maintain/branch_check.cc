#include "maintain/branch_check.h"

#include <unordered_set>

#include "base/hash.h"
#include "maintain/delete_survey.h"
#include "table/unique_keys.h"

namespace bergy {
namespace {

Status FindDuplicates(const ScanSpec& spec, std::vector<Fault>& faults) {
  std::unordered_set<uint64_t> listed;
  const auto check_once = [&](const EntryView& view) {
    const DataFile& file = view.entry.file;
    if (!IsDeletionVector(file)) {
      if (!listed.insert(Checksum(file.path)).second)
        faults.push_back({"duplicate", file.path, "it is listed twice"});
    } else if (const std::string data = file.referenced_data_file.value_or("");
               !listed.insert(Checksum(data, 1)).second) {
      faults.push_back({"duplicate", file.path, "it has a second deletion vector for " + data});
    }
    return Status();
  };
  TRY(VisitLiveFiles(spec, /*of_deletes=*/false, check_once));
  return VisitLiveFiles(spec, /*of_deletes=*/true, check_once);
}

}  // namespace

Status CheckBranch(const ScanSpec& spec, bool quick, bool notes_dangling, BranchVerdict& verdict) {
  TRY(FindDuplicates(spec, verdict.faults));
  if (!quick && !spec.version.schema->identifier_field_ids.empty()) {
    if (const std::string key = TRY(FindRepeatedKey(spec, {})); !key.empty())
      verdict.faults.push_back({"unique", spec.metadata_location, "two rows have the key " + key});
  }
  if (!notes_dangling) return {};
  for (const DataFile& file : TRY(SurveyDeletes(spec, /*may_read=*/!quick)).dangling)
    verdict.notes.push_back({"dangling-deletes", file.path, "it applies to no data file"});
  return {};
}

}  // namespace bergy
