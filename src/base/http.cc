#include "base/http.h"

#include <curl/curl.h>

#include <cstdlib>

#include "base/certificates.h"
#include "base/patience.h"
#include "base/settings.h"
#include "base/text.h"

namespace bergy {
namespace {

constexpr std::string_view kTimeoutAdvice = "; see http.timeout";

using HeaderList = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

size_t AppendToBody(const char* bytes, size_t /*one*/, size_t count, void* body) {
  constexpr size_t kLongestBody = 1 << 30;
  auto& text = *static_cast<std::string*>(body);
  return text.append(bytes, count).size() > kLongestBody ? 0 : count;
}

int IsCancelledNow(void* context, curl_off_t /*unused*/, curl_off_t /*unused*/, curl_off_t /*unused*/,
                   curl_off_t /*unused*/) {
  return static_cast<const Context*>(context)->CheckCancelled() ? 0 : 1;
}

Result<HeaderList> HeadersOf(const HttpRequest& request) {
  Properties headers = request.headers;
  if (request.signing && !request.signing->token.empty())
    headers["x-amz-security-token"] = request.signing->token;
  HeaderList list(curl_slist_append(nullptr, "Expect:"), curl_slist_free_all);
  for (const auto& [name, value] : headers) {
    const std::string line = std::format("{}: {}", name, value);
    if (line.find_first_of("\r\n") != std::string::npos)
      return Invalid("the header {} has a line break in it", Excerpt(name));
    curl_slist_append(list.get(), line.c_str());
  }
  return list;
}

void SetConnection(CURL* curl, const Properties& settings) {
  const auto set_if_given = [&](CURLoption option, const std::string& value) {
    if (!value.empty()) curl_easy_setopt(curl, option, value.c_str());
  };
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, 3000L);
  curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "gzip");
  set_if_given(CURLOPT_USERAGENT, std::format("bergy/{}", Version()));
  set_if_given(CURLOPT_CAINFO, CertificateFile(settings));
  set_if_given(CURLOPT_SSLCERT, FirstOf(settings, {"ssl.client.cert"}));
  set_if_given(CURLOPT_SSLKEY, FirstOf(settings, {"ssl.client.key"}));
}

void SetRequest(CURL* curl, const HttpRequest& request) {
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  if (request.method == "POST") {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.data());
  } else if (request.method != "GET") {
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  }
  // libcurl sends a request again by itself when a connection that it had kept dies without an answer.
  if (request.method != "GET" && !request.is_repeatable) curl_easy_setopt(curl, CURLOPT_FRESH_CONNECT, 1L);
  if (!request.user.empty()) {
    curl_easy_setopt(curl, CURLOPT_USERNAME, request.user.c_str());
    curl_easy_setopt(curl, CURLOPT_PASSWORD, request.password.c_str());
  }
  if (!request.signing) return;
  curl_easy_setopt(curl, CURLOPT_AWS_SIGV4,
                   std::format("aws:amz:{}:{}", request.signing->region, request.signing->service).c_str());
  curl_easy_setopt(curl, CURLOPT_USERNAME, request.signing->key_id.c_str());
  curl_easy_setopt(curl, CURLOPT_PASSWORD, request.signing->secret.c_str());
}

std::string ShownUrl(std::string_view url) {
  const std::string shown = WithoutCredentials(url);
  return shown.substr(0, shown.find('?'));
}

Failure FailureOfCurl(CURL* curl, CURLcode outcome, const std::string& url) {
  int64_t sent_bytes = 0;
  curl_easy_getinfo(curl, CURLINFO_REQUEST_SIZE, &sent_bytes);
  std::string_view advice = outcome == CURLE_OPERATION_TIMEDOUT && sent_bytes > 0 ? kTimeoutAdvice : "";
  if (outcome == CURLE_PEER_FAILED_VERIFICATION || outcome == CURLE_SSL_CACERT_BADFILE)
    advice = "; ssl.cabundle names the authorities to trust";
  return Failure(Error{sent_bytes > 0 ? ErrorKind::kCommitUnknown : ErrorKind::kIo,
                       std::format("{}: {}{}", ShownUrl(url), curl_easy_strerror(outcome), advice)});
}

