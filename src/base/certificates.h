// Where a system keeps the authorities that it trusts. tools/packing/trust.cc uses this too, without the
// library.
#pragma once

#include <unistd.h>

#include <cstdlib>
#include <initializer_list>

namespace bergy {

// Null if none is found. The path that libcurl was built with is that of the toolchain, which an installed
// program may not have.
inline const char* SystemCertificateFile() {
  for (const char* variable : {"SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {
    if (const char* path = std::getenv(variable); path != nullptr && *path != 0) return path;
  }
  for (const char* path :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"}) {
    if (access(path, R_OK) == 0) return path;
  }
  return nullptr;
}

}  // namespace bergy
