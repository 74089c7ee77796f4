#include "catalog/rest_client.h"

#include <algorithm>
#include <set>

#include "base/json_members.h"
#include "base/settings.h"
#include "base/text.h"
#include "storage/location.h"

namespace bergy {
namespace {

bool IsUnknownCaller(int status) { return status == 401 || status == 419; }

// `route` is as the specification has it, with braces for what may be anything.
bool IsRouteOfCall(std::string_view route, std::string_view method, std::string_view path) {
  return std::ranges::equal(
      Split(route, '/'), Split(std::format("{} /v1/{{prefix}}/{}", method, path), '/'),
      [](const std::string& a, const std::string& b) { return a == b || a.starts_with('{'); });
}

}  // namespace

Status RestClient::Configure() {
  const std::scoped_lock lock(mutex_);
  if (is_configured_) return {};
  const std::string warehouse = FirstOf(settings_, {"warehouse"});
  Result<HttpResponse> response = SendTo(
      ApiRootOf(settings_) + "/config" + (warehouse.empty() ? "" : "?warehouse=" + PercentEncoded(warehouse)),
      {"GET"});
  // It must not pass for a table that is not there.
  if (FailedWith(response, ErrorKind::kNotFound))
    return IoError("{}; check the catalog's URI, and --warehouse", response.error().message);
  const Json config = ParseJson(TRY(std::move(response)).body).value_or({});
  if (config.kind != Json::Kind::kObject)
    return IoError("{} is no REST catalog: its configuration is not JSON",
                   WithoutCredentials(FirstOf(settings_, {"uri"})));
  JsonMembers members(config, "the catalog's configuration");
  Properties settings = members.Strings("overrides");
  settings.insert_range(settings_);
  settings.insert_range(members.Strings("defaults"));
  for (const Json& route : members.OptionalArray("endpoints")) routes_.push_back(route.text);
  TRY(members.status());
  settings_ = std::move(settings);
  is_configured_ = true;
  return {};
}

Result<Properties> RestClient::Settings() {
  TRY(Configure());
  return settings_;
}

Result<std::optional<bool>> RestClient::Offers(std::string_view route) {
  TRY(Configure());
  return routes_.empty() ? std::nullopt : std::optional(std::ranges::contains(routes_, route));
}

Result<std::string> RestClient::Encoded(const Namespace& space) {
  std::string separator = FirstOf(TRY(Settings()), {"namespace-separator"});
  if (separator.empty()) separator = "%1F";
  std::vector<std::string> levels;
  for (const std::string& level : space) {
    // The server would take it for another namespace.
    if (level.contains(PercentDecoded(separator)))
      return Invalid("{} cannot name a namespace: this catalog separates levels by {}", Excerpt(level),
                     Excerpt(PercentDecoded(separator)));
    levels.push_back(PercentEncoded(level));
  }
  return Join(levels, separator);
}

Result<std::string> RestClient::PathOf(const Namespace& space) { return "namespaces/" + TRY(Encoded(space)); }

Result<HttpRequest> RestClient::RequestFor(const std::string& url, const RestCall& call) {
  HttpRequest request{.method = call.method,
                      .url = url,
                      .headers = HeadersInSettings(settings_),
                      .body = call.body.is_null() ? "" : ToString(call.body),
                      .is_repeatable = call.only_reads,
                      .is_quick = !is_configured_};
  request.headers.insert({{"Content-Type", "application/json"},
                          {"Accept", "application/json"},
                          {"X-Iceberg-Access-Delegation", "vended-credentials"}});
  TRY(login_.Authorize(request, call.table));
  return request;
}

std::string RestClient::ReasonIn(const Json& answer) {
  constexpr size_t kLongestReason = 500;
  const std::string message = login_.WithoutSecrets(answer["error"]["message"].text);
  return message.empty() ? "" : std::format(": {}", Utf8Prefix(message, kLongestReason));
}

Error RestClient::ErrorOf(const HttpResponse& response, bool only_reads) {
  const int status = response.status;
  if (IsUnknownCaller(status))
    return {ErrorKind::kIo, std::format("the catalog does not know who is calling (status {}); check token "
                                        "or credential, or the AWS credentials for SigV4",
                                        status)};
  std::string message =
      std::format("the catalog answers {}{}", status, ReasonIn(ParseJson(response.body).value_or({})));
  if (response.retry_after_seconds > 0)
    message += std::format("; it asks for a pause of {} s", response.retry_after_seconds);
  if (status == 403) return {ErrorKind::kIo, message + "; check token or credential, and their rights"};
  // The table is there, and its metadata file is not.
  if (status == 404 && message.contains("Failed to open input stream")) return {ErrorKind::kCorrupt, message};
  if (status == 404) return {ErrorKind::kNotFound, message};
  if (status == 409) return {ErrorKind::kConflict, message};
  if (status == 405 || status == 406 || status == 501) return {ErrorKind::kUnsupported, message};
  if (IsServerFault(status)) return {only_reads ? ErrorKind::kIo : ErrorKind::kCommitUnknown, message};
  return {status == 400 || status == 422 ? ErrorKind::kInvalid : ErrorKind::kIo, message};
}

Result<HttpResponse> RestClient::SendTo(const std::string& url, const RestCall& call) {
  const auto send = [&]() -> Result<HttpResponse> {
    Result<HttpResponse> response = http_.Send(TRY(RequestFor(url, call)));
    if (FailedWith(response, ErrorKind::kIo)) response.error().message += "; check the catalog's URI";
    return response;
  };
  HttpResponse response = TRY(send());
  // Nothing was done for a caller who is not known.
  if (IsUnknownCaller(response.status) && login_.SetTableToken(call.table, "")) response = TRY(send());
  if (IsUnknownCaller(response.status) && login_.ExpireToken()) response = TRY(send());
  if (response.status / 100 == 2) return response;
  return Failure(ErrorOf(response, call.only_reads));
}

Result<HttpResponse> RestClient::Send(const RestCall& call) {
  TRY(Configure());
  const std::string prefix = FirstOf(settings_, {"prefix"});
  Result<HttpResponse> response = SendTo(
      JoinPath(prefix.empty() ? ApiRootOf(settings_) : JoinPath(ApiRootOf(settings_), prefix), call.path),
      call);
  if (call.only_reads || routes_.empty() || !FailedWith(response, ErrorKind::kNotFound)) return response;
  // A route that is missing must not pass for a table that is. It was tried, since the list may be too short.
  const std::string path = call.path.substr(0, call.path.find('?'));
  const auto is_this = [&](const std::string& route) { return IsRouteOfCall(route, call.method, path); };
  if (std::ranges::any_of(routes_, is_this)) return response;
  return Unsupported("the catalog does not offer {} {}", call.method, path);
}

Result<std::vector<Json>> RestClient::AllPages(const std::string& path, std::string_view list) {
  const std::string size = FirstOf(TRY(Settings()), {"rest-page-size"});
  std::vector<Json> items;
  std::set<std::string> tokens;
  for (std::string token;;) {
    const std::string query =
        std::format("{}pageToken={}{}", path.contains('?') ? '&' : '?', PercentEncoded(token),
                    size.empty() ? "" : "&pageSize=" + PercentEncoded(size));
    const Json page = TRY(At("the catalog's answer", ParseJson(TRY(Send({"GET", path + query})).body)));
    items.append_range(page[list].items);
    token = page["next-page-token"].text;
    if (token.empty()) return items;
    if (!tokens.insert(token).second)
      return IoError("the catalog gives the same page of {} again and again", list);
  }
}

}  // namespace bergy
