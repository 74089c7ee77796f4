#include "catalog/rest_catalog.h"

#include <algorithm>
#include <ranges>

#include "base/json_members.h"
#include "base/text.h"
#include "base/tokens.h"
#include "catalog/metadata_file.h"
#include "catalog/rest_commit.h"
#include "metadata/commit_json.h"
#include "metadata/metadata_json.h"
#include "metadata/requirements.h"
#include "schema/schema_json.h"
#include "storage/location.h"

namespace bergy {
namespace {

Json IdentifierOf(const TableName& table) {
  return Json::Object().Set("namespace", ToJson(table.space)).Set("name", table.name);
}

// In the words that all catalogs use.
template <typename T>
Result<T> Reworded(Result<T> result, ErrorKind kind, Failure error) {
  return FailedWith(result, kind) ? Result<T>(std::move(error)) : std::move(result);
}

Status WithoutAnswer(const Result<HttpResponse>& response) {
  return response.transform([](const HttpResponse&) {});
}

// The metadata is left as text, for its own parser.
Result<Json> AnswerOf(const HttpResponse& response) {
  Json answer = TRY(At("the catalog's answer", ParseJson(response.body, /*raw_depth=*/1)));
  for (size_t i = 0; i < answer.keys.size(); ++i) {
    if (answer.keys[i] != "metadata") answer.items[i] = TRY(ParseJson(ToString(answer.items[i])));
  }
  return answer;
}

class RestCatalog final : public Catalog {
 public:
  explicit RestCatalog(RestCatalogOptions options)
      : client_(std::make_shared<RestClient>(std::move(options.properties), std::move(options.make_signer),
                                             options.context)),
        storages_(client_, std::move(options.make_storage)) {}

  Result<std::vector<Namespace>> ListNamespaces() override {
    std::vector<Namespace> spaces;
    for (std::vector<Namespace> level = TRY(ChildrenOf({})); !level.empty();
         level = TRY(ChildrenOfAll(level)))
      spaces.append_range(level);
    std::ranges::sort(spaces);
    return spaces;
  }

  Status CreateNamespace(const Namespace& space, const Properties& properties) override {
    const Json body = Json::Object().Set("namespace", ToJson(space)).Set("properties", ToJson(properties));
    Status created = WithoutAnswer(client_->Send({"POST", "namespaces", body}));
    if (FailedWith(created, ErrorKind::kNotFound) && space.size() > 1)
      created = EnsureNamespace({space.begin(), space.end() - 1}).and_then([&] {
        return WithoutAnswer(client_->Send({"POST", "namespaces", body}));
      });
    return Reworded(std::move(created), ErrorKind::kConflict,
                    AlreadyExists("namespace {} already exists", DottedName(space)));
  }

  Status DropNamespace(const Namespace& space) override {
    return Reworded(WithoutAnswer(OnNamespace(space, {"DELETE"})), ErrorKind::kConflict,
                    Invalid("namespace {} is not empty", DottedName(space)));
  }

  Result<Properties> NamespaceProperties(const Namespace& space) override {
    const Json answer = TRY(AnswerOf(TRY(OnNamespace(space, {"GET"}))));
    return JsonMembers(answer, "").Strings("properties");
  }

  Status UpdateNamespaceProperties(const Namespace& space, const Properties& set,
                                   const std::vector<std::string>& remove) override {
    return WithoutAnswer(OnNamespace(
        space,
        {"POST", "/properties", Json::Object().Set("updates", ToJson(set)).Set("removals", ToJson(remove))}));
  }

  Result<std::vector<std::string>> ListTables(const Namespace& space) override {
    return ListNames(space, "table");
  }

  Result<LoadedTable> LoadTable(const TableName& table, const LoadedTable& known) override {
    return TableOf(table, TRY(OnName(table, "table", {"GET"})), known);
  }

  Status DropTable(const TableName& table) override {
    return WithoutAnswer(OnName(table, "table", {"DELETE", "?purgeRequested=false"}));
  }

