#include "table/configuration.h"

#include <unistd.h>
#include <yaml-cpp/yaml.h>

#include <cstdlib>
#include <filesystem>

#include "base/text.h"
#include "cloud/stores.h"
#include "storage/location.h"
#include "table/open_catalog.h"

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

// Keys are in lower case, as PyIceberg takes them. A map's own members win over those that it merges in.
void Flatten(const YAML::Node& node, const std::string& key, Properties& properties, int depth = 0) {
  constexpr int kDeepest = 20;
  if (node.IsScalar()) properties.emplace(key, node.Scalar());
  if (!node.IsMap() || depth == kDeepest) return;
  for (const auto& member : node) {
    if (member.first.Scalar() != "<<")
      Flatten(member.second, (key.empty() ? "" : key + ".") + Lower(member.first.Scalar()), properties,
              depth + 1);
  }
  const YAML::Node merged = node["<<"];
  if (!merged) return;
  Flatten(merged, key, properties, depth + 1);
  for (size_t i = 0; merged.IsSequence() && i < merged.size(); ++i)
    Flatten(merged[i], key, properties, depth + 1);
}

// A catalog that is not understood must not pass for the warehouse's own, where tables would be made anew.
Status SettleKind(const std::string& name, Properties& properties) {
  std::string type = Lower(FirstOf(properties, {"type"}));
  const std::string implementation = FirstOf(properties, {"py-catalog-impl", "catalog-impl"});
  for (const char* known : {"glue", "rest", "sql", "jdbc"}) {
    if (Lower(implementation).ends_with(std::format(".{}catalog", known))) type = known;
  }
  if (type.empty()) type = implementation;
  if (type == "glue") properties["uri"] = "glue:";
  if (type == "glue" || (type == "bucket" && IsS3Location(FirstOf(properties, {"warehouse"})))) return {};
  if (!std::ranges::contains(std::array<std::string_view, 5>{"", "rest", "sql", "jdbc", "bucket"}, type))
    return Unsupported("catalog {} is of the type {}, which is not supported", name, type);
  if (properties.contains("uri")) return {};
  return Invalid("catalog {} needs a uri, or type: glue, or type: bucket with a warehouse on S3", name);
}

// PyIceberg's PYICEBERG_CATALOG__NAME__S3__ACCESS_KEY_ID is s3.access-key-id.
Properties PropertiesInEnvironment(const std::string& name) {
  Properties properties;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    std::string key = Lower(variable.substr(0, variable.find('=')));
    for (size_t at = key.find("__"); at != std::string::npos; at = key.find("__")) key.replace(at, 2, ".");
    std::ranges::replace(key, '_', '-');
    std::string start = "pyiceberg-catalog." + Lower(name) + ".";
    std::ranges::replace(start, '_', '-');
    if (key.starts_with(start))
      properties[key.substr(start.size())] = variable.substr(variable.find('=') + 1);
  }
  return properties;
}

Result<std::shared_ptr<ManifestCache>> MakeManifestCache(const Properties& properties,
                                                         const Context& context) {
  constexpr int64_t kUsualBytes = 256'000'000;
  const auto size = properties.find(kManifestCacheKey);
  const int64_t bytes = size == properties.end() ? std::min(kUsualBytes, context.WorkingMemory() / 8)
                                                 : TRY(At(kManifestCacheKey, ParseByteSize(size->second)));
  return bytes == 0 ? nullptr : std::make_shared<ManifestCache>(bytes);
}

