// Requests to HTTP servers, through libcurl. Certificates are verified, and redirects are not followed.
#pragma once

#include <mutex>
#include <string>

#include "base/context.h"

namespace bergy {

struct AwsSigning {
  std::string region;
  std::string service;
  std::string key_id;
  std::string secret;
  std::string token;
};
using AwsSigner = std::function<Result<AwsSigning>()>;

struct HttpResponse {
  int status = 0;
  std::string body;
  int64_t retry_after_seconds = 0;  // 0 if it does not say.
};

struct HttpRequest {
  std::string method = "GET";
  std::string url;
  Properties headers;
  std::string body;
  std::optional<AwsSigning> signing;
  bool is_repeatable = false;  // Whether it does no harm if it arrives twice.
  bool is_quick = false;       // Unless http.timeout is set, its answer is waited for 10 s and not 60.
  // For basic authentication.
  std::string user;
  std::string password;
  // For a service that does not tell by the status when another try is safe and worthwhile. May be empty.
  std::function<bool(const HttpResponse&)> is_worth_repeating;
};

// Keeps its connections open. Safe to use from several threads at once.
class HttpClient {
 public:
  // It reads ssl.cabundle, ssl.client.cert, ssl.client.key and http.timeout.
  HttpClient(Properties settings, Context context)
      : settings_(std::move(settings)), context_(std::move(context)) {}

  // Tries again while the server is busy or unreachable; a request that is not repeatable, only if nothing
  // was done. Any status is a response. An error is kCommitUnknown if such a request may have arrived, and
  // else kIo; it names the URL without its user and password.
  Result<HttpResponse> Send(const HttpRequest& request);
  Result<HttpResponse> SendRepeatable(HttpRequest request);

  const Context& context() const { return context_; }

 private:
  Result<HttpResponse> SendOnce(const HttpRequest& request);

  Properties settings_;
  Context context_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<void>> idle_handles_;
};

// A timeout or a fault of the server's, which may pass. The request may have been carried out.
inline bool IsServerFault(int status) { return status == 408 || (status >= 500 && status != 501); }
// Says that it was not.
inline constexpr int kTooManyRequests = 429;

// Of trusted authorities: by ssl.cabundle, the environment, or the system. Empty if none is found.
std::string CertificateFile(const Properties& settings);

std::string WithoutCredentials(std::string_view url);
// All but letters, digits and -._~ as %XX.
std::string PercentEncoded(std::string_view text);
std::string PercentDecoded(const std::string& text);

}  // namespace bergy
