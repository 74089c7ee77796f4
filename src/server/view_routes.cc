// Loading, creating, changing and dropping views.
#include "base/json_members.h"
#include "base/text.h"
#include "base/world.h"
#include "catalog/metadata_file.h"
#include "catalog/pointer_store.h"
#include "metadata/folders.h"
#include "metadata/view_commit.h"
#include "server/claims.h"
#include "server/names.h"
#include "server/routes.h"

namespace bergy {
namespace {

Result<LoadedView> NamedView(const Call& call) {
  const Result<LoadedView> view = call.service.catalog.LoadView(call.name);
  return FailedWith(view, ErrorKind::kNotFound) ? NoSuch("View", call.name) : view;
}

Answer LoadView(Call& call) {
  const LoadedView view = TRY(NamedView(call));
  if (call.request.method == "HEAD") return NoContent();
  return Response{.body = LoadResultOf(view.metadata_location, SerializeViewMetadata(view.metadata))};
}

// A plain failure would say that nothing was changed.
Answer LoadChangedView(Call& call) {
  const Answer answer = LoadView(call);
  return answer ? answer
                : CommitUnknown("the view was stored, but cannot be read back: {}", answer.error().message);
}

// `old` has no metadata file if the view is new.
Status StoreView(Call& call, const LoadedView& old, std::span<const Json> updates) {
  const ViewMetadata next = TRY(FromCaller(ApplyToView(old.metadata, updates, NowMillis())));
  if (old.metadata_location.empty() || next.location != old.metadata.location ||
      MetadataFolder(next) != MetadataFolder(old.metadata))
    TRY(CheckClaim(call, call.name, std::array{next.location, MetadataFolder(next)}));
  return call.service.catalog.StoreView(call.name, {old.metadata_location, next});
}

Answer CreateView(Call& call) {
  JsonMembers members(call.body, "the request");
  call.name.name = members.String("name");
  ViewMetadata empty{.uuid = RandomUuid(),
                     .location = members.OptionalString("location").value_or(""),
                     .properties = members.Strings("properties")};
  TRY(FromCaller(members.status()));
  TRY(RequirePlaceFor(call, call.name));
  const std::shared_ptr<void> turn = call.service.commits.Hold({ToString(call.name)});
  TRY(RequireFreeName(call.service.catalog, call.name, "View"));
  if (empty.location.empty()) empty.location = TRY(call.service.catalog.DefaultLocation(call.name));
  Json version = call.body["view-version"];
  if (version.kind != Json::Kind::kObject) return Invalid("the request has no view-version");
  version.Replace("schema-id", Json::Number(update::kLastAdded));
  const auto action = [](std::string_view name) { return Json::Object().Set("action", name); };
  TRY(StoreView(call, {"", empty},
                std::array{action("add-schema").Set("schema", call.body["schema"]),
                           action("add-view-version").Set("view-version", version),
                           action("set-current-view-version").Set("view-version-id", update::kLastAdded)}));
  return LoadChangedView(call);
}

Answer ReplaceView(Call& call) {
  constexpr int kMostTries = 10;
  JsonMembers members(call.body, "the request");
  const std::span<const Json> requirements = members.OptionalArray("requirements");
  const std::span<const Json> updates = members.Array("updates");
  TRY(FromCaller(members.status()));
  const std::shared_ptr<void> turn = call.service.commits.Hold({ToString(call.name)});
  for (int tries = 1;; ++tries) {
    const LoadedView old = TRY(NamedView(call));
    for (const Json& wanted : requirements) {
      if (wanted["type"].text != "assert-view-uuid")
        return Invalid("there is no requirement {} of a view", Excerpt(wanted["type"].text));
      if (!EqualsIgnoreCase(wanted["uuid"].text, old.metadata.uuid))
        return Conflict("Requirement failed: view UUID does not match: expected {}", wanted["uuid"].text);
    }
    const Status stored = updates.empty() ? Status() : StoreView(call, old, updates);
    if (FailedWith(stored, ErrorKind::kConflict) && tries < kMostTries) continue;
    TRY(stored);
    return updates.empty() ? LoadView(call) : LoadChangedView(call);
  }
}

Answer DropView(Call& call) {
  const Status dropped = call.service.catalog.DropView(call.name);
  if (FailedWith(dropped, ErrorKind::kNotFound)) return NoSuch("View", call.name);
  TRY(dropped);
  return NoContent();
}

Answer RegisterView(Call& call) {
  Service& service = call.service;
  const std::string file = TRY(ReadRegistration(call));
  const std::shared_ptr<void> turn = service.commits.Hold({ToString(call.name)});
  TRY(RequireFreeName(service.catalog, call.name, "View"));
  TRY(CheckRegistration(call, file));
  const Result<ViewMetadata> found = ReadViewFile(*service.warehouse->storage, file);
  if (!found) return OfNamedFile(found.error());
  TRY(CheckClaim(call, call.name, std::array{found->location, MetadataFolder(*found)}));
  TRY(service.catalog.RegisterView(call.name, file));
  return LoadChangedView(call);
}

}  // namespace

Routes ViewRoutes() {
  using enum Need;
  constexpr std::string_view kAll = "/v1/namespaces/{namespace}/views";
  constexpr std::string_view kOne = "/v1/namespaces/{namespace}/views/{view}";
  return {{"GET", kOne, "load_view", kRead, LoadView},
          {"HEAD", kOne, "view_exists", kRead, LoadView},
          {"POST", kOne, "replace_view", kWrite, ReplaceView, true},
          {"DELETE", kOne, "drop_view", kWrite, DropView, true},
          {"GET", kAll, "list_views", kLogin, [](Call& call) { return ListNames(call, "View"); }},
          {"POST", kAll, "create_view", kWrite, CreateView, true},
          {"POST", "/v1/namespaces/{namespace}/register-view", "register_view", kAdmin, RegisterView, true},
          {"POST", "/v1/views/rename", "rename_view", kLogin,
           [](Call& call) { return RenameName(call, "View"); }, true}};
}

}  // namespace bergy
