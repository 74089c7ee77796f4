// Work that is shared out.
#include "python/bindings.h"
#include "python/transaction.h"

namespace bergy::python {
namespace {

using Outputs = const std::vector<nb::bytes>&;

std::string_view ViewOf(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

std::vector<std::string> StringsOf(Outputs outputs) {
  std::vector<std::string> strings;
  for (const nb::bytes& output : outputs) strings.emplace_back(ViewOf(output));
  return strings;
}

nb::dict ParcelDict(const Parcel& parcel) {
  return Dict("encoded", nb::bytes(parcel.encoded.data(), parcel.encoded.size()), "files", parcel.files,
              "records", parcel.records, "bytes", parcel.bytes);
}

nb::list PlanReads(const Table& table, const ScanOptions& options, int64_t bytes, int64_t files) {
  std::vector<Parcel> tasks;
  CallOn(table, PlanReadTasks, options, TaskSize{bytes, files}, [&](Parcel task) {
    tasks.push_back(std::move(task));
    return Status();
  });
  return ListOf(tasks, ParcelDict);
}

nb::dict WriteSome(const Table& table, const nb::iterator& capsules, const AppendOptions& options) {
  const Cancel cancel = NewCancel();
  Input rows(capsules, table.schema());
  return ParcelDict(
      rows.CallReading(cancel, [&] { return WriteFiles(table.CancelledBy(cancel), rows, options); }));
}

struct HeldCompaction {
  Cancel cancel;
  std::vector<Parcel> tasks;
  std::optional<Compaction> uncommitted;
};

HeldCompaction PlanCompaction(const Table& table, const RewriteOptions& options) {
  const Cancel cancel = NewCancel();
  const Compaction planned =
      Call(cancel, [&] { return Compaction::Plan(table.CancelledBy(cancel), options); });
  return {cancel, planned.tasks(), planned};
}

nb::dict CommitCompaction(HeldCompaction& held, Outputs outputs) {
  // Taken while the GIL is held, so that two threads cannot both commit.
  std::optional<Compaction> compaction = std::exchange(held.uncommitted, std::nullopt);
  if (!compaction) Raise({ErrorKind::kInvalid, "the compaction has ended"});
  return DictOf(Call(held.cancel, [&, strings = StringsOf(outputs)] { return compaction->Commit(strings); }));
}

}  // namespace

void BindTasks(nb::module_& module) {
  nb::class_<HeldCompaction>(module, "Compaction")
      .def_static("plan", PlanCompaction)
      .def("tasks", [](const HeldCompaction& held) { return ListOf(held.tasks, ParcelDict); })
      .def("commit", CommitCompaction);
  module.def("plan_read_tasks", PlanReads)
      .def("run_read_task",
           [](const Table& table, const nb::bytes& task) {
             return StreamFrom(table, RunReadTask, ViewOf(task));
           })
      .def("write_files", WriteSome)
      .def("run_rewrite_task",
           [](const Table& table, const nb::bytes& task) {
             return ParcelDict(CallOn(table, RunRewriteTask, ViewOf(task)));
           })
      .def("discard_outputs",
           [](const Table& table, Outputs outputs) {
             return CallOn(table, DiscardOutputs, StringsOf(outputs));
           })
      .def("append_written",
           [](HeldTransaction& held, Outputs outputs) {
             return AsPair(held.Step(AppendWritten, StringsOf(outputs)));
           })
      .def("overwrite_with_written",
           [](HeldTransaction& held, Outputs outputs, std::string_view filter) {
             return AsPair(held.Step(OverwriteWithWritten, StringsOf(outputs), filter));
           })
      .def("overwrite_partitions_with_written", [](HeldTransaction& held, Outputs outputs) {
        return AsPair(held.Step(OverwritePartitionsWithWritten, StringsOf(outputs)));
      });
}

}  // namespace bergy::python
