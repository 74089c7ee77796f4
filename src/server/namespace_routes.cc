// Namespaces, and listing and renaming what is in them.
#include "base/json_members.h"
#include "base/text.h"
#include "catalog/jdbc_store.h"
#include "server/claims.h"
#include "server/names.h"
#include "server/routes.h"

namespace bergy {
namespace {

Response NamespaceResponse(const Namespace& space, const Properties& properties) {
  return JsonResponse(Json::Object().Set("namespace", ToJson(space)).Set("properties", ToJson(properties)));
}

Status CheckNamespaceProperties(const Call& call, const Properties& properties) {
  for (const auto& [key, value] : properties) {
    if (key.size() > kJdbcNameWidth || value.size() > kJdbcValueWidth)
      return Invalid("a namespace's property may have a key of {} bytes and a value of {}", kJdbcNameWidth,
                     kJdbcValueWidth);
  }
  if (!properties.contains("location")) return {};
  // Whoever writes in the namespace will have that folder.
  if (!call.caller->May(Right::kAdmin, {}))
    return Denied("only an administrator of * may give a namespace a location");
  return call.service.fence.Admit(properties.at("location"));
}

Answer ListNamespaces(Call& call) {
  const Namespace parent = NamespaceInPath(call.Query("parent"));
  if (!parent.empty()) TRY(call.caller->RequireSight(parent));
  const std::vector<Namespace> all = TRY(call.service.catalog.ListNamespaces());
  if (!parent.empty() && !std::ranges::contains(all, parent)) return NoSuchNamespace(parent);
  std::vector<std::string> children;
  for (const Namespace& space : all) {
    if (std::ranges::equal(std::span(space).first(space.size() - 1), parent) && call.caller->Sees(space))
      children.push_back(space.back());
  }
  return PageOf(call, children, "namespaces",
                [&](const std::string& child) { return ToJson(parent).Push(Json::String(child)); });
}

Answer CreateNamespace(Call& call) {
  JsonMembers members(call.body, "the request");
  const Namespace space = members.StringList("namespace");
  const Properties properties = members.Strings("properties");
  TRY(FromCaller(members.status()));
  TRY(CheckNamespace(space));
  call.facts.Set("namespace", Join(space, "."));
  TRY(call.caller->Require(Right::kAdmin, space));
  TRY(CheckNamespaceProperties(call, properties));
  const Status created = call.service.catalog.CreateNamespace(space, properties);
  if (FailedWith(created, ErrorKind::kAlreadyExists))
    return AlreadyExists("Namespace already exists: {}", Join(space, "."));
  TRY(created);
  return NamespaceResponse(space, properties);
}

Answer LoadNamespace(Call& call) {
  const Namespace& space = call.name.space;
  TRY(call.caller->RequireSight(space));
  const Properties properties = TRY(RequireNamespace(call.service.catalog, space));
  if (call.request.method == "HEAD") return NoContent();
  return NamespaceResponse(space, call.caller->May(Right::kRead, space) ? properties : Properties());
}

Answer DropNamespace(Call& call) {
  const Status dropped = call.service.catalog.DropNamespace(call.name.space);
  if (FailedWith(dropped, ErrorKind::kNotFound)) return NoSuchNamespace(call.name.space);
  if (FailedWith(dropped, ErrorKind::kInvalid))
    return ErrorResponse(409, "NamespaceNotEmptyException",
                         std::format("Namespace {} is not empty", Join(call.name.space, ".")));
  TRY(dropped);
  return NoContent();
}

Answer UpdateNamespace(Call& call) {
  JsonMembers members(call.body, "the request");
  const Properties updates = members.Strings("updates");
  const std::vector<std::string> removals = members.StringList("removals");
  TRY(FromCaller(members.status()));
  TRY(CheckNamespaceProperties(call, updates));
  const Properties before = TRY(RequireNamespace(call.service.catalog, call.name.space));
  std::vector<std::string> removed;
  std::vector<std::string> missing;
  for (const std::string& key : std::set(std::from_range, removals)) {
    if (updates.contains(key))
      return ErrorResponse(422, "UnprocessableEntityException",
                           "Cannot remove and update the same key: " + key);
    (before.contains(key) ? removed : missing).push_back(key);
  }
  TRY(call.service.catalog.UpdateNamespaceProperties(call.name.space, updates, removed));
  const auto updated = std::ranges::to<std::vector>(std::views::keys(updates));
  return JsonResponse(Json::Object()
                          .Set("updated", ToJson(updated))
                          .Set("removed", ToJson(removed))
                          .Set("missing", ToJson(missing)));
}

}  // namespace

// A token is the last name of the page before, so names that come and go meanwhile shift nothing.
Answer PageOf(const Call& call, std::span<const std::string> names, std::string_view list,
              const std::function<Json(const std::string&)>& to_json) {
  const std::optional<std::string> after = FromHex(call.Query("pageToken"));
  const std::optional<size_t> size =
      call.Query("pageSize").empty() ? 1000 : ParseNumber<size_t>(call.Query("pageSize"));
  if (!after) return Invalid("pageToken is none that this server gave");
  if (size.value_or(0) == 0) return Invalid("pageSize must be a number above 0");
  names = names.subspan(std::ranges::upper_bound(names, *after) - names.begin());
  const bool goes_on = call.request.query.contains("pageToken") && names.size() > *size;
  if (goes_on) names = names.first(*size);
  Json items = Json::Array();
  for (const std::string& name : names) items.Push(to_json(name));
  return JsonResponse(Json::Object()
                          .Set(list, std::move(items))
                          .Set("next-page-token", goes_on ? Json::String(ToHex(names.back())) : Json()));
}

Answer ListNames(Call& call, std::string_view kind) {
  Catalog& catalog = call.service.catalog;
  const Namespace& space = call.name.space;
  // Whoever walks down to a namespace of their own may look into those on the way, and finds them empty.
  TRY(call.caller->RequireSight(space));
  if (!call.caller->May(Right::kRead, space)) return PageOf(call, {}, "identifiers", nullptr);
  const Result<std::vector<std::string>> names =
      kind == "Table" ? catalog.ListTables(space) : catalog.ListViews(space);
  if (FailedWith(names, ErrorKind::kNotFound)) return NoSuchNamespace(space);
  return PageOf(call, TRY(names), "identifiers",
                [&](const std::string& name) { return ToJson(TableName{space, name}); });
}

Answer RenameName(Call& call, std::string_view kind) {
  Catalog& catalog = call.service.catalog;
  const TableName from = TRY(NameFromJson(call.body["source"]));
  const TableName to = TRY(NameFromJson(call.body["destination"]));
  call.facts.Set("from", PlainName(from)).Set("to", PlainName(to));
  TRY(call.caller->Require(Right::kWrite, from.space));
  TRY(call.caller->Require(Right::kWrite, to.space));
  const std::shared_ptr<void> turn = call.service.commits.Hold({ToString(from), ToString(to)});
  if (TRY(HolderOfName(catalog, from)) != kind) return NoSuch(kind, from);
  if (from == to) return NoContent();
  TRY(RequireNamespace(catalog, to.space));
  if (const std::string_view holder = TRY(HolderOfName(catalog, to)); !holder.empty())
    return AlreadyExists("Cannot rename {} to {}. {} already exists", PlainName(from), PlainName(to), holder);
  TRY(kind == "Table" ? catalog.RenameTable(from, to) : catalog.RenameView(from, to));
  return NoContent();
}

Routes NamespaceRoutes() {
  using enum Need;
  return {
      {"GET", "/v1/namespaces", "list_namespaces", kLogin, ListNamespaces},
      {"POST", "/v1/namespaces", "create_namespace", kLogin, CreateNamespace, true},
      {"GET", "/v1/namespaces/{namespace}", "load_namespace", kLogin, LoadNamespace},
      {"HEAD", "/v1/namespaces/{namespace}", "namespace_exists", kLogin, LoadNamespace},
      {"DELETE", "/v1/namespaces/{namespace}", "drop_namespace", kAdmin, DropNamespace, true},
      {"POST", "/v1/namespaces/{namespace}/properties", "update_namespace", kAdmin, UpdateNamespace, true}};
}

}  // namespace bergy