  Result<LoadedTable> RegisterTable(const TableName& table, const std::string& metadata_location,
                                    const std::string& replaced_location) override {
    TRY(EnsureNamespace(table.space));
    if (!replaced_location.empty() && TRY(LoadTable(table, {})).metadata_location != replaced_location)
      return Conflict("another writer committed to {} first", ToString(table));
    Json body = Json::Object().Set("name", table.name).Set("metadata-location", metadata_location);
    if (!replaced_location.empty()) body.Set("overwrite", Json::Boolean(true));
    const Result<HttpResponse> response =
        UnlessTaken(OnNamespace(table.space, {"POST", "/register", body}), table);
    if (FailedWith(response, ErrorKind::kAlreadyExists) && !replaced_location.empty())
      return Unsupported(
          "the catalog cannot point {} at another metadata file; drop it, without PURGE, and register {}",
          ToString(table), metadata_location);
    return TableOf(table, TRY(response), {});
  }

  Status RenameTable(const TableName& from, const TableName& to) override {
    return Rename(from, to, "table");
  }

  Result<std::string> DefaultLocation(const TableName& table) override {
    const Schema any{.fields = {{1, "any", {TypeId::kLong}}}};
    return TRY(SiteFor(table, any, "")).location;
  }

  Result<std::shared_ptr<Storage>> DefaultStorage() override { return storages_.Plain(); }

  Result<TableSite> SiteFor(const TableName& table, const Schema& schema,
                            const std::string& location) override {
    TRY(EnsureNamespace(table.space));
    Json body = Json::Object()
                    .Set("name", table.name)
                    .Set("schema", ToJson(schema))
                    .Set("stage-create", Json::Boolean(true));
    if (!location.empty()) body.Set("location", location);
    // The real one comes with the commit. The server has only to take the columns.
    if (!ValidateSchema(schema, 2)) body.Set("properties", ToJson(Properties{{"format-version", "3"}}));
    Result<HttpResponse> staged = OnNamespace(table.space, {"POST", "/tables", body});
    if (FailedWith(staged, ErrorKind::kConflict))
      return AlreadyExists("{} {} already exists", LoadView(table) ? "view" : "table", ToString(table));
    if (FailedWith(staged, ErrorKind::kCommitUnknown)) staged.error().kind = ErrorKind::kIo;
    const LoadedTable site = TRY(TableOf(table, TRY(std::move(staged)), {}));
    return TableSite{site.metadata->location, site.storage, site.metadata->uuid, site.metadata->properties};
  }

  Result<std::vector<LoadedTable>> CommitTables(std::span<const TableCommit> commits) override {
    Json changes = Json::Array();
    for (const TableCommit& each : commits)
      changes.Push(ToJson(CommitForServer(each)).Set("identifier", IdentifierOf(each.table)));
    if (commits.size() > 1 && TRY(client_->Offers("POST /v1/{prefix}/transactions/commit")) == false)
      return Unsupported("the catalog cannot commit to several tables at once");
    const Result<HttpResponse> response =
        commits.size() == 1
            ? OnName(commits[0].table, "table", {"POST", "", changes.items[0]})
            : client_->Send({"POST", "transactions/commit", Json::Object().Set("table-changes", changes)});
    if (!response) return Refusal(commits, response.error());
    std::vector<LoadedTable> tables;
    for (const TableCommit& each : commits) {
      const Result<LoadedTable> table =
          commits.size() == 1 ? CommittedTableOf(*response, each.known) : LoadTable(each.table, each.known);
      if (!table) return CommitUnknown("the catalog took the commit, but: {}", table.error().message);
      tables.push_back(*table);
    }
    return tables;
  }

  bool merges_commits() const override { return true; }

  Result<std::vector<std::string>> ListViews(const Namespace& space) override {
    return TRY(HasViews()) ? ListNames(space, "view") : std::vector<std::string>();
  }

  Result<LoadedView> LoadView(const TableName& view) override {
    if (!TRY(HasViews())) return NotFound("no view {}", ToString(view));
    const Json answer = TRY(AnswerOf(TRY(OnName(view, "view", {"GET"}))));
    return LoadedView{answer["metadata-location"].text, TRY(ParseViewMetadata(answer["metadata"].text))};
  }

