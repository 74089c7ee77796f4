// Who is calling a REST catalog: by a password, a token, OAuth2 or AWS's signature.
#pragma once

#include "base/http.h"

namespace bergy {

using SignerMaker = std::function<Result<AwsSigner>(const Properties& settings)>;

// The URL that the routes follow.
std::string ApiRootOf(const Properties& settings);
// From header.NAME.
Properties HeadersInSettings(const Properties& settings);

// Safe to use from several threads at once. A table is known by its path in the API.
class RestLogin {
 public:
  // `given` is the user's own: where a secret goes is never the server's to say.
  RestLogin(Properties given, SignerMaker make_signer, HttpClient& http);

  // Gets a token first, if one is due. The table's own wins, if it has one.
  Status Authorize(HttpRequest& request, const std::string& table);
  // An empty one takes it away. Gives whether there was one before.
  bool SetTableToken(const std::string& table, const std::string& token);
  // Has the next request get a new token. False if there is no way to.
  bool ExpireToken();

  // A server may quote what it was sent.
  std::string WithoutSecrets(std::string message);

 private:
  Status ChooseSigner();
  Status RenewToken();

  Properties given_;
  SignerMaker make_signer_;
  HttpClient& http_;

  std::recursive_mutex mutex_;
  AwsSigner signer_;
  std::string token_;
  int64_t renew_at_ms_ = INT64_MAX;
  Properties table_tokens_;
};

}  // namespace bergy
