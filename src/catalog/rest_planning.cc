#include "catalog/rest_planning.h"

#include <deque>
#include <set>

#include "base/json_members.h"
#include "base/patience.h"
#include "base/settings.h"
#include "base/world.h"

namespace bergy {
namespace {

class ServerPlan {
 public:
  ServerPlan(std::shared_ptr<RestClient> client, std::string table_path)
      : client_(std::move(client)), table_path_(std::move(table_path)) {}
  ServerPlan(const ServerPlan&) = delete;
  ServerPlan& operator=(const ServerPlan&) = delete;

  // The server keeps a plan until all its tasks are fetched, or it is cancelled.
  ~ServerPlan() {
    if (!id_.empty() && (!is_complete_ || !tasks_.empty()))
      std::ignore = Catching(ErrorKind::kInternal, [&] {
        return client_->Send({.method = "DELETE", .path = Path(), .table = table_path_});
      });
  }

  const std::string& id() const { return id_; }

  // Waits for the answer that completes it.
  Result<const Json*> Submit(const Json& request) {
    const int64_t deadline_ms =
        NowMillis() + TRY(MillisOfSetting(TRY(client_->Settings()), "rest-scan-planning-timeout", 300));
    Json answer = TRY(Ask({"POST", table_path_ + "/plan", request}));
    id_ = answer["plan-id"].text;
    for (int polls = 1; answer["status"].text == "submitted" && !id_.empty(); ++polls) {
      if (NowMillis() > deadline_ms)
        return IoError("the catalog has not finished planning the scan; see rest-scan-planning-timeout");
      TRY(BackOff(std::min(polls, 5), client_->context()));
      answer = TRY(Ask({"GET", Path()}));
    }
    is_complete_ = answer["status"].text == "completed";
    if (!is_complete_)
      return IoError("the catalog did not plan the scan (status {}){}", Excerpt(answer["status"].text),
                     client_->ReasonIn(answer));
    TRY(NoteTasks(answer));
    return &first_page_.emplace(std::move(answer));
  }

  Result<std::optional<Json>> NextPage() {
    if (first_page_ || tasks_.empty()) return std::exchange(first_page_, std::nullopt);
    Json page = TRY(Ask({"POST", table_path_ + "/tasks", Json::Object().Set("plan-task", tasks_.front())}));
    tasks_.pop_front();
    TRY(NoteTasks(page));
    return page;
  }

 private:
  std::string Path() const { return table_path_ + "/plan/" + PercentEncoded(id_); }

  // Followed twice, a task would give its rows twice.
  Status NoteTasks(const Json& page) {
    JsonMembers members(page, "the catalog's plan");
    for (const Json& task : members.OptionalArray("plan-tasks")) {
      if (seen_tasks_.insert(task.text).second) tasks_.push_back(task.text);
    }
    return members.status();
  }

  // A plan that is gone must not pass for a table that is.
  Result<Json> Ask(RestCall call) const {
    call.only_reads = true;
    call.table = table_path_;
    Result<HttpResponse> response = At("cannot plan the scan", client_->Send(call));
    if (FailedWith(response, ErrorKind::kNotFound)) response.error().kind = ErrorKind::kIo;
    return At("the catalog's plan", ParseJson(TRY(std::move(response)).body));
  }

  std::shared_ptr<RestClient> client_;
  std::string table_path_;
  std::string id_;
  bool is_complete_ = false;
  std::optional<Json> first_page_;
  std::deque<std::string> tasks_;
  std::set<std::string> seen_tasks_;
};

}  // namespace

PlanServer MakePlanServer(std::shared_ptr<RestClient> client, std::string path,
                          std::function<void(const Json& answer, const std::string& id)> on_planned) {
  return [client = std::move(client), path = std::move(path),
          on_planned = std::move(on_planned)](const Json& request) -> Result<PlanPages> {
    const auto plan = std::make_shared<ServerPlan>(client, path);
    const Json& answer = *TRY(plan->Submit(request));
    on_planned(answer, plan->id());
    return [plan] { return plan->NextPage(); };
  };
}

}  // namespace bergy
