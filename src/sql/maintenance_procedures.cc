// The procedures that keep a table in shape, under Java's names.
#include "base/text.h"
#include "bergy/copy.h"
#include "bergy/maintenance.h"
#include "sql/evaluate.h"
#include "sql/procedures.h"

namespace bergy {
namespace {

// One call of a procedure.
struct Job {
  Session& session;
  const Arguments& arguments;
  Table table;
  bool dry_run = false;

  Result<std::string> Text(const std::string& name) const {
    return OptionalTextArgument(session, arguments, name);
  }

  Result<bool> Flag(const std::string& name, bool otherwise = false) const {
    const Datum flag = TRY(ArgumentAs(session, arguments, name, {TypeId::kBoolean}));
    return flag.is_null() ? otherwise : flag.value == Value(true);
  }

  Result<std::optional<int>> Int(const std::string& name) const {
    const Datum number = TRY(ArgumentAs(session, arguments, name, {TypeId::kInt}));
    return number.is_null() ? std::nullopt : std::optional(static_cast<int>(std::get<int64_t>(number.value)));
  }

  Result<std::optional<int64_t>> Millis(const std::string& name) const {
    if (TRY(Text(name)).empty()) return std::nullopt;
    return TRY(At(name, EvaluateMillis(session, arguments.at(name))));
  }

  template <typename Item>
  Result<std::vector<Item>> List(const std::string& name, TypeId type) const {
    std::vector<Item> items;
    for (const Datum& item : TRY(ArgumentAs(session, arguments, name, ListType({type}, true))).children)
      items.push_back(std::get<Item>(item.value));
    return items;
  }

  Result<RewriteOptions> Rewriting() const {
    return RewriteOptions{TRY(Text("where")), TRY(Text("sort_order")),
                          TRY(MapArgument(session, arguments, "options")), dry_run};
  }

