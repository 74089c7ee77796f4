// See trust.py. The places are those of CertificateFile in src/base/http.cc.
#include <curl/curl.h>
#include <unistd.h>

#include <cstdlib>
#include <initializer_list>

namespace {

const char* CertificateFile() {
  for (const char* variable : {"SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {
    if (const char* path = std::getenv(variable); path != nullptr && *path != 0) return path;
  }
  for (const char* path :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"}) {
    if (access(path, R_OK) == 0) return path;
  }
  return nullptr;
}

CURL* Trusting(CURL* curl) {
  const char* file = CertificateFile();
  if (curl != nullptr && file != nullptr) curl_easy_setopt(curl, CURLOPT_CAINFO, file);
  return curl;
}

}  // namespace

extern "C" CURL* TrustingCurlInit() { return Trusting(curl_easy_init()); }

extern "C" void TrustingCurlReset(CURL* curl) {
  curl_easy_reset(curl);
  Trusting(curl);
}
