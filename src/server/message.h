// HTTP as the server's routes see it, and the protocol's form of errors.
#pragma once

#include "base/json.h"
#include "catalog/catalog.h"

namespace bergy {

struct Request {
  std::string method;
  std::string path;    // As it was sent, and so still escaped.
  Properties query;    // Unescaped.
  Properties headers;  // By name in lower case.
  std::string body;
  std::string peer;  // Its address.
};

struct Response {
  int status = 200;
  std::string body;
  std::string content_type = "application/json";
  Properties headers;
};

inline Response JsonResponse(const Json& json) { return {.body = ToString(json)}; }
inline Response NoContent() { return {.status = 204}; }

Response ErrorResponse(int status, std::string_view type, std::string_view message);
Response ResponseOf(const Error& error);

// Clients go by these very words, and ResponseOf gives each its own type. The words come before any name,
// so no name can pass for them. `kind` is "Table" or "View", or for a plan "Plan" or "Plan task".
Failure NoSuchNamespace(const Namespace& space);
Failure NoSuch(std::string_view kind, const TableName& name);
Failure NoSuchPlan(std::string_view kind, std::string_view reason);
// "a.b.t", with no quotes.
std::string PlainName(const TableName& name);

// With + for a space, as Java writes both paths and forms.
std::string Unescaped(std::string_view text);
Properties ParseForm(std::string_view text);

// What was wrong with a request is the caller's fault, though the parser takes it for a damaged file.
template <typename T>
Result<T> FromCaller(Result<T> parsed) {
  if (FailedWith(parsed, ErrorKind::kCorrupt)) parsed.error().kind = ErrorKind::kInvalid;
  return parsed;
}

// Of a file that a request names. Whatever is wrong with it is the caller's fault, unless the storage failed.
inline Failure OfNamedFile(const Error& error) {
  return error.kind == ErrorKind::kIo ? Failure(error) : Invalid("{}", error.message);
}

}  // namespace bergy