  Status StoreView(const TableName& name, const LoadedView& view) override {
    if (!TRY(HasViews())) return Unsupported("the catalog has no views");
    const ViewMetadata& next = view.metadata;
    if (view.metadata_location.empty()) {
      TRY(EnsureNamespace(name.space));
      const Json body = Json::Object()
                            .Set("name", name.name)
                            .Set("schema", ToJson(next.schema()))
                            .Set("view-version", next.current().json)
                            .Set("properties", ToJson(next.properties));
      const Status created = WithoutAnswer(OnNamespace(name.space, {"POST", "/views", body}));
      if (!FailedWith(created, ErrorKind::kConflict)) return created;
      return AlreadyExists("{} {} already exists", LoadTable(name, {}) ? "table" : "view", ToString(name));
    }
    const LoadedView old = TRY(LoadView(name));
    if (old.metadata_location != view.metadata_location)
      return Conflict("another writer committed to {} first", ToString(name));
    const Json same =
        Json::Array().Push(Json::Object().Set("type", "assert-view-uuid").Set("uuid", next.uuid));
    return WithoutAnswer(OnName(name, "view",
                                {"POST", "",
                                 Json::Object()
                                     .Set("identifier", IdentifierOf(name))
                                     .Set("requirements", same)
                                     .Set("updates", ViewUpdates(old.metadata, next))}));
  }

  Status RegisterView(const TableName& name, const std::string& metadata_location) override {
    const Json body = Json::Object().Set("name", name.name).Set("metadata-location", metadata_location);
    return WithoutAnswer(UnlessTaken(OnNamespace(name.space, {"POST", "/register-view", body}), name));
  }

  Status DropView(const TableName& view) override {
    return TRY(HasViews()) ? WithoutAnswer(OnName(view, "view", {"DELETE"}))
                           : NotFound("no view {}", ToString(view));
  }

  Status RenameView(const TableName& from, const TableName& to) override { return Rename(from, to, "view"); }

 private:
  // The call's path follows the namespace's.
  Result<HttpResponse> OnNamespace(const Namespace& space, RestCall call) {
    call.path.insert(0, TRY(client_->PathOf(space)));
    return Reworded(client_->Send(call), ErrorKind::kNotFound,
                    NotFound("no namespace {}", DottedName(space)));
  }

  // The same for a "table" or a "view".
  Result<HttpResponse> OnName(const TableName& name, std::string_view kind, RestCall call) {
    call.path.insert(0, TRY(PathOf(name, kind)));
    if (call.method == "POST") call.table = call.path;
    return Reworded(client_->Send(call), ErrorKind::kNotFound, NotFound("no {} {}", kind, ToString(name)));
  }

  Result<std::string> PathOf(const TableName& name, std::string_view kind) {
    // As a part of a URL, these would lead elsewhere.
    const auto is_odd = [](const std::string& part) { return part.empty() || part == "." || part == ".."; };
    if (name.space.empty() || is_odd(name.name) || std::ranges::any_of(name.space, is_odd))
      return Invalid("{} cannot name a {}", ToString(name), kind);
    return std::format("{}/{}s/{}", TRY(client_->PathOf(name.space)), kind, PercentEncoded(name.name));
  }

  static Result<HttpResponse> UnlessTaken(Result<HttpResponse> response, const TableName& name) {
    return Reworded(std::move(response), ErrorKind::kConflict,
                    AlreadyExists("{} already exists", ToString(name)));
  }

  Result<bool> HasViews() {
    const bool is_assumed = Lower(FirstOf(TRY(client_->Settings()), {"view-endpoints-supported"})) == "true";
    return TRY(client_->Offers("GET /v1/{prefix}/namespaces/{namespace}/views/{view}")).value_or(is_assumed);
  }

  // Some servers ignore the parent.
  Result<std::vector<Namespace>> ChildrenOf(const Namespace& parent) {
    std::vector<Namespace> children;
    for (const Json& levels : TRY(client_->AllPages(
             parent.empty() ? "namespaces" : "namespaces?parent=" + TRY(client_->Encoded(parent)),
             "namespaces"))) {
      Namespace space;
      for (const Json& level : levels.items) space.push_back(level.text);
      if (space.size() == parent.size() + 1 && std::equal(parent.begin(), parent.end(), space.begin()))
        children.push_back(std::move(space));
    }
    return children;
  }

  Result<std::vector<Namespace>> ChildrenOfAll(std::span<const Namespace> parents) {
    constexpr int kAtOnce = 8;
    std::vector<std::vector<Namespace>> children(parents.size());
    TRY(ParallelFor(parents.size(), kAtOnce, [&](size_t i) -> Status {
      // A server that has one level refuses to list a second, and a namespace may have gone meanwhile.
      const Result<std::vector<Namespace>> found = ChildrenOf(parents[i]);
      children[i] = found.value_or({});
      if (FailedWith(found, ErrorKind::kIo) || FailedWith(found, ErrorKind::kCancelled))
        return Failure(found.error());
      return {};
    }));
    return std::ranges::to<std::vector>(std::views::join(children));
  }

