#include "server/idempotency.h"

#include "base/json_members.h"
#include "base/text.h"

namespace bergy {
namespace {

// A table's metadata is too large to keep, and the protocol lets a repeated answer show a later state.
Answer Replayed(Call& call, const Json& note) {
  call.facts.Set("repeated", Json::Boolean(true));
  if (note["table"].is_null())
    return Response{.status = ParseNumber<int>(note["status"].text).value_or(500), .body = note["body"].text};
  const CachedTablePtr table = TRY(call.service.tables.Load({call.name.space, note["table"].text}));
  return TableResponse(call, *table);
}

Json NoteOf(const Call& call, const std::string& fingerprint, const Response& response) {
  Json note = Json::Object().Set("request", fingerprint).Set("status", response.status);
  if (response.headers.contains("ETag")) return note.Set("table", call.name.name);
  return note.Set("body", response.body);
}

}  // namespace

Answer AnswerOnce(Call& call, const Route& route) {
  // If its server dies, a request is taken to be under way for so long.
  constexpr int64_t kUnderWayMs = 60'000;
  const Request& request = call.request;
  const std::string given = FirstOf(request.headers, {"idempotency-key"});
  if (given.empty() || !route.changes) return route.answer(call);
  Notes& notes = call.service.notes;
  const std::string key = "request/" + HashOfSecret(call.caller->name + " " + given);
  const std::string fingerprint = HashOfSecret(std::format("{} {} {} {}", request.method, request.path,
                                                           ToString(ToJson(request.query)), request.body));
  if (!TRY(notes.Add(key, ToString(Json::Object().Set("request", fingerprint)), kUnderWayMs))) {
    const Json note = TRY(ParseJson(TRY(notes.Find(key)).value_or("{}")));
    if (!note["request"].is_null() && note["request"].text != fingerprint)
      return ErrorResponse(422, "UnprocessableEntityException",
                           "the Idempotency-Key was used for another request");
    if (!note["status"].is_null()) return Replayed(call, note);
    Response busy =
        ResponseOf(Cancelled("the first request with this Idempotency-Key is still under way").error());
    busy.headers["Retry-After"] = "1";
    return busy;
  }
  const Answer answer = route.answer(call);
  const Response response = answer ? *answer : ResponseOf(answer.error());
  // The change is made, so a note that cannot be kept is no reason to say otherwise.
  std::ignore = response.status >= 500 ? notes.Remove(key)
                                       : notes.Replace(key, ToString(NoteOf(call, fingerprint, response)),
                                                       kIdempotencyMinutes * int64_t{60'000});
  return answer;
}

}  // namespace bergy
