#include "catalog/rest_login.h"

#include <algorithm>
#include <ranges>

#include "base/json.h"
#include "base/settings.h"
#include "base/world.h"
#include "storage/location.h"

namespace bergy {
namespace {

std::string SecretOf(const Properties& settings) {
  const std::string credential = FirstOf(settings, {"credential"});
  return credential.substr(credential.find(':') + 1);
}

// PyIceberg has names of its own under auth.
Properties WithUsualNames(Properties given) {
  for (const auto& [usual, other] : {std::pair{"oauth2-server-uri", "auth.oauth2.token_url"},
                                     {"scope", "auth.oauth2.scope"},
                                     {"rest.auth.basic.username", "auth.basic.username"},
                                     {"rest.auth.basic.password", "auth.basic.password"}}) {
    if (given.contains(other)) given.emplace(usual, given.at(other));
  }
  if (given.contains("auth.oauth2.client_secret"))
    given.emplace("credential",
                  FirstOf(given, {"auth.oauth2.client_id"}) + ":" + given.at("auth.oauth2.client_secret"));
  return given;
}

}  // namespace

std::string ApiRootOf(const Properties& settings) { return JoinPath(FirstOf(settings, {"uri"}), "v1"); }

Properties HeadersInSettings(const Properties& settings) {
  Properties headers;
  for (const auto& [key, value] : settings) {
    if (key.starts_with("header.")) headers[key.substr(key.find('.') + 1)] = value;
  }
  return headers;
}

RestLogin::RestLogin(Properties given, SignerMaker make_signer, HttpClient& http)
    : given_(WithUsualNames(std::move(given))),
      make_signer_(std::move(make_signer)),
      http_(http),
      token_(FirstOf(given_, {"token"})) {}

Status RestLogin::ChooseSigner() {
  const std::string kind = Lower(FirstOf(given_, {"rest.auth.type", "auth.type"}));
  if (!std::ranges::contains(std::array<std::string_view, 6>{"", "none", "noop", "basic", "oauth2", "sigv4"},
                             kind))
    return Unsupported("authentication of the type {} is not supported; basic, oauth2 and sigv4 are", kind);
  if (kind == "sigv4" || Lower(FirstOf(given_, {"rest.sigv4-enabled"})) == "true")
    signer_ = TRY(make_signer_(given_));
  return {};
}

Status RestLogin::RenewToken() {
  const std::string credential = FirstOf(given_, {"credential"});
  const std::string scope = FirstOf(given_, {"scope"});
  std::string form =
      std::format("grant_type=client_credentials&client_secret={}&scope={}", PercentEncoded(SecretOf(given_)),
                  PercentEncoded(scope.empty() ? "catalog" : scope));
  if (credential.contains(':'))
    form += "&client_id=" + PercentEncoded(credential.substr(0, credential.find(':')));
  for (const char* key : {"audience", "resource"}) {
    if (given_.contains(key)) form += std::format("&{}={}", key, PercentEncoded(given_.at(key)));
  }
  const std::string server = FirstOf(given_, {"oauth2-server-uri"});
  HttpRequest request{"POST",
                      server.empty() ? ApiRootOf(given_) + "/oauth/tokens" : server,
                      {{"Content-Type", "application/x-www-form-urlencoded"}},
                      form};
  if (server.empty()) {
    for (const auto& [name, value] : HeadersInSettings(given_)) request.headers[name] = value;
  }
  const HttpResponse response = TRY(
      At("cannot get a token; check the catalog's URI and oauth2-server-uri", http_.SendRepeatable(request)));
  const Json answer = ParseJson(response.body).value_or({});
  if (response.status != 200 || answer["access_token"].text.empty()) {
    return IoError("{} gives no token (status {} {}); check credential, scope and oauth2-server-uri",
                   WithoutCredentials(request.url), response.status, WithoutSecrets(answer["error"].text));
  }
  token_ = answer["access_token"].text;
  const std::optional<int> seconds = ParseNumber<int>(answer["expires_in"].text);
  // After four fifths of its life.
  renew_at_ms_ = seconds ? NowMillis() + (int64_t{*seconds} * 800) : INT64_MAX;
  return {};
}

Status RestLogin::Authorize(HttpRequest& request, const std::string& table) {
  const std::scoped_lock lock(mutex_);
  if (!signer_) TRY(ChooseSigner());
  if (given_.contains("credential") && (token_.empty() || NowMillis() >= renew_at_ms_)) TRY(RenewToken());
  const std::string& token = table_tokens_.contains(table) ? table_tokens_.at(table) : token_;
  if (!token.empty())
    request.headers[signer_ ? "Original-Authorization" : "Authorization"] = "Bearer " + token;
  if (signer_) request.signing = TRY(signer_());
  request.user = FirstOf(given_, {"rest.auth.basic.username"});
  request.password = FirstOf(given_, {"rest.auth.basic.password"});
  return {};
}

bool RestLogin::SetTableToken(const std::string& table, const std::string& token) {
  const std::scoped_lock lock(mutex_);
  const bool had_one = table_tokens_.erase(table) > 0;
  if (!token.empty()) table_tokens_[table] = token;
  return had_one;
}

bool RestLogin::ExpireToken() {
  const std::scoped_lock lock(mutex_);
  renew_at_ms_ = 0;
  return given_.contains("credential");
}

std::string RestLogin::WithoutSecrets(std::string message) {
  const std::scoped_lock lock(mutex_);
  const std::string header = FirstOf(given_, {"header.Authorization", "header.authorization"});
  std::vector<std::string> secrets = {token_, SecretOf(given_), FirstOf(given_, {"rest.auth.basic.password"}),
                                      signer_ ? signer_().value_or({}).token : "",
                                      header.substr(header.rfind(' ') + 1)};
  secrets.append_range(std::views::values(table_tokens_));
  for (const std::string& secret : secrets) {
    for (size_t at = message.find(secret); secret.size() > 3 && at != std::string::npos;
         at = message.find(secret, at + 1))
      message.replace(at, secret.size(), "…");
  }
  return message;
}

}  // namespace bergy
