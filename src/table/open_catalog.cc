#include "table/open_catalog.h"

#include <filesystem>

#include "base/secrets.h"
#include "base/text.h"
#include "catalog/bucket_store.h"
#include "catalog/glue_store.h"
#include "catalog/jdbc_store.h"
#include "catalog/postgres.h"
#include "cloud/aws.h"
#include "cloud/stores.h"
#include "storage/location.h"

namespace bergy {
namespace {

bool IsRestUri(std::string_view uri) { return uri.starts_with("http://") || uri.starts_with("https://"); }

bool IsGlue(const Properties& properties) {
  return FirstOf(properties, {"uri"}) == "glue:" || Lower(FirstOf(properties, {"type"})) == "glue";
}

bool IsShared(const Properties& properties) {
  const std::string uri = FirstOf(properties, {"uri"});
  return IsRestUri(uri) || IsPostgresUri(uri) || IsGlue(properties);
}

// SQLAlchemy's sqlite:///relative and sqlite:////absolute, or JDBC's jdbc:sqlite:path.
Result<std::string> SqlitePathOf(std::string_view uri) {
  uri = uri.substr(0, uri.find('?'));  // The options are another driver's.
  for (const std::string_view prefix : {"sqlite:///", "sqlite+pysqlite:///", "jdbc:sqlite:"}) {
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
  const std::string_view address = uri.substr(0, uri.find('/'));
  if (ParseNumber<int>(address.substr(address.rfind(':') + 1)) && !uri.contains('@'))
    return Unsupported("catalog {0} needs a scheme; for a REST catalog, say http://{0} or https://{0}",
                       address);
  // The rest of a URI may hold a password.
  return Unsupported(
      "catalogs of the kind {}: are not supported; bergy has SQLite, PostgreSQL, REST and Glue",
      uri.substr(0, uri.find(':')));
}

}  // namespace

std::string WarehouseIn(const Properties& properties) {
  const std::string given = FirstOf(properties, {"warehouse"});
  if (!given.empty()) return CanonicalLocation(given);
  // A catalog that others share must not be given tables in whatever folder this happens to run in.
  return IsShared(properties) ? "" : CanonicalLocation("warehouse");
}

Result<std::string> SqliteFileIn(const Properties& properties) {
  const std::string uri = FirstOf(properties, {"uri"});
  if (IsShared(properties)) return "";
  if (!uri.empty()) return SqlitePathOf(uri);
  const std::string warehouse = WarehouseIn(properties);
  return LocalPath(warehouse) ? JoinPath(warehouse, "catalog.db") : "";
}

Result<Properties> Anchored(Properties properties) {
  // A server's warehouse is a name.
  if (IsRestUri(FirstOf(properties, {"uri"}))) return properties;
  if (!IsShared(properties) && !FirstOf(properties, {"uri"}).empty())
    properties["uri"] = "sqlite:///" + TRY(SqliteFileIn(properties));
  if (std::string warehouse = WarehouseIn(properties); !warehouse.empty())
    properties["warehouse"] = std::move(warehouse);
  return properties;
}

Result<std::shared_ptr<Catalog>> OpenCatalog(const Properties& properties,
                                             const std::shared_ptr<Storage>& storage,
                                             const StorageMaker& make_storage, const Context& context,
                                             const Confiner& confine) {
  const std::string uri = FirstOf(properties, {"uri"});
  const std::string name = FirstOf(properties, {"catalog-name"});
  if (IsRestUri(uri))
    return MakeRestCatalog({properties, make_storage,
                            [](const Properties& settings) { return MakeAwsSigner("rest", settings); },
                            context});
  TRY(RefuseSecretIn(FirstOf(properties, {"warehouse"})));
  const std::string warehouse = WarehouseIn(properties);
  const std::string database = TRY(SqliteFileIn(properties));
  std::string home(ParentOf(database));
  std::unique_ptr<PointerStore> store;
  if (IsGlue(properties)) {
    store = MakeGlueStore(properties, TRY(MakeAwsSigner("glue", properties)), context);
  } else if (IsPostgresUri(uri)) {
    store = MakeJdbcStore(MakePostgres(uri, properties), name);
  } else if (!database.empty()) {
    store = MakeSqliteStore({database, name, home == warehouse, FirstOf(properties, {"fsync"}) == "true"});
  } else if (IsS3Location(warehouse)) {
    home = warehouse;
    store = MakeBucketStore(TRY(OpenS3([properties] { return properties; }, context)), storage, warehouse,
                            context);
  } else {
    return Unsupported("a warehouse on {}: needs --catalog; only on S3 can it hold its own",
                       SchemeOf(warehouse));
  }
  return MakePointerCatalog(std::move(store), {warehouse, home, storage, confine});
}

}  // namespace bergy
