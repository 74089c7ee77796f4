// See trust.py.
#include <curl/curl.h>

#include "../../src/base/certificates.h"

namespace {

CURL* Trusting(CURL* curl) {
  const char* file = bergy::SystemCertificateFile();
  if (curl != nullptr && file != nullptr) curl_easy_setopt(curl, CURLOPT_CAINFO, file);
  return curl;
}

}  // namespace

extern "C" CURL* TrustingCurlInit() { return Trusting(curl_easy_init()); }

extern "C" void TrustingCurlReset(CURL* curl) {
  curl_easy_reset(curl);
  Trusting(curl);
}
