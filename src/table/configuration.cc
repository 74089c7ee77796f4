#include "table/configuration.h"

#include <yaml-cpp/yaml.h>

#include <cstdlib>
#include <filesystem>

#include "base/text.h"
#include "catalog/sqlite_store.h"
#include "storage/location.h"

namespace bergy {
namespace {

std::vector<std::string> ConfigurationFiles() {
  const auto in_variable = [](const char* variable, const char* name) {
    const char* folder = std::getenv(variable);
    return folder == nullptr ? "" : JoinPath(folder, name);
  };
  return {".bergy.yaml", in_variable("HOME", ".bergy.yaml"), in_variable("PYICEBERG_HOME", ".pyiceberg.yaml"),
          in_variable("HOME", ".pyiceberg.yaml"), ".pyiceberg.yaml"};
}

void Flatten(const YAML::Node& node, const std::string& key, Properties& properties) {
  if (node.IsScalar()) properties[key] = node.Scalar();
  if (!node.IsMap()) return;
  for (const auto& member : node)
    Flatten(member.second, (key.empty() ? "" : key + ".") + member.first.Scalar(), properties);
}

// SQLAlchemy's sqlite:///relative and sqlite:////absolute, or JDBC's jdbc:sqlite:path.
Result<std::string> SqlitePathOf(std::string_view uri) {
  for (const std::string_view prefix : {"sqlite:///", "jdbc:sqlite:"}) {
    if (!uri.starts_with(prefix) || uri.size() == prefix.size()) continue;
    const std::string path(uri.substr(prefix.size()));
    // People write sqlite:///tmp/w/catalog.db and mean /tmp, as they would with file://.
    const std::string first_folder = path.substr(0, path.find('/'));
    std::error_code error;
    const bool means_root = prefix.ends_with('/') && path.contains('/') && !first_folder.empty() &&
                            !std::filesystem::exists(first_folder, error) &&
                            std::filesystem::is_directory("/" + first_folder, error);
    return CanonicalLocation(means_root ? "/" + path : path);
  }
  // The rest of a URI may hold a password.
  return Unsupported("catalogs of the kind {}: are not supported yet; use sqlite:///PATH",
                     uri.substr(0, uri.find(':')));
}

std::string ValueOr(const Properties& properties, std::string_view key, const std::string& fallback) {
  const auto found = properties.find(key);
  return found == properties.end() ? fallback : found->second;
}

}  // namespace

Result<Properties> NamedCatalogProperties(const std::string& name) {
  std::vector<std::string> names;
  for (const std::string& path : ConfigurationFiles()) {
    std::error_code error;
    if (!std::filesystem::exists(path, error)) continue;
    Properties properties;
    TRY(At(path, Catching(ErrorKind::kInvalid, [&] {
             for (const auto& catalog : YAML::LoadFile(path)["catalog"]) {
               if (names.emplace_back(catalog.first.Scalar()) == name)
                 Flatten(catalog.second, "", properties);
             }
             return Status();
           })));
    if (!properties.empty()) return properties;
  }
  return NotFound("no catalog {} in .bergy.yaml or .pyiceberg.yaml{}", name, Suggestion(name, names));
}

Result<WarehouseState> OpenWarehouseState(const Options& options) {
  const bool is_named = !options.catalog.empty() && !options.catalog.contains(':');
  Options merged = options;
  if (is_named) merged.properties.merge(TRY(NamedCatalogProperties(options.catalog)));
  const Properties& properties = merged.properties;

  const std::string fsync = Lower(ValueOr(properties, "fsync", "true"));
  if (fsync != "true" && fsync != "false")
    return Invalid("fsync must be true or false, not {}", Excerpt(fsync));
  const std::string warehouse = CanonicalLocation(
      options.warehouse.empty() ? ValueOr(properties, "warehouse", "warehouse") : options.warehouse);
  const std::string uri =
      is_named ? ValueOr(properties, "uri", ValueOr(properties, "type", "unknown") + ":") : options.catalog;
  if (uri.empty() && !LocalPath(warehouse))
    return Unsupported("a warehouse on {}: is not supported yet", SchemeOf(warehouse));
  const std::string database = uri.empty() ? JoinPath(warehouse, "catalog.db") : TRY(SqlitePathOf(uri));

  std::vector<Relocation> relocations = options.relocations;
  for (Relocation& relocation : relocations) relocation.to = CanonicalLocation(relocation.to);
  WarehouseState state{
      .catalog_name = ValueOr(properties, "catalog-name", is_named ? options.catalog : "bergy"),
      .storage = MakeRelocatedStorage(MakeLocalStorage(fsync == "true"), std::move(relocations)),
      .context = TRY(MakeContext(merged))};
  const std::string home(ParentOf(database));
  state.catalog =
      MakePointerCatalog(MakeSqliteStore({database, state.catalog_name, home == warehouse, fsync == "true"}),
                         {warehouse, home, state.storage});
  return state;
}

}  // namespace bergy
