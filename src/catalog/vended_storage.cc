#include "catalog/vended_storage.h"

#include "base/json_members.h"
#include "base/text.h"
#include "base/world.h"
#include "catalog/rest_planning.h"
#include "storage/location.h"

namespace bergy {
namespace {

// Of several credentials, the one with the longest prefix of the table's location. Failing that the first,
// which may be for a folder within it.
Properties VendedIn(const Json& answer, const std::string& location) {
  const Json* best = nullptr;
  for (const Json& each : answer["storage-credentials"].items) {
    const std::string& prefix = each["prefix"].text;
    const bool fits = JoinPath(ComparableLocation(location), "").starts_with(ComparableLocation(prefix));
    if (fits && (best == nullptr || prefix.size() > (*best)["prefix"].text.size())) best = &each;
  }
  if (best == nullptr && !answer["storage-credentials"].items.empty())
    best = answer["storage-credentials"].items.data();
  Properties vended = best == nullptr ? Properties() : JsonMembers(*best, "").Strings("config");
  vended.merge(JsonMembers(answer, "").Strings("config"));
  vended.erase("token");  // It is for the catalog.
  return vended;
}

// Each cloud has its own key for it.
int64_t ExpiryOf(const Properties& vended) {
  int64_t expiry_ms = INT64_MAX;
  for (const auto& [key, value] : vended) {
    if (key.contains("token-expires-at"))
      expiry_ms = std::min(expiry_ms, ParseNumber<int64_t>(value).value_or(INT64_MAX));
  }
  return expiry_ms;
}

}  // namespace

class VendedStorages::Grant {
 public:
  Grant(std::shared_ptr<RestClient> client, std::string path, std::string location)
      : client_(std::move(client)), path_(std::move(path)), location_(std::move(location)) {}

  const std::string& location() const { return location_; }

  void Take(Properties vended) {
    constexpr int64_t kMarginMs = 300'000;
    const std::scoped_lock lock(mutex_);
    const bool has_keys = std::ranges::any_of(
        vended, [](const auto& pair) { return pair.first.contains("token") || pair.first.contains("key"); });
    if (has_keys) expiry_ms_ = ExpiryOf(vended);
    if (vended.contains("s3.access-key-id")) vended_.erase("s3.session-token");
    const int64_t now_ms = NowMillis();
    renew_at_ms_ = std::max(expiry_ms_ - std::min(kMarginMs, (expiry_ms_ - now_ms) / 2), now_ms + 100);
    vended.merge(vended_);
    vended_ = std::move(vended);
  }

  // They may reach further than the table's folder, or not as far.
  void TakeFromPlan(const Json& plan, const std::string& id) {
    const std::vector<Json>& given = plan["storage-credentials"].items;
    if (given.empty()) return;
    const std::scoped_lock lock(mutex_);
    plan_id_ = id;
    Take(VendedIn(plan, location_));
  }

  Result<Properties> Current() {
    const std::scoped_lock lock(mutex_);
    if (NowMillis() >= renew_at_ms_) {
      const Status renewed = Renew();
      // The old ones serve as long as they last.
      if (!renewed) renew_at_ms_ = NowMillis() + 1000;
      if (!renewed && NowMillis() >= expiry_ms_)
        return IoError("the catalog's credentials for {} have expired: {}", location_,
                       renewed.error().message);
    }
    Properties settings = TRY(client_->Settings());
    // A token belongs to the key that it came with.
    if (vended_.contains("s3.access-key-id"))
      std::erase_if(settings, [](const auto& pair) {
        return pair.first.ends_with(".session-token") || pair.first.ends_with("arn");
      });
    for (const auto& [key, value] : vended_) settings[key] = value;
    return settings;
  }

 private:
  Status Renew() {
    const bool has_route =
        TRY(client_->Offers("GET /v1/{prefix}/namespaces/{namespace}/tables/{table}/credentials")) == true;
    std::string route = has_route ? "/credentials" : "?snapshots=refs";
    if (has_route && !plan_id_.empty()) route += "?planId=" + PercentEncoded(plan_id_);
    const HttpResponse response = TRY(client_->Send({"GET", path_ + route}));
    Take(VendedIn(TRY(ParseJson(response.body)), location_));
    return {};
  }

  std::shared_ptr<RestClient> client_;
  std::string path_;
  std::string location_;
  std::recursive_mutex mutex_;
  std::string plan_id_;
  Properties vended_;
  int64_t expiry_ms_ = INT64_MAX;
  int64_t renew_at_ms_ = INT64_MAX;
};

std::shared_ptr<Storage> VendedStorages::Plain() {
  const std::scoped_lock lock(mutex_);
  if (!plain_) plain_ = make_([client = client_] { return client->Settings(); });
  return plain_;
}

Status VendedStorages::Equip(LoadedTable& table, const std::string& path, const Json& answer) {
  const std::string& location = table.metadata->location;
  Properties vended = VendedIn(answer, location);
  Properties settings = vended;
  settings.merge(TRY(client_->Settings()));
  const bool server_plans = Lower(settings["scan-planning-mode"]) == "server";
  table.plan_server = nullptr;
  if (vended.empty() && !server_plans) {
    table.storage = Plain();
    return {};
  }
  const std::scoped_lock lock(mutex_);
  std::erase_if(by_table_, [](const auto& pair) { return pair.second.second.expired(); });
  auto& [grant, known] = by_table_[path];
  std::shared_ptr<Storage> storage = known.lock();
  if (!storage || grant->location() != location) {
    grant = std::make_shared<Grant>(client_, path, location);
    known = storage = make_([grant = grant] { return grant->Current(); });
  }
  grant->Take(std::move(vended));
  table.storage = std::move(storage);
  if (server_plans)
    table.plan_server = MakePlanServer(
        client_, path,
        [grant = grant](const Json& plan, const std::string& id) { grant->TakeFromPlan(plan, id); });
  return {};
}

}  // namespace bergy
