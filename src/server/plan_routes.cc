// Server-side scan planning. A plan is done at once, so only its request is kept.
#include "base/text.h"
#include "base/world.h"
#include "server/plan_pages.h"
#include "server/routes.h"

namespace bergy {
namespace {

constexpr int64_t kPlanLifetimeMs = 3'600'000;

std::string KeyOfPlan(const Call& call, const std::string& id) {
  return "plan/" + HashOfSecret(ToString(call.name) + "/" + id);
}

// Pages are counted by what the filter keeps, so its columns must mean the same for each.
Json Pinned(const Json& request, const TableMetadata& table) {
  Json pinned = request;
  if (request["snapshot-id"].is_null() && request["end-snapshot-id"].is_null() && table.Head() != nullptr)
    pinned.Replace("snapshot-id", Json::Number(table.Head()->id))
        .Replace("use-snapshot-schema", Json::Boolean(false));
  return pinned.Replace("bergy-state",
                        Json::String(std::format("{} {}", table.uuid, table.current_schema_id)));
}

Result<Json> TasksFrom(Call& call, const Table& table, const Json& request, const std::string& id,
                       PlanCursor start) {
  const std::shared_ptr<void> turn = TRY(TurnOfHeavyWork(call.service));
  Result<PlanPage> planned = PlanPageOf(table, request, start);
  // A file that is missing or damaged is the table's fault, and must not pass for a missing table.
  if (FailedWith(planned, ErrorKind::kNotFound)) planned.error().kind = ErrorKind::kInvalid;
  PlanPage page = TRY(FromCaller(std::move(planned)));
  if (page.next)
    page.tasks.Set(
        "plan-tasks",
        Json::Array().Push(Json::String(std::format("{}.{}.{}", id, page.next->part, page.next->files))));
  return std::move(page.tasks);
}

Result<Json> ResumedAt(Call& call, const std::string& id, PlanCursor start, std::string_view kind) {
  const Table table = TRY(TableOf(call));
  const std::optional<std::string> note = TRY(call.service.notes.Find(KeyOfPlan(call, id)));
  const Json request = TRY(ParseJson(note.value_or("{}")));
  if (request["bergy-state"] != Pinned(Json::Object(), *table.state().loaded.metadata)["bergy-state"])
    return NoSuchPlan(kind, "it has expired, or the table's columns have changed");
  if (request["snapshot-id"].is_null() && request["end-snapshot-id"].is_null())
    return Json::Object().Set("file-scan-tasks", Json::Array());
  return TasksFrom(call, table, request, id, start);
}

Answer SubmitPlan(Call& call) {
  if (call.body.kind != Json::Kind::kObject) return Invalid("the request is not a JSON object");
  constexpr size_t kLongestRequest = 1 << 20;  // It is kept.
  if (call.request.body.size() > kLongestRequest)
    return Invalid("a request for a plan may have {} bytes at most", kLongestRequest);
  const Table table = TRY(TableOf(call));
  const Json request = Pinned(call.body, *table.state().loaded.metadata);
  const std::string id = RandomUuid();
  Json answer = TRY(TasksFrom(call, table, request, id, {}));
  TRY(call.service.notes.Add(KeyOfPlan(call, id), ToString(request), kPlanLifetimeMs));
  return JsonResponse(answer.Set("status", "completed").Set("plan-id", id));
}

Answer FetchPlan(Call& call) {
  return JsonResponse(TRY(ResumedAt(call, call.id, {}, "Plan")).Set("status", "completed"));
}

Answer FetchTasks(Call& call) {
  const std::vector<std::string> parts = Split(call.body["plan-task"].text, '.');
  if (parts.size() != 3 || !ParseNumber<size_t>(parts[1]) || !ParseNumber<size_t>(parts[2]))
    return NoSuchPlan("Plan task", "this server gave none like it");
  return JsonResponse(TRY(ResumedAt(
      call, parts[0], {*ParseNumber<size_t>(parts[1]), *ParseNumber<size_t>(parts[2])}, "Plan task")));
}

Answer CancelPlan(Call& call) {
  TRY(call.service.notes.Remove(KeyOfPlan(call, call.id)));
  return NoContent();
}

}  // namespace

Routes PlanRoutes() {
  using enum Need;
  constexpr std::string_view kOne = "/v1/namespaces/{namespace}/tables/{table}/plan/{plan-id}";
  return {{"POST", "/v1/namespaces/{namespace}/tables/{table}/plan", "plan_scan", kRead, SubmitPlan},
          {"GET", kOne, "fetch_plan", kRead, FetchPlan},
          {"DELETE", kOne, "cancel_plan", kRead, CancelPlan},
          {"POST", "/v1/namespaces/{namespace}/tables/{table}/tasks", "fetch_tasks", kRead, FetchTasks}};
}

}  // namespace bergy