bool DeservesAnotherTry(const HttpRequest& request, const Result<HttpResponse>& response, int tries) {
  constexpr int kTriesWhenBusy = 6;
  constexpr int kTriesWhenUnreachable = 3;
  constexpr int kLongestPauseSeconds = 60;
  if (!response) {
    // A server that took the request and kept silent has had its time.
    return tries < kTriesWhenUnreachable && FailedWith(response, ErrorKind::kIo) &&
           !response.error().message.ends_with(kTimeoutAdvice);
  }
  if (tries >= kTriesWhenBusy || response->retry_after_seconds > kLongestPauseSeconds) return false;
  return response->status == kTooManyRequests || (request.is_repeatable && IsServerFault(response->status)) ||
         (request.is_worth_repeating && request.is_worth_repeating(*response));
}

}  // namespace

Result<HttpResponse> HttpClient::SendOnce(const HttpRequest& request) {
  std::unique_lock lock(mutex_);
  if (idle_handles_.empty()) idle_handles_.emplace_back(curl_easy_init(), curl_easy_cleanup);
  const std::shared_ptr<void> handle = std::move(idle_handles_.back());
  idle_handles_.pop_back();
  lock.unlock();
  CURL* const curl = handle.get();
  if (curl == nullptr) return IoError("libcurl cannot start");
  const HeaderList headers = TRY(HeadersOf(request));
  HttpResponse response;
  SetConnection(curl, settings_);
  const int64_t timeout_ms = TRY(MillisOfSetting(settings_, "http.timeout", request.is_quick ? 10 : 60));
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, timeout_ms);
  SetRequest(curl, request);
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, AppendToBody);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &response.body);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, IsCancelledNow);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &context_);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  if (const CURLcode outcome = curl_easy_perform(curl); outcome != CURLE_OK)
    return FailureOfCurl(curl, outcome, request.url);
  int64_t status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  response.status = static_cast<int>(status);
  curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &response.retry_after_seconds);
  curl_easy_reset(curl);
  lock.lock();
  idle_handles_.push_back(handle);
  return response;
}

Result<HttpResponse> HttpClient::Send(const HttpRequest& request) {
  const std::jthread warning = WarnIfSlow(context_, ShownUrl(request.url));
  for (int tries = 1;; ++tries) {
    Result<HttpResponse> response = SendOnce(request);
    // The outcome of any other must be told, even after Ctrl-C.
    if (request.is_repeatable) {
      TRY(context_.CheckCancelled());
      if (FailedWith(response, ErrorKind::kCommitUnknown)) response.error().kind = ErrorKind::kIo;
    }
    if (!DeservesAnotherTry(request, response, tries)) return response;
    TRY(BackOff(tries, context_, response ? 1000 * response->retry_after_seconds : 0));
  }
}

Result<HttpResponse> HttpClient::SendRepeatable(HttpRequest request) {
  request.is_repeatable = true;
  return Send(request);
}

std::string CertificateFile(const Properties& settings) {
  if (std::string given = FirstOf(settings, {"ssl.cabundle"}); !given.empty()) return given;
  const char* path = std::getenv("AWS_CA_BUNDLE");
  if (path == nullptr || *path == 0) path = SystemCertificateFile();
  return path == nullptr ? "" : path;
}

// A password may hold any character that its owner forgot to escape, so all before the last @ goes.
std::string WithoutCredentials(std::string_view url) {
  const size_t host = url.contains("://") ? url.find("://") + 3 : 0;
  const size_t at = url.rfind('@');
  if (at == std::string_view::npos || at < host) return std::string(url);
  return std::format("{}{}", url.substr(0, host), url.substr(at + 1));
}

std::string PercentEncoded(std::string_view text) {
  const std::unique_ptr<char, void (*)(void*)> encoded(
      curl_easy_escape(nullptr, std::string(text).c_str(), static_cast<int>(text.size())), curl_free);
  return encoded.get();
}

std::string PercentDecoded(const std::string& text) {
  int size = 0;
  const std::unique_ptr<char, void (*)(void*)> decoded(
      curl_easy_unescape(nullptr, text.c_str(), static_cast<int>(text.size()), &size), curl_free);
  return {decoded.get(), static_cast<size_t>(size)};
}

}  // namespace bergy
