// The console's files, and what its pages ask for. All of it only reads.
#include "base/json_members.h"
#include "server/routes.h"
#include "server/survey.h"

namespace bergy {
namespace {

struct ConsoleFile {
  std::string_view name;
  std::string_view text;
};

Answer GetConsoleFile(Call& call) {
  static const std::vector<ConsoleFile> kFiles = {
#include "console_files.inc"
  };
  static const Properties kTypes = {
      {"html", "text/html"}, {"css", "text/css"}, {"js", "text/javascript"}, {"svg", "image/svg+xml"}};
  const std::string name = call.id.empty() ? "index.html" : call.id;
  const auto file = std::ranges::find(kFiles, name, &ConsoleFile::name);
  if (file == kFiles.end()) return NotFound("the console has no file {}", Excerpt(name));
  return Response{
      .body = std::string(file->text),
      .content_type = kTypes.at(name.substr(name.rfind('.') + 1)) + "; charset=utf-8",
      .headers = {{"Content-Security-Policy",
                   "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
                  {"Cache-Control", "no-cache"}}};
}

Answer GetContents(Call& call) {
  Catalog& catalog = call.service.catalog;
  Json spaces = Json::Array();
  for (const Namespace& space : TRY(catalog.ListNamespaces())) {
    if (!call.caller->May(Right::kRead, space)) continue;
    spaces.Push(Json::Object()
                    .Set("namespace", ToJson(space))
                    .Set("tables", ToJson(catalog.ListTables(space).value_or({})))
                    .Set("views", ToJson(catalog.ListViews(space).value_or({}))));
  }
  const bool has_logins = !call.service.options.access_file.empty();
  return JsonResponse(Json::Object()
                          .Set("principal", has_logins ? Json::String(call.caller->name) : Json())
                          .Set("namespaces", std::move(spaces)));
}

Answer GetSurvey(Call& call) {
  static const std::map<std::string, Result<Json> (*)(const Table&, const Question&)> kSurveys = {
      {"overview", SurveyOverview},   {"snapshots", SurveySnapshots},
      {"manifests", SurveyManifests}, {"files", SurveyFiles},
      {"shape", SurveyShape},         {"findings", SurveyFindings},
      {"pruning", SurveyPruning},     {"rows", SurveyRows}};
  if (!kSurveys.contains(call.id)) return NotFound("the console has no survey {}", Excerpt(call.id));
  const Table table = TRY(TableOf(call));
  const Question question{call.Query("at"), call.Query("filter"),
                          ParseNumber<size_t>(call.Query("manifest")).value_or(0),
                          ParseNumber<size_t>(call.Query("offset")).value_or(0)};
  const std::string key =
      ToString(ToJson(call.request.query)) + call.id + table.name() + table.metadata_location();
  const bool reads_every_manifest = call.id == "shape" || call.id == "findings" || call.id == "pruning";
  const auto answer = [](const std::string& body) {
    return Response{.body = body, .headers = {{"Cache-Control", "no-store"}}};
  };
  if (const auto known = call.service.surveys.Find(key)) return answer(*known);
  const std::shared_ptr<void> turn =
      reads_every_manifest || call.id == "rows" ? TRY(TurnOfHeavyWork(call.service)) : nullptr;
  const auto body = std::make_shared<const std::string>(ToString(TRY(kSurveys.at(call.id)(table, question))));
  if (reads_every_manifest) call.service.surveys.Put(key, body, body->size());
  return answer(*body);
}

}  // namespace

Routes ConsoleRoutes() {
  using enum Need;
  return {{"GET", "/", "console_file", kNothing, GetConsoleFile},
          {"GET", "/console/{file}", "console_file", kNothing, GetConsoleFile},
          {"GET", "/console/api/contents", "console_contents", kLogin, GetContents},
          {"GET", "/console/api/{namespace}/{table}/{file}", "console_survey", kRead, GetSurvey}};
}

}  // namespace bergy
