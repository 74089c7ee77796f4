#include "catalog/glue_store.h"

#include <algorithm>

#include "base/settings.h"
#include "base/text.h"
#include "catalog/glue_client.h"
#include "catalog/glue_table.h"

namespace bergy {
namespace {

// Glue would turn another into lower case, and take two names for one.
bool IsGlueName(const std::string& name) { return name == FoldCase(name); }
bool IsGlueDatabase(const Namespace& space) { return space.size() == 1 && IsGlueName(space[0]); }

// False for an error of the kind.
Result<bool> DoneUnless(const Result<Json>& answer, ErrorKind kind) {
  return FailedWith(answer, kind) ? Result<bool>(false) : answer.transform([](const Json&) { return true; });
}

class GlueStore final : public PointerStore {
 public:
  GlueStore(Properties properties, AwsSigner signer, Context context)
      : skips_archive_(Lower(FirstOf(properties, {"glue.skip-archive"})) != "false"),
        glue_(std::move(properties), std::move(signer), std::move(context)) {}

  Result<std::vector<Namespace>> ListNamespaces() override {
    std::vector<Namespace> spaces;
    for (const Json& database : TRY(glue_.AllPages("GetDatabases", Json::Object(), "DatabaseList")))
      spaces.push_back({database["Name"].text});
    std::ranges::sort(spaces);
    return spaces;
  }

  Result<bool> CreateNamespace(const Namespace& space, const Properties& properties) override {
    TRY(CheckFits({space}));
    return DoneUnless(
        glue_.Call("CreateDatabase",
                   Json::Object().Set("DatabaseInput", GlueDatabaseInput({}, space[0], properties))),
        ErrorKind::kAlreadyExists);
  }

  // Glue would drop the tables too, of whatever kind.
  Result<bool> DropNamespace(const Namespace& space) override {
    if (!TRY(TablesIn(space)).empty()) return false;
    TRY(glue_.Call("DeleteDatabase", Json::Object().Set("Name", space[0])));
    return true;
  }

  Result<Properties> NamespaceProperties(const Namespace& space) override {
    return PropertiesOfGlueDatabase(TRY(DatabaseNamed(space)));
  }

  Status UpdateNamespaceProperties(const Namespace& space, const Properties& set,
                                   const std::vector<std::string>& remove) override {
    const Json database = TRY(DatabaseNamed(space));
    Properties properties = PropertiesOfGlueDatabase(database);
    for (const std::string& key : remove) properties.erase(key);
    for (const auto& [key, value] : set) properties[key] = value;
    TRY(glue_.Call("UpdateDatabase",
                   Json::Object()
                       .Set("Name", space[0])
                       .Set("DatabaseInput", GlueDatabaseInput(database, space[0], properties))));
    return {};
  }

  Result<std::vector<std::string>> List(const Namespace& space, PointerKind kind) override {
    std::vector<std::string> names;
    for (const Json& table : kind == PointerKind::kTable ? TRY(TablesIn(space)) : std::vector<Json>()) {
      if (!MetadataLocationInGlue(table).empty()) names.push_back(table["Name"].text);
    }
    std::ranges::sort(names);
    return names;
  }

  Result<std::optional<std::string>> Get(const TableName& name, PointerKind kind) override {
    const std::string location = MetadataLocationInGlue(TRY(TableNamed(name, kind)));
    return location.empty() ? std::nullopt : std::optional(location);
  }

  Result<bool> Swap(std::span<const PointerSwap> swaps) override {
    if (swaps.size() > 1) return Unsupported("Glue cannot commit to several tables at once");
    const PointerSwap& swap = swaps[0];
    if (swap.kind == PointerKind::kView) return Unsupported("Glue cannot hold Iceberg's views");
    TRY(CheckFits(swap.name));
    if (swap.expected.empty())
      return Create(swap.name, GlueInputAfter({}, swap.name.name, swap.next, *swap.table));
    const Json table = TRY(TableNamed(swap.name, swap.kind));
    if (MetadataLocationInGlue(table) != swap.expected || !swap.moves())
      return MetadataLocationInGlue(table) == swap.expected;
    if (table["VersionId"].text.empty())
      return Unsupported("Glue gives {} no VersionId, without which a commit could undo another",
                         ToString(swap.name));
    return DoneUnless(glue_.Call("UpdateTable", Json::Object()
                                                    .Set("DatabaseName", swap.name.space[0])
                                                    .Set("TableInput", GlueInputAfter(table, swap.name.name,
                                                                                      swap.next, *swap.table))
                                                    .Set("VersionId", table["VersionId"].text)
                                                    .Set("SkipArchive", Json::Boolean(skips_archive_))),
                      ErrorKind::kConflict);
  }