  // For people: nothing unless something was done.
  std::string Did(std::string_view verb, int64_t count, std::string_view noun) const {
    return dry_run || count == 0 ? "" : std::format("{} {} of {}", verb, Counted(count, noun), table.name());
  }
};

template <Outcome (*kRun)(const Job&)>
Outcome RunJobProcedure(Session& session, const std::string& name, const Arguments& arguments) {
  if (session.open) return Unsupported("it cannot be part of a transaction");
  Job job{session, arguments, TRY(TableForStatement(session, name))};
  job.dry_run = TRY(job.Flag("dry_run"));
  return kRun(job);
}

Outcome Expire(const Job& job) {
  const Expired done =
      TRY(ExpireSnapshots(job.table, {TRY(job.Millis("older_than")), TRY(job.Int("retain_last")),
                                      TRY(job.List<int64_t>("snapshot_ids", TypeId::kLong)),
                                      TRY(job.Flag("clean_expired_metadata")), job.dry_run}));
  return OneRow({{"deleted_data_files_count", done.data_files},
                 {"deleted_position_delete_files_count", done.position_delete_files},
                 {"deleted_equality_delete_files_count", done.equality_delete_files},
                 {"deleted_manifest_files_count", done.manifests},
                 {"deleted_manifest_lists_count", done.manifest_lists},
                 {"deleted_statistics_files_count", done.statistics_files}},
                job.Did("expired", done.snapshots, "snapshot"));
}

Outcome RemoveOrphans(const Job& job) {
  if (job.arguments.contains("file_list_view"))
    return Unsupported("file_list_view is not supported; bergy lists the folder itself");
  const std::string mode = Upper(TRY(job.Text("prefix_mismatch_mode")));
  if (!mode.empty() && mode != "ERROR" && mode != "IGNORE")
    return Unsupported(
        "prefix_mismatch_mode {} is not supported: a file that the table has under any scheme or host is "
        "spared",
        mode);
  const Orphans done = TRY(
      RemoveOrphanFiles(job.table, {TRY(job.Millis("older_than")), TRY(job.Text("location")), job.dry_run}));
  std::vector<std::vector<Datum>> rows;
  for (const std::string& file : done.files) rows.push_back({file});
  return SqlResult{TRY(TextRows({"orphan_file_location"}, rows)).rows,
                   job.Did("removed", std::ssize(rows), "orphan file")};
}

Outcome RewriteData(const Job& job) {
  RewriteOptions options = TRY(job.Rewriting());
  if (const std::string branch = TRY(job.Text("branch")); !branch.empty()) options.branch = branch;
  const std::string strategy = Lower(TRY(job.Text("strategy")));
  if (!strategy.empty() && strategy != "binpack" && strategy != "sort")
    return Invalid("no strategy {}; there are binpack and sort", strategy);
  if (strategy == "binpack" && !options.sort_by.empty()) return Invalid("sort_order needs the strategy sort");
  if (strategy == "sort" && options.sort_by.empty() && job.table.sort_order().empty())
    return Invalid("{} has no sort order, so give sort_order", job.table.name());
  const Rewritten done = TRY(RewriteDataFiles(job.table, options));
  return OneRow({{"rewritten_data_files_count", done.files},
                 {"added_data_files_count", done.added_files},
                 {"rewritten_bytes_count", done.bytes},
                 {"failed_data_files_count", done.failed_files},
                 {"removed_delete_files_count", done.removed_delete_files}},
                job.Did("rewrote", done.files, "data file"));
}

Outcome DeletesRow(const Job& job, const Rewritten& done) {
  return OneRow({{"rewritten_delete_files_count", done.files},
                 {"added_delete_files_count", done.added_files},
                 {"rewritten_bytes_count", done.bytes},
                 {"added_bytes_count", done.added_bytes}},
                job.Did("rewrote", done.files, "delete file"));
}

Outcome RewritePositions(const Job& job) {
  return DeletesRow(job, TRY(RewritePositionDeletes(job.table, TRY(job.Rewriting()))));
}

Outcome ConvertEqualities(const Job& job) {
  return DeletesRow(job, TRY(ConvertEqualityDeletes(job.table, job.dry_run)));
}

Outcome ClusterEntries(const Job& job) {
  const Rewritten done =
      TRY(RewriteManifests(job.table, {TRY(job.Int("spec_id")),
                                       TRY(job.List<std::string>("sort_by", TypeId::kString)), job.dry_run}));
  return OneRow({{"rewritten_manifests_count", done.files}, {"added_manifests_count", done.added_files}},
                job.Did("rewrote", done.files, "manifest"));
}

Outcome StatisticsRow(const Job& job, const std::string& column,
                      Result<std::string> (*compute)(const Table&, const StatisticsOptions&)) {
  const std::string file =
      TRY(compute(job.table, {TRY(job.Text("snapshot_id")),
                              TRY(job.List<std::string>("columns", TypeId::kString)), job.dry_run}));
  return file.empty() ? TextRows({column}, {})
                      : OneRow({{column, file}}, job.Did("wrote", 1, "statistics file"));
}

Outcome TableStats(const Job& job) { return StatisticsRow(job, "statistics_file", ComputeTableStatistics); }
Outcome PartitionStats(const Job& job) {
  return StatisticsRow(job, "partition_statistics_file", ComputePartitionStatistics);
}

Outcome RewritePaths(const Job& job) {
  const RewrittenPaths done = TRY(RewriteTablePath(
      job.table, {TRY(TextArgument(job.session, job.arguments, "source_prefix")),
                  TRY(TextArgument(job.session, job.arguments, "target_prefix")),
                  TRY(job.Text("start_version")), TRY(job.Text("end_version")),
                  TRY(job.Text("staging_location")), TRY(job.Flag("create_file_list", true)), job.dry_run}));
  return OneRow({{"latest_version", done.latest_version},
                 {"file_list_location", done.file_list},
                 {"rewritten_manifest_file_paths_count", done.counts.rewritten_manifests},
                 {"rewritten_delete_file_paths_count", done.counts.rewritten_delete_files}},
                "");
}

}  // namespace

std::vector<Procedure> MaintenanceProcedures() {
  // Those that tune Spark's own execution, such as stream_results, are accepted and change nothing. All
  // schemes and hosts count as equal here.
  return {
      {"expire_snapshots",
       {"older_than", "retain_last", "max_concurrent_deletes", "stream_results", "snapshot_ids",
        "clean_expired_metadata", "dry_run"},
       RunJobProcedure<Expire>},
      {"remove_orphan_files",
       {"older_than", "location", "dry_run", "max_concurrent_deletes", "file_list_view", "equal_schemes",
        "equal_authorities", "prefix_mismatch_mode", "prefix_listing", "stream_results"},
       RunJobProcedure<RemoveOrphans>},
      {"rewrite_data_files",
       {"strategy", "sort_order", "options", "where", "branch", "dry_run"},
       RunJobProcedure<RewriteData>},
      {"rewrite_position_delete_files", {"options", "where", "dry_run"}, RunJobProcedure<RewritePositions>},
      {"convert_equality_deletes", {"dry_run"}, RunJobProcedure<ConvertEqualities>},
      {"rewrite_manifests",
       {"use_caching", "spec_id", "sort_by", "dry_run"},
       RunJobProcedure<ClusterEntries>},
      {"compute_table_stats", {"snapshot_id", "columns", "dry_run"}, RunJobProcedure<TableStats>},
      {"compute_partition_stats", {"snapshot_id", "dry_run"}, RunJobProcedure<PartitionStats>},
      {"rewrite_table_path",
       {"source_prefix", "target_prefix", "start_version", "end_version", "staging_location",
        "create_file_list", "dry_run"},
       RunJobProcedure<RewritePaths>}};
}

}  // namespace bergy
