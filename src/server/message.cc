#include "server/message.h"

#include <array>

#include "base/http.h"
#include "base/text.h"

namespace bergy {
namespace {

std::string WordsOfAbsence(std::string_view kind) { return std::format("{} does not exist: ", kind); }

std::string_view TypeOfAbsence(std::string_view message) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kTypes = {
      {{"Namespace", "NoSuchNamespaceException"},
       {"Table", "NoSuchTableException"},
       {"View", "NoSuchViewException"},
       {"Plan", "NoSuchPlanIdException"},
       {"Plan task", "NoSuchPlanTaskException"}}};
  for (const auto& [kind, type] : kTypes) {
    if (message.starts_with(WordsOfAbsence(kind))) return type;
  }
  return "NotFoundException";
}

}  // namespace

Response ErrorResponse(int status, std::string_view type, std::string_view message) {
  const std::string text = IsValidUtf8(message) ? std::string(message) : Excerpt(message);
  const Json error = Json::Object().Set("message", text).Set("type", type).Set("code", status);
  return {.status = status, .body = ToString(Json::Object().Set("error", error))};
}

Response ResponseOf(const Error& error) {
  const auto as = [&](int status, std::string_view type) {
    return ErrorResponse(status, type, error.message);
  };
  switch (error.kind) {
    case ErrorKind::kInvalid: return as(400, "IllegalArgumentException");
    case ErrorKind::kDenied: return as(403, "ForbiddenException");
    case ErrorKind::kNotFound: return as(404, TypeOfAbsence(error.message));
    case ErrorKind::kUnsupported: return as(406, "UnsupportedOperationException");
    case ErrorKind::kAlreadyExists: return as(409, "AlreadyExistsException");
    case ErrorKind::kConflict: return as(409, "CommitFailedException");
    case ErrorKind::kCommitUnknown: return as(500, "CommitStateUnknownException");
    case ErrorKind::kCancelled: return as(503, "ServiceUnavailableException");
    default: return as(500, "ServiceFailureException");
  }
}

Failure NoSuchNamespace(const Namespace& space) {
  return NotFound("{}{}", WordsOfAbsence("Namespace"), Join(space, "."));
}

Failure NoSuch(std::string_view kind, const TableName& name) {
  return NotFound("{}{}", WordsOfAbsence(kind), PlainName(name));
}

Failure NoSuchPlan(std::string_view kind, std::string_view reason) {
  return NotFound("{}{}", WordsOfAbsence(kind), reason);
}

std::string PlainName(const TableName& name) { return Join(name.space, ".") + "." + name.name; }

std::string Unescaped(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, '+', ' ');
  return PercentDecoded(spaced);
}

Properties ParseForm(std::string_view text) {
  Properties form;
  for (const std::string_view pair : Split(text, '&')) {
    const size_t equals = std::min(pair.find('='), pair.size());
    if (!pair.empty())
      form.emplace(Unescaped(pair.substr(0, equals)),
                   Unescaped(pair.substr(std::min(equals + 1, pair.size()))));
  }
  return form;
}

}  // namespace bergy
