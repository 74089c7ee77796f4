// Requests to HTTP servers, through libcurl. Certificates are verified, and redirects are not followed.
#pragma once

#include <string>

#include "base/context.h"

namespace bergy {

struct HttpResponse {
  int status = 0;
  std::string body;
};

// Any status is a response. Errors name the URL without its user and password.
Result<HttpResponse> HttpGet(const std::string& url, const Context& context);

std::string WithoutCredentials(std::string_view url);

}  // namespace bergy
