// Calls to a REST catalog: its configuration, and what its errors mean.
#pragma once

#include "base/json.h"
#include "catalog/catalog.h"
#include "catalog/rest_login.h"

namespace bergy {

struct RestCall {
  std::string method;
  std::string path;  // After the prefix, with its query: "namespaces/db/tables".
  Json body;
  bool only_reads = method == "GET";
  std::string table;  // The path of one whose own token is to be sent, if it has one.
};

// Safe to use from several threads at once. It asks for the configuration at its first call.
class RestClient {
 public:
  RestClient(Properties given, SignerMaker make_signer, const Context& context)
      : http_(given, context), login_(given, std::move(make_signer), http_), settings_(std::move(given)) {}

  // The user's, between the server's defaults and its overrides.
  Result<Properties> Settings();
  // `route` is as the specification has it: "GET /v1/{prefix}/namespaces". Nothing if the server lists none.
  Result<std::optional<bool>> Offers(std::string_view route);
  // "namespaces/a%1Fb".
  Result<std::string> PathOf(const Namespace& space);
  Result<std::string> Encoded(const Namespace& space);

  // A 404 is kNotFound and a 409 kConflict. A call that writes is sent again only if nothing was done; if it
  // may have taken effect, the error is kCommitUnknown.
  Result<HttpResponse> Send(const RestCall& call);
  // The members of a list, from all its pages.
  Result<std::vector<Json>> AllPages(const std::string& path, std::string_view list);
  // ": " and the message of the error in an answer, without secrets. Empty if there is none.
  std::string ReasonIn(const Json& answer);

  RestLogin& login() { return login_; }
  const Context& context() const { return http_.context(); }

 private:
  Status Configure();
  Result<HttpResponse> SendTo(const std::string& url, const RestCall& call);
  Result<HttpRequest> RequestFor(const std::string& url, const RestCall& call);
  Error ErrorOf(const HttpResponse& response, bool only_reads);

  HttpClient http_;
  RestLogin login_;

  // Only Configure changes these, and it comes before every other use.
  std::mutex mutex_;
  bool is_configured_ = false;
  Properties settings_;
  std::vector<std::string> routes_;
};

}  // namespace bergy