// From the first file that has it. PyIceberg's variables win over that.
Result<Properties> NamedCatalogProperties(const std::string& name) {
  std::vector<std::string> names;
  Properties from_environment = PropertiesInEnvironment(name);
  for (const std::string& path : ConfigurationFiles()) {
    std::error_code error;
    if (!std::filesystem::exists(path, error)) continue;
    Properties properties;
    TRY(At(path, Catching(ErrorKind::kInvalid, [&] {
             for (const auto& catalog : YAML::LoadFile(path)["catalog"]) {
               if (EqualsIgnoreCase(names.emplace_back(catalog.first.Scalar()), name))
                 Flatten(catalog.second, "", properties);
             }
             return Status();
           })));
    if (properties.empty()) continue;
    from_environment.merge(properties);
    break;
  }
  if (!from_environment.empty()) return from_environment;
  // It may be a connection string, with a password.
  if (name.contains('='))
    return Invalid("--catalog takes a name or a URI, such as postgresql://USER@HOST/DATABASE");
  return NotFound("no catalog {} in .bergy.yaml or .pyiceberg.yaml{}", name, Suggestion(name, names));
}

// Other keys may be meant for another program or a server, so only a near miss is worth a word.
void WarnOfMisspeltSettings(const Properties& settings, const Context& context) {
  static const std::vector<std::string> kKnown = Split(
      "uri warehouse catalog-name fsync spill.dir manifest-cache.size ssl.cabundle jdbc.user jdbc.password "
      "token credential oauth2-server-uri scope audience resource rest.sigv4-enabled rest.signing-region "
      "rest.signing-name auth.type ssl.client.cert ssl.client.key http.timeout rest-page-size "
      "rest-scan-planning-timeout glue.region glue.endpoint glue.id glue.skip-archive s3.anonymous "
      "s3.access-key-id s3.secret-access-key s3.session-token s3.profile-name s3.role-arn s3.endpoint "
      "s3.region s3.path-style-access s3.force-virtual-addressing s3.proxy-uri s3.connect-timeout "
      "s3.request-timeout s3.sse.type s3.sse.key gcs.oauth2.token gcs.no-auth adls.sas-token "
      "adls.account-key adls.tenant-id adls.client-id adls.client-secret",
      ' ');
  for (const auto& [key, value] : settings) {
    const std::string hint = std::ranges::contains(kKnown, key) ? "" : Suggestion(key, kKnown, 1);
    if (!hint.empty()) context.Warn(std::format("bergy has no setting {}{}", key, hint));
  }
}

}  // namespace

Result<WarehouseState> OpenWarehouseState(const Options& options) {
  const bool is_named = !options.catalog.empty() && !options.catalog.contains(':');
  Options merged = options;
  Properties& properties = merged.properties;
  if (is_named) properties.merge(TRY(NamedCatalogProperties(options.catalog)));
  if (!is_named && !options.catalog.empty()) properties["uri"] = options.catalog;
  if (!options.warehouse.empty()) properties["warehouse"] = options.warehouse;
  if (is_named) TRY(SettleKind(options.catalog, properties));
  properties.emplace("catalog-name", is_named ? options.catalog : "bergy");
  std::string& fsync = properties.emplace("fsync", "true").first->second;
  fsync = Lower(fsync);
  if (fsync != "true" && fsync != "false")
    return Invalid("fsync must be true or false, not {}", Excerpt(fsync));

  std::vector<Relocation> relocations = options.relocations;
  for (Relocation& relocation : relocations) relocation.to = CanonicalLocation(relocation.to);
  const Context context = TRY(MakeContext(merged));
  WarnOfMisspeltSettings(options.properties, context);
  const StorageMaker make_storage = [local = MakeLocalStorage(fsync == "true"), relocations,
                                     context](SettingsSource settings) {
    return MakeRelocatedStorage(MakeAnyStorage(local, std::move(settings), context), relocations);
  };
  WarehouseState state{.catalog_name = properties["catalog-name"],
                       .storage = make_storage([properties] { return properties; }),
                       .context = context,
                       .manifest_cache = TRY(MakeManifestCache(properties, context))};
  state.catalog = TRY(OpenCatalog(properties, state.storage, make_storage, context));
  state.settings = TRY(Anchored(properties));
  return state;
}

}  // namespace bergy
