// DescribePlan.
#include <format>

#include "base/text.h"
#include "bergy/scan.h"

namespace bergy {

std::vector<std::string> DescribePlan(const PlanSummary& plan) {
  const auto line = [](std::string_view level, int64_t skipped, int64_t of, std::string_view noun,
                       int64_t bytes) {
    return std::format("{:<22}skipped {} of {} ({})", level, WithThousands(skipped), Counted(of, noun),
                       FormatByteSize(bytes));
  };
  const int64_t with_bounds = plan.files + plan.files_by_bounds.count;
  const Skipped& manifests = plan.manifests_by_partition;
  std::vector<std::string> lines = {
      line("manifest summaries", manifests.count, plan.total_manifests, "manifest", manifests.bytes),
      line("partition values", plan.files_by_partition.count, with_bounds + plan.files_by_partition.count,
           "file", plan.files_by_partition.bytes),
      line("file bounds", plan.files_by_bounds.count, with_bounds, "file", plan.files_by_bounds.bytes)};
  if (manifests.count > 0) {
    lines[0] += ", listing " + Counted(plan.files_in_skipped_manifests, "file");
    if (plan.bytes_in_skipped_manifests > 0)
      lines[0] += std::format(" ({})", FormatByteSize(plan.bytes_in_skipped_manifests));
  }
  if (plan.is_planned_by_catalog) lines = {std::format("{:<22}by the catalog", "planned")};
  const Skipped& deletes = plan.delete_files_skipped;
  if (const int64_t all = deletes.count + plan.delete_files.count; all > 0)
    lines.push_back(line("deletes", deletes.count, all, "delete file", deletes.bytes));
  lines.push_back(std::format("{:<22}{}, {}, {}", "left to read", Counted(plan.files, "file"),
                              Counted(plan.records, "row"), FormatByteSize(plan.bytes)));
  if (plan.requests > 0)
    lines.push_back(std::format("{:<22}{}, {}", "object store", Counted(plan.requests, "request"),
                                FormatByteSize(plan.bytes_fetched)));
  if (plan.total_row_groups == 0) return lines;
  const Skipped& bounds = plan.row_groups_by_bounds;
  const Skipped& bloom = plan.row_groups_by_bloom_filter;
  lines.push_back(line("row group bounds", bounds.count, plan.total_row_groups, "row group", bounds.bytes));
  lines.push_back(
      line("bloom filters", bloom.count, plan.total_row_groups - bounds.count, "row group", bloom.bytes));
  if (plan.rows_by_page_index > 0)
    lines.push_back(std::format("{:<22}skipped {}", "page index", Counted(plan.rows_by_page_index, "row")));
  return lines;
}

}  // namespace bergy
