// Every route of the server. Each file of routes gives its own.
#pragma once

#include "server/service.h"

namespace bergy {

enum class Need : uint8_t {
  kNothing,
  kLogin,  // The route checks rights itself.
  // On the namespace in the path.
  kRead,
  kWrite,
  kAdmin,
};

struct Route {
  std::string_view method;
  std::string_view path;  // With {namespace}, {table}, {view}, {plan-id} and {file}.
  std::string_view name;  // For logs and metrics.
  Need need = Need::kNothing;
  Answer (*answer)(Call&) = nullptr;
  bool changes = false;
};
using Routes = std::vector<Route>;

Routes NamespaceRoutes();
Routes TableRoutes();
Routes ViewRoutes();
Routes PlanRoutes();
Routes LoginRoutes();
Routes OperationRoutes();
Routes ConsoleRoutes();

const Routes& AllRoutes();

// A LoadTableResult, with its ETag.
Response TableResponse(Call& call, const CachedTable& table, bool only_refs = false);

// What tables and views do alike. `kind` is "Table" or "View".
Answer ListNames(Call& call, std::string_view kind);
Answer RenameName(Call& call, std::string_view kind);

// The page of a sorted list that the query asks for, as the member `list` of the answer.
Answer PageOf(const Call& call, std::span<const std::string> names, std::string_view list,
              const std::function<Json(const std::string&)>& to_json);

}  // namespace bergy
