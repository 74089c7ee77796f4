// Calls to AWS Glue, and what its errors mean.
#pragma once

#include "base/http.h"
#include "base/json.h"

namespace bergy {

// Safe to use from several threads at once.
class GlueClient {
 public:
  // It reads glue.endpoint and glue.id.
  GlueClient(Properties properties, AwsSigner signer, Context context)
      : properties_(std::move(properties)),
        signer_(std::move(signer)),
        http_(properties_, std::move(context)) {}

  // `action` is such as "GetTable". If one that writes may have taken effect, the error is kCommitUnknown.
  Result<Json> Call(const std::string& action, Json body);
  // The members of a list, from all its pages.
  Result<std::vector<Json>> AllPages(const std::string& action, const Json& body, std::string_view list);

 private:
  Properties properties_;
  AwsSigner signer_;
  HttpClient http_;
};

}  // namespace bergy
