// Reading a table.
#include "python/bindings.h"
#include "python/held_rows.h"

namespace bergy::python {
namespace {

nb::dict SnapshotDict(const SnapshotInfo& snapshot) {
  return Dict("snapshot_id", snapshot.id, "parent_snapshot_id", snapshot.parent_id, "sequence_number",
              snapshot.sequence_number, "timestamp_ms", snapshot.timestamp_ms, "operation",
              snapshot.operation, "summary", snapshot.summary, "refs", snapshot.refs, "is_current_ancestor",
              snapshot.is_current_ancestor);
}

nb::object RefPair(const RefInfo& ref) {
  return nb::make_tuple(
      ref.name,
      Dict("snapshot_id", ref.snapshot_id, "snapshot_ref_type", std::string(ref.is_branch ? "branch" : "tag"),
           "max_ref_age_ms", ref.retention.max_ref_age_ms, "min_snapshots_to_keep",
           ref.retention.min_snapshots_to_keep, "max_snapshot_age_ms", ref.retention.max_snapshot_age_ms));
}

nb::dict PlanDict(const Table& table, const ScanOptions& options, bool row_groups) {
  const PlanSummary plan = CallOn(table, &Table::Plan, options, PlanOptions{row_groups});
  return Dict("snapshot_id", plan.snapshot_id, "files", plan.files, "records", plan.records, "bytes",
              plan.bytes, "delete_files", plan.delete_files.count, "skipped_manifests",
              plan.manifests_by_partition.count, "skipped_files",
              plan.files_in_skipped_manifests + plan.files_by_partition.count + plan.files_by_bounds.count,
              "skipped_row_groups", plan.row_groups_by_bounds.count + plan.row_groups_by_bloom_filter.count,
              "lines", DescribePlan(plan));
}

HeldRows AllPlannedFiles(const Table& table, const ScanOptions& options) {
  return CallOn(table, [&](const Table& cancellable) {
    return cancellable.PlanFiles(options).and_then(
        [](const Reader& rows) { return HeldRows::Read(rows, INT64_MAX, NewCancel(), nullptr); });
  });
}

}  // namespace

void BindTable(nb::module_& module) {
  nb::class_<ScanOptions>(module, "ScanOptions")
      .def(nb::init<std::vector<std::string>, std::string, std::string, std::optional<int64_t>>(), nb::arg(),
           nb::arg(), nb::arg(), nb::arg().none());
  nb::class_<Table>(module, "Table")
      .def("name", &Table::name)
      .def("uuid", &Table::uuid)
      .def("location", &Table::location)
      .def("metadata_location", &Table::metadata_location)
      .def("format_version", &Table::format_version)
      .def("schema", &Table::schema, nb::rv_policy::copy)
      .def("properties", &Table::properties)
      .def("partitioning", &Table::partitioning)
      .def("sort_order", &Table::sort_order)
      .def("current_snapshot",
           [](const Table& table) { return table.CurrentSnapshot().transform(SnapshotDict); })
      .def("snapshots", [](const Table& table) { return ListOf(table.Snapshots(), SnapshotDict); })
      .def("refs", [](const Table& table) { return ListOf(table.Refs(), RefPair); })
      .def("reload", [](const Table& table) { return CallOn(table, &Table::Reload); })
      .def("scan", [](const Table& table,
                      const ScanOptions& options) { return StreamFrom(table, &Table::Scan, options); })
      .def("plan", PlanDict)
      .def("plan_files", AllPlannedFiles)
      .def("inspect", [](const Table& table, std::string_view name,
                         const std::string& at) { return StreamFrom(table, &Table::Inspect, name, at); })
      .def("changes", [](const Table& table, const std::string& from, const std::string& to,
                         const std::vector<std::string>& key, bool carry_overs, bool follow) {
        return StreamFrom(table, &Table::Changes, ChangesOptions{from, to, key, carry_overs, follow});
      });
}

}  // namespace bergy::python
