#include "catalog/glue_client.h"

#include <set>

#include "base/settings.h"

namespace bergy {
namespace {

std::string GlueUrlIn(std::string_view region) {
  std::string_view domain = "amazonaws.com";
  if (region.starts_with("cn-")) domain = "amazonaws.com.cn";
  if (region.starts_with("eusc-")) domain = "amazonaws.eu";
  return std::format("https://glue.{}.{}/", region, domain);
}

// It may stand between a # and a colon. Empty for a success.
std::string GlueErrorType(const HttpResponse& response) {
  if (response.status == 200) return "";
  std::string type = ParseJson(response.body).value_or({})["__type"].text;
  type = type.substr(0, type.find(':'));
  return type.substr(type.rfind('#') + 1);
}

// Glue gives most of these with the status 400.
bool IsGlueFault(const HttpResponse& response) {
  const std::string type = GlueErrorType(response);
  return IsServerFault(response.status) || type == "OperationTimeoutException" ||
         type == "InternalServiceException" || type == "FederationSourceRetryableException";
}

Error ErrorOfGlue(const HttpResponse& response, std::string_view action, bool only_reads) {
  const std::string type = GlueErrorType(response);
  const std::string message = std::format("Glue's {} answers {} {}", action, response.status, type);
  // Its reason for a wrong signature quotes the request, with the token.
  if (response.status == 403 || type.contains("Signature") || type.contains("Unrecognized") ||
      type.contains("Token") || type.contains("AccessDenied"))
    return {
        ErrorKind::kIo,
        message +
            "; check glue.access-key-id and glue.secret-access-key, or the AWS profile, and their rights"};
  const std::map<std::string_view, ErrorKind> kinds = {
      {"EntityNotFoundException", ErrorKind::kNotFound},
      {"AlreadyExistsException", ErrorKind::kAlreadyExists},
      {"ConcurrentModificationException", ErrorKind::kConflict},
      {"VersionMismatchException", ErrorKind::kConflict}};
  // A federated catalog passes a write on, and its failure does not say how far that came.
  const bool is_unknown = !only_reads && (IsGlueFault(response) || type == "FederationSourceException");
  const ErrorKind otherwise = is_unknown ? ErrorKind::kCommitUnknown : ErrorKind::kIo;
  const Json body = ParseJson(response.body).value_or({});
  return {kinds.contains(type) ? kinds.at(type) : otherwise,
          std::format("{}: {}{}", message, body["Message"].text, body["message"].text)};
}

}  // namespace

Result<Json> GlueClient::Call(const std::string& action, Json body) {
  constexpr std::string_view kAdvice = "; check glue.endpoint and glue.region";
  if (const std::string id = FirstOf(properties_, {"glue.id"}); !id.empty()) body.Set("CatalogId", id);
  const bool only_reads = action.starts_with("Get");
  const AwsSigning signing = TRY(signer_());
  const std::string endpoint = FirstOf(properties_, {"glue.endpoint"});
  Result<HttpResponse> response = http_.Send(
      {.method = "POST",
       .url = endpoint.empty() ? GlueUrlIn(signing.region) : endpoint,
       .headers = {{"Content-Type", "application/x-amz-json-1.1"}, {"X-Amz-Target", "AWSGlue." + action}},
       .body = ToString(body),
       .signing = signing,
       .is_repeatable = only_reads,
       .is_quick = only_reads,
       .is_worth_repeating = [only_reads](const HttpResponse& refusal) {
         return GlueErrorType(refusal).contains("Throttl") || (only_reads && IsGlueFault(refusal));
       }});
  if (FailedWith(response, ErrorKind::kIo)) response.error().message += kAdvice;
  if (!response) return Failure(response.error());
  if (response->status != 200) return Failure(ErrorOfGlue(*response, action, only_reads));
  if (!only_reads && response->body.empty()) return Json();
  Result<Json> answer = ParseJson(response->body);
  if (answer) return answer;
  return Failure(Error{only_reads ? ErrorKind::kIo : ErrorKind::kCommitUnknown,
                       std::format("the answer to Glue's {} is not JSON{}", action, kAdvice)});
}

Result<std::vector<Json>> GlueClient::AllPages(const std::string& action, const Json& body,
                                               std::string_view list) {
  std::vector<Json> items;
  std::set<std::string> tokens;
  for (Json page = TRY(Call(action, body));;
       page = TRY(Call(action, Json(body).Set("NextToken", page["NextToken"])))) {
    if (page[list].kind != Json::Kind::kArray)
      return IoError("Glue's {} answers without its {}", action, list);
    items.append_range(page[list].items);
    if (page["NextToken"].text.empty()) return items;
    if (!tokens.insert(page["NextToken"].text).second)
      return IoError("Glue's {} gives the same page again and again", action);
  }
}

}  // namespace bergy
