#include "base/http.h"

#include <curl/curl.h>

namespace bergy {
namespace {

size_t AppendToBody(const char* bytes, size_t /*one*/, size_t count, void* body) {
  constexpr size_t kLongestBody = 256 << 20;
  auto& text = *static_cast<std::string*>(body);
  return text.append(bytes, count).size() > kLongestBody ? 0 : count;
}

int IsCancelledNow(void* context, curl_off_t /*unused*/, curl_off_t /*unused*/, curl_off_t /*unused*/,
                   curl_off_t /*unused*/) {
  return static_cast<const Context*>(context)->CheckCancelled() ? 0 : 1;
}

}  // namespace

Result<HttpResponse> HttpGet(const std::string& url, const Context& context) {
  const std::unique_ptr<CURL, void (*)(CURL*)> curl(curl_easy_init(), curl_easy_cleanup);
  if (!curl) return IoError("libcurl cannot start");
  HttpResponse response;
  curl_easy_setopt(curl.get(), CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl.get(), CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_CONNECTTIMEOUT, 5L);
  curl_easy_setopt(curl.get(), CURLOPT_TIMEOUT, 30L);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, AppendToBody);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, &response.body);
  curl_easy_setopt(curl.get(), CURLOPT_XFERINFOFUNCTION, IsCancelledNow);
  curl_easy_setopt(curl.get(), CURLOPT_XFERINFODATA, &context);
  curl_easy_setopt(curl.get(), CURLOPT_NOPROGRESS, 0L);
  const CURLcode outcome = curl_easy_perform(curl.get());
  TRY(context.CheckCancelled());
  if (outcome != CURLE_OK) return IoError("{}: {}", WithoutCredentials(url), curl_easy_strerror(outcome));
  int64_t status = 0;
  curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &status);
  response.status = static_cast<int>(status);
  return response;
}

// A password may hold any character that its owner forgot to escape, so all before the last @ goes.
std::string WithoutCredentials(std::string_view url) {
  const size_t host = url.contains("://") ? url.find("://") + 3 : 0;
  const size_t at = url.rfind('@');
  if (at == std::string_view::npos || at < host) return std::string(url);
  return std::format("{}{}", url.substr(0, host), url.substr(at + 1));
}

}  // namespace bergy
