// Maintaining, verifying and copying a table.
#include "python/bindings.h"

namespace bergy::python {
namespace {

using Words = const std::vector<std::string>&;

nb::dict FaultDict(const Fault& fault) {
  return Dict("kind", fault.kind, "file", Text(fault.file), "message", Text(fault.message), "snapshots",
              fault.snapshots);
}

nb::dict ExpireSome(const Table& table, std::optional<int64_t> older_than_ms, std::optional<int> retain_last,
                    const std::vector<int64_t>& ids, bool dry_run) {
  const Expired gone =
      CallOn(table, ExpireSnapshots, ExpireOptions{older_than_ms, retain_last, ids, false, dry_run});
  return Dict("snapshots", gone.snapshots, "refs", gone.refs, "data_files", gone.data_files, "delete_files",
              gone.position_delete_files + gone.equality_delete_files, "manifests", gone.manifests,
              "manifest_lists", gone.manifest_lists, "statistics_files", gone.statistics_files, "bytes",
              gone.bytes);
}

nb::list MaintainAll(const Table& table, std::optional<int64_t> keep_ms, std::optional<int> keep_snapshots,
                     bool dry_run) {
  std::vector<MaintenanceStep> steps;
  CallOn(table, Maintain, MaintainOptions{keep_ms, keep_snapshots, dry_run},
         [&](const MaintenanceStep& step) { steps.push_back(step); });
  return ListOf(steps,
                [](const MaintenanceStep& step) { return Dict("name", step.name, "gain", step.gain); });
}

nb::dict VerifyAll(const Table& table, bool quick, bool seal) {
  const Verification found = CallOn(table, Verify, VerifyOptions{quick, seal});
  return Dict("faults", ListOf(found.faults, FaultDict), "notes", ListOf(found.notes, FaultDict),
              "newest_whole_snapshot", found.newest_whole_snapshot, "snapshots", found.snapshots, "manifests",
              found.manifests, "files", found.files, "bytes", found.bytes, "rows", found.rows,
              "unsealed_files", found.unsealed_files);
}

nb::dict RepairAll(const Table& table, bool drop_lost, bool dry_run) {
  const RepairPlan plan = CallOn(table, Repair, RepairOptions{drop_lost, dry_run}, nullptr);
  return Dict("steps", ListOf(plan.steps, Text), "corrected_files", plan.corrected_files, "dropped_files",
              plan.dropped_files, "lost_rows", plan.lost_rows, "revived_rows", plan.revived_rows, "unmended",
              ListOf(plan.unmended, FaultDict));
}

}  // namespace

nb::dict DictOf(const Rewritten& counts) {
  return Dict("files", counts.files, "bytes", counts.bytes, "added_files", counts.added_files, "added_bytes",
              counts.added_bytes, "failed_files", counts.failed_files, "removed_delete_files",
              counts.removed_delete_files);
}

void BindMaintenance(nb::module_& module) {
  nb::class_<RewriteOptions>(module, "RewriteOptions")
      .def(nb::init<std::string, std::string, Properties, bool, std::string>());
  module
      .def("rewrite_data_files",
           [](const Table& table, const RewriteOptions& options) {
             return DictOf(CallOn(table, RewriteDataFiles, options));
           })
      .def("rewrite_position_deletes",
           [](const Table& table, const RewriteOptions& options) {
             return DictOf(CallOn(table, RewritePositionDeletes, options));
           })
      .def("convert_equality_deletes",
           [](const Table& table, bool dry_run) {
             return DictOf(CallOn(table, ConvertEqualityDeletes, dry_run));
           })
      .def("rewrite_manifests",
           [](const Table& table, bool dry_run) {
             return DictOf(CallOn(table, RewriteManifests, ManifestOptions{.dry_run = dry_run}));
           })
      .def("expire_snapshots", ExpireSome)
      .def("remove_orphan_files",
           [](const Table& table, std::optional<int64_t> older_than_ms, bool dry_run) {
             return ListOf(CallOn(table, RemoveOrphanFiles, OrphanOptions{older_than_ms, "", dry_run}).files,
                           Text);
           })
      .def("compute_table_stats",
           [](const Table& table, Words columns) {
             return CallOn(table, ComputeTableStatistics, StatisticsOptions{.columns = columns});
           })
      .def("compute_partition_stats",
           [](const Table& table) { return CallOn(table, ComputePartitionStatistics, StatisticsOptions()); })
      .def("maintain", MaintainAll)
      .def("diagnose",
           [](const Table& table) {
             return ListOf(CallOn(table, Diagnose), [](const Ailment& each) {
               return Dict("kind", each.kind, "evidence", each.evidence, "fix", each.fix);
             });
           })
      .def("verify", VerifyAll)
      .def("repair", RepairAll)
      .def("copy", [](const Table& table, const std::string& destination) {
        return CallOn(table, CopyTable, destination).metadata_location;
      });
}

}  // namespace bergy::python