  Result<bool> Drop(const TableName& name, PointerKind kind) override {
    if (!TRY(Get(name, kind))) return false;
    return DoneUnless(
        glue_.Call("DeleteTable", Json::Object().Set("DatabaseName", name.space[0]).Set("Name", name.name)),
        ErrorKind::kNotFound);
  }

  // Glue has no rename, so this makes a second name and drops the first.
  Result<bool> Rename(const TableName& from, const TableName& to, PointerKind kind) override {
    TRY(CheckFits(to));
    const Json table = TRY(TableNamed(from, kind));
    if (MetadataLocationInGlue(table).empty()) return false;
    const Result<bool> created = Create(to, GlueInputOf(table, to.name));
    if (!FailedWith(created, ErrorKind::kCommitUnknown) && !TRY(created))
      return AlreadyExists("{} already exists", ToString(to));
    const Result<bool> renamed = created.and_then([&](bool) -> Result<bool> {
      if (TRY(Get(from, kind)) == MetadataLocationInGlue(table)) return Drop(from, kind);
      return Conflict("another writer committed to {} while it was renamed", ToString(from));
    });
    // The new name goes again only if the old one surely stays.
    if (renamed || (!FailedWith(renamed, ErrorKind::kCommitUnknown) && Drop(to, kind))) return renamed;
    return CommitUnknown(
        "{}; the table may now be both {} and {}, and if so, drop one of them, without PURGE",
        renamed.error().message, ToString(from), ToString(to));
  }

  Status CheckFits(const TableName& name) const override {
    if (IsGlueDatabase(name.space) && IsGlueName(name.name)) return {};
    return Unsupported("Glue's names are in lower case, and its namespaces have one level, unlike {}",
                       ToString(name));
  }

 private:
  // Null if there is none.
  Result<Json> DatabaseNamed(const Namespace& space) {
    if (!IsGlueDatabase(space)) return Json();
    const Result<Json> answer = glue_.Call("GetDatabase", Json::Object().Set("Name", space[0]));
    return TRY(DoneUnless(answer, ErrorKind::kNotFound)) ? (*answer)["Database"] : Json();
  }

  Result<std::vector<Json>> TablesIn(const Namespace& space) {
    return glue_.AllPages("GetTables", Json::Object().Set("DatabaseName", space[0]), "TableList");
  }

  // Null if there is none.
  Result<Json> TableNamed(const TableName& name, PointerKind kind) {
    if (kind == PointerKind::kView || !CheckFits(name)) return Json();
    const Result<Json> answer =
        glue_.Call("GetTable", Json::Object().Set("DatabaseName", name.space[0]).Set("Name", name.name));
    return TRY(DoneUnless(answer, ErrorKind::kNotFound)) ? (*answer)["Table"] : Json();
  }

  Result<bool> Create(const TableName& name, const Json& input) {
    const Json body = Json::Object().Set("DatabaseName", name.space[0]).Set("TableInput", input);
    Result<Json> answer = glue_.Call("CreateTable", body);
    if (FailedWith(answer, ErrorKind::kNotFound))
      answer =
          CreateNamespace(name.space, {}).and_then([&](bool) { return glue_.Call("CreateTable", body); });
    if (FailedWith(answer, ErrorKind::kAlreadyExists) && !TRY(Get(name, PointerKind::kTable)))
      return AlreadyExists("{} already exists in Glue, and is no Iceberg table", ToString(name));
    return DoneUnless(answer, ErrorKind::kAlreadyExists);
  }

  bool skips_archive_;
  GlueClient glue_;
};

}  // namespace

std::unique_ptr<PointerStore> MakeGlueStore(Properties properties, AwsSigner signer, Context context) {
  return std::make_unique<GlueStore>(std::move(properties), std::move(signer), std::move(context));
}

}  // namespace bergy