  // Whoever finds it there need not have the right to make it.
  Status EnsureNamespace(const Namespace& space) {
    Status there = WithoutAnswer(OnNamespace(space, {"GET"}));
    if (FailedWith(there, ErrorKind::kNotFound)) there = CreateNamespace(space, {});
    return FailedWith(there, ErrorKind::kAlreadyExists) ? Status() : there;
  }

  Result<std::vector<std::string>> ListNames(const Namespace& space, std::string_view kind) {
    std::vector<std::string> names;
    for (const Json& identifier : TRY(Reworded(
             client_->AllPages(std::format("{}/{}s", TRY(client_->PathOf(space)), kind), "identifiers"),
             ErrorKind::kNotFound, NotFound("no namespace {}", DottedName(space)))))
      names.push_back(identifier["name"].text);
    std::ranges::sort(names);
    return names;
  }

  Status Rename(const TableName& from, const TableName& to, std::string_view kind) {
    TRY(OnNamespace(to.space, {"GET"}));
    const Json body = Json::Object().Set("source", IdentifierOf(from)).Set("destination", IdentifierOf(to));
    return Reworded(
        WithoutAnswer(UnlessTaken(client_->Send({"POST", std::format("{}s/rename", kind), body}), to)),
        ErrorKind::kNotFound, NotFound("no {} {}", kind, ToString(from)));
  }

  static Result<LoadedTable> MetadataOf(const Json& answer, const LoadedTable& known) {
    const std::string& location = answer["metadata-location"].text;
    if (known.metadata && !location.empty() && location == known.metadata_location) return known;
    return LoadedTable{location,
                       std::make_shared<const TableMetadata>(
                           TRY(At("the catalog's answer", ParseTableMetadata(answer["metadata"].text)))),
                       known.storage};
  }

  Result<LoadedTable> TableOf(const TableName& name, const HttpResponse& response, const LoadedTable& known) {
    const Json answer = TRY(AnswerOf(response));
    LoadedTable table = TRY(MetadataOf(answer, known));
    const std::string path = TRY(PathOf(name, "table"));
    client_->login().SetTableToken(path, answer["config"]["token"].text);
    TRY(storages_.Equip(table, path, answer));
    return WhereRegistered(std::move(table));
  }

  // A commit's answer has no credentials.
  Result<LoadedTable> CommittedTableOf(const HttpResponse& response, const LoadedTable& known) {
    LoadedTable table = TRY(MetadataOf(TRY(AnswerOf(response)), known));
    if (!table.storage) table.storage = storages_.Plain();
    table.plan_server = known.plan_server;
    return table;
  }

  // Java's server calls a commit invalid whose sequence number another branch has taken meanwhile.
  Failure Refusal(std::span<const TableCommit> commits, Error error) {
    if (error.kind != ErrorKind::kInvalid && error.kind != ErrorKind::kConflict)
      return Failure(std::move(error));
    for (const TableCommit& each : commits) {
      const Result<LoadedTable> now = LoadTable(each.table, each.known);
      if (error.kind == ErrorKind::kConflict && IsCreation(each.commit)) TRY(UnlessAnothersName(each, now));
      if (now && each.known.metadata && now->metadata_location != each.known.metadata_location)
        error.kind = ErrorKind::kConflict;
    }
    return Failure(std::move(error));
  }

  // A creation that reached the server twice is refused because of its own table.
  Status UnlessAnothersName(const TableCommit& creation, const Result<LoadedTable>& now) {
    const auto is_own = [&](const Update& each) {
      const auto* assigned = std::get_if<update::AssignUuid>(&each);
      return assigned != nullptr && assigned->uuid == now->metadata->uuid;
    };
    if (now ? std::ranges::any_of(creation.commit.updates, is_own) : !FailedWith(now, ErrorKind::kNotFound))
      return {};
    return AlreadyExists("{} {} already exists", !now && LoadView(creation.table) ? "view" : "table",
                         ToString(creation.table));
  }

  std::shared_ptr<RestClient> client_;
  VendedStorages storages_;
};

}  // namespace

std::shared_ptr<Catalog> MakeRestCatalog(RestCatalogOptions options) {
  return std::make_shared<RestCatalog>(std::move(options));
}

}  // namespace bergy
