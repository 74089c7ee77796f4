#include "maintain/file_groups.h"

#include <ranges>
#include "scan/table_scan.h"
#include "schema/sort_key.h"

namespace bergy {
namespace {

bool HasManyDeletes(const ScanTask& task, const RewriteRules& rules) {
  int64_t files = std::ssize(task.deletes.positions);
  int64_t rows = 0;
  for (const auto& deletes : task.deletes.equalities)
    files += std::ranges::distance(deletes->FilesReaching(task.sequence_number));
  for (const auto& own : task.deletes.OwnPositions()) rows += own->file().record_count;
  return files >= rules.delete_files ||
         (rows > 0 &&
          static_cast<double>(rows) >= rules.delete_ratio * static_cast<double>(task.file.record_count));
}

void DropOutweighing(std::vector<ScanTask>& tasks, const RewriteRules& rules) {
  std::ranges::sort(tasks, {}, [](const ScanTask& task) { return task.file.size; });
  int64_t smaller_bytes = 0;
  int64_t largest_bytes = 0;
  for (const ScanTask& task : tasks) {
    if (task.file.size <= smaller_bytes) largest_bytes = task.file.size;
    smaller_bytes += task.file.size;
  }
  std::erase_if(tasks, [&](const ScanTask& task) {
    return task.file.size > largest_bytes && !HasManyDeletes(task, rules);
  });
}

void OrderJobs(std::vector<FileGroup>& groups, std::string_view order) {
  if (order == "none") return;
  std::ranges::stable_sort(groups, {}, [&](const FileGroup& group) {
    const int64_t size = order.starts_with("bytes") ? group.bytes : std::ssize(group.tasks);
    return order.ends_with("asc") ? size : -size;
  });
}

}  // namespace

Result<std::vector<FileGroup>> ChooseFileGroups(ScanSpec spec, const RewriteRules& rules) {
  spec.reads_whole_files = true;
  std::map<std::string, std::vector<ScanTask>> by_partition;
  TRY(ForEachTask(spec, [&](ScanTask task) {
    if (!rules.rewrites_all && !rules.HasWrongSize(task.file.size) && !HasManyDeletes(task, rules))
      return Status();
    task.all_match = true;
    by_partition[task.file.spec_id == rules.spec_id ? PartitionKey(rules.spec_id, task.file.partition) : ""]
        .push_back(std::move(task));
    return Status();
  }));
  std::vector<FileGroup> groups;
  for (auto& [key, tasks] : by_partition) {
    if (rules.is_tiered) DropOutweighing(tasks, rules);
    // Rows that arrived together stay together, and so do their bounds.
    std::ranges::stable_sort(tasks, {}, &ScanTask::sequence_number);
    groups.emplace_back();
    for (ScanTask& task : std::exchange(tasks, {})) {
      if (!groups.back().tasks.empty() && groups.back().bytes + task.file.size > rules.most_group_bytes)
        groups.emplace_back();
      groups.back().bytes += task.file.size;
      groups.back().has_many_deletes |= HasManyDeletes(task, rules);
      groups.back().tasks.push_back(std::move(task));
    }
  }
  std::erase_if(groups, [&](const FileGroup& group) {
    return !rules.rewrites_all && !group.has_many_deletes &&
           !rules.IsWorthwhile(std::ssize(group.tasks), group.bytes);
  });
  OrderJobs(groups, rules.job_order);
  int64_t left = rules.most_files;
  for (FileGroup& group : groups) {
    for (; std::ssize(group.tasks) > left; group.tasks.pop_back())
      group.bytes -= group.tasks.back().file.size;
    left -= std::ssize(group.tasks);
  }
  std::erase_if(groups, [](const FileGroup& group) { return group.tasks.empty(); });
  return groups;
}

}  // namespace bergy
