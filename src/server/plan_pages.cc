#include "server/plan_pages.h"

#include "base/json_members.h"
#include "manifest/snapshot_changes.h"
#include "scan/planner.h"
#include "server/filter_json.h"
#include "server/message.h"
#include "table/state.h"

namespace bergy {
namespace {

class PageBuilder {
 public:
  PageBuilder(const ScanSpec& spec, const Json& filter, PlanCursor start)
      : spec_(spec),
        residual_(filter.is_null() ? "true" : ToString(filter)),
        start_(start),
        at_{start.part} {}

  bool is_full() const { return next_.has_value(); }

  void Add(const ScanTask& task) {
    constexpr size_t kPageBytes = 2 << 20;
    if (task.manifest != at_.part) at_ = {task.manifest};
    const PlanCursor here = std::exchange(at_, {at_.part, at_.files + 1});
    if (is_full() || (here.part == start_.part && here.files < start_.files)) return;
    if (bytes_ >= kPageBytes) {
      next_ = here;
      return;
    }
    Json references = Json::Array();
    for (const auto& deletes : task.deletes.positions) references.Push(IndexOf(deletes->file()));
    for (const auto& deletes : task.deletes.equalities) {
      for (const auto& [file, sequence_number] : deletes->files()) {
        if (sequence_number > task.sequence_number) references.Push(IndexOf(file));
      }
    }
    Json json = Json::Object().Set("data-file", ToJson(task.file, *spec_.table));
    if (!references.items.empty()) json.Set("delete-file-references", std::move(references));
    Push(tasks_, json.Set("residual-filter", Json::Raw(residual_)));
  }

  PlanPage Finish() && {
    Json page = Json::Object().Set("file-scan-tasks", std::move(tasks_));
    if (!deletes_.items.empty()) page.Set("delete-files", std::move(deletes_));
    return {std::move(page), next_};
  }

 private:
  // As text, which is far smaller than a tree.
  void Push(Json& array, const Json& item) {
    bytes_ += array.Push(Json::Raw(ToString(item))).items.back().text.size();
  }

  Json IndexOf(const DataFile& file) {
    const auto [found, is_new] = indexes_.try_emplace(KeyOf(file), std::ssize(deletes_.items));
    if (is_new) Push(deletes_, ToJson(file, *spec_.table));
    return Json::Number(found->second);
  }

  const ScanSpec& spec_;
  std::string residual_;
  PlanCursor start_;
  PlanCursor at_;
  std::optional<PlanCursor> next_;
  Json tasks_ = Json::Array();
  Json deletes_ = Json::Array();
  std::map<FileKey, int64_t> indexes_;
  size_t bytes_ = 0;
};

Status AddPlanned(const ScanSpec& spec, PageBuilder& page) {
  const std::unique_ptr<Planner> planner = TRY(Planner::Open(spec));
  while (!page.is_full()) {
    const std::vector<ScanTask> tasks = TRY(planner->NextTasks());
    if (tasks.empty()) break;
    for (const ScanTask& task : tasks) page.Add(task);
  }
  return {};
}

// As in Java, only appends count, and no deletes apply.
Status AddAppended(const ScanSpec& spec, int64_t after_id, PageBuilder& page) {
  const Result<std::vector<const Snapshot*>> snapshots =
      SnapshotsSince(*spec.table, after_id, spec.version.snapshot);
  if (!snapshots)
    return Invalid("snapshot {} does not lead to snapshot {}", after_id, spec.version.snapshot->id);
  for (size_t i = spec.first_manifest; i < snapshots->size() && !page.is_full(); ++i) {
    if (TRY(OperationOf(*(*snapshots)[i])) != "append") continue;
    TRY(VisitChanges(*spec.storage, *(*snapshots)[i], *spec.table, [&](const EntryView& view) -> Status {
      if (view.is_live() && view.MayMatch(spec.filter, *spec.table->FindSpec(view.entry.file.spec_id)))
        page.Add({.file = TRY(view.Materialize(spec.metrics_of)).file, .manifest = i});
      return {};
    }));
  }
  return {};
}

}  // namespace

Result<PlanPage> PlanPageOf(const Table& table, const Json& request, PlanCursor start) {
  const TableMetadata& metadata = *table.state().loaded.metadata;
  JsonMembers members(request, "the request");
  const std::optional<int64_t> at = members.OptionalId("snapshot-id");
  const std::optional<int64_t> first = members.OptionalId("start-snapshot-id");
  const std::optional<int64_t> last = members.OptionalId("end-snapshot-id");
  const bool is_case_sensitive = members.BooleanOr("case-sensitive", true);
  const bool uses_own_schema = members.BooleanOr("use-snapshot-schema", false);
  const std::vector<std::string> with_metrics = members.StringList("stats-fields");
  TRY(FromCaller(members.status()));
  if (first.has_value() != last.has_value() || (at && last))
    return Invalid("a scan has either snapshot-id, or both start-snapshot-id and end-snapshot-id");
  TableVersion version = CurrentVersion(metadata);
  if (at || last) {
    const Result<TableVersion> chosen = VersionById(metadata, at ? *at : *last);
    if (!chosen) return Invalid("{}", chosen.error().message);
    version = {chosen->snapshot, uses_own_schema ? chosen->schema : version.schema};
  }
  ScanSpec spec = WholeScan(table, version);
  spec.filter = TRY(PruningFilterOf(request["filter"], *version.schema, is_case_sensitive));
  spec.first_manifest = start.part;
  // A client may rewrite whole files, and Java splits them by their offsets.
  spec.reads_whole_files = true;
  spec.metrics_of.emplace();
  spec.manifest_cache = table.state().warehouse->manifest_cache;
  for (const std::string& name : with_metrics)
    spec.metrics_of->push_back(TRY(FieldNamed(*version.schema, name, is_case_sensitive)).field->id);
  PageBuilder page(spec, request["filter"], start);
  TRY(first ? AddAppended(spec, *first, page) : AddPlanned(spec, page));
  return std::move(page).Finish();
}

}  // namespace bergy
