#include "catalog/jdbc_store.h"

#include <algorithm>
#include <functional>
#include <mutex>
#include <set>

#include "base/text.h"
#include "base/together.h"
#include "catalog/sqlite.h"
#include "storage/location.h"

namespace bergy {
namespace {

std::vector<std::string> CatalogTableStatements() {
  const std::string name = std::format("VARCHAR({})", kJdbcNameWidth);
  const std::string value = std::format("VARCHAR({})", kJdbcValueWidth);
  return {std::format("CREATE TABLE IF NOT EXISTS iceberg_tables (catalog_name {0} NOT NULL, "
                      "table_namespace {0} NOT NULL, table_name {0} NOT NULL, "
                      "metadata_location {1}, previous_metadata_location {1}, iceberg_type VARCHAR(5), "
                      "PRIMARY KEY (catalog_name, table_namespace, table_name))",
                      name, value),
          std::format("CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (catalog_name {0} NOT NULL, "
                      "namespace {0} NOT NULL, property_key {0}, property_value {1}, "
                      "PRIMARY KEY (catalog_name, namespace, property_key))",
                      name, value)};
}

// The property by which a namespace with no other exists.
constexpr std::string_view kExistsKey = "exists";

// Statements get the catalog's name as ?1, then the namespace and the table's name if they have them.
constexpr std::string_view kThisTable = "catalog_name = ?1 AND table_namespace = ?2 AND table_name = ?3";

std::string TypeLiteral(PointerKind kind) { return kind == PointerKind::kView ? "'VIEW'" : "'TABLE'"; }

class JdbcStore final : public PointerStore {
 public:
  // The options' path is empty for a server.
  JdbcStore(std::unique_ptr<SqlDatabase> database, SqliteStoreOptions options)
      : options_(std::move(options)), database_(std::move(database)) {}

  Result<std::vector<Namespace>> ListNamespaces() override {
    const std::scoped_lock lock(mutex_);
    const std::set<Namespace> spaces = TRY(Namespaces());
    return std::vector(spaces.begin(), spaces.end());
  }

  Result<bool> CreateNamespace(const Namespace& space, const Properties& properties) override {
    return Write([&]() -> Result<bool> {
      if (TRY(Namespaces()).contains(space)) return false;
      TRY(PutProperties(space, properties));
      return true;
    });
  }

  Result<bool> DropNamespace(const Namespace& space) override {
    return Write([&]() -> Result<bool> {
      const std::set<Namespace> spaces = TRY(Namespaces());
      const auto next = spaces.upper_bound(space);
      if (next != spaces.end() && next->size() > space.size() &&
          std::equal(space.begin(), space.end(), next->begin())) {
        return false;
      }
      if (!TRY(Run("SELECT 1 FROM iceberg_tables WHERE catalog_name = ?1 AND table_namespace = ?2", space))
               .empty()) {
        return false;
      }
      TRY(Run("DELETE FROM iceberg_namespace_properties WHERE catalog_name = ?1 AND namespace = ?2", space));
      return true;
    });
  }

  Result<Properties> NamespaceProperties(const Namespace& space) override {
    const std::scoped_lock lock(mutex_);
    Properties properties;
    for (auto& row : TRY(Read("iceberg_namespace_properties", "property_key, property_value",
                              "catalog_name = ?1 AND namespace = ?2", space))) {
      if (row[0] != kExistsKey) properties[row[0]] = std::move(row[1]);
    }
    return properties;
  }

  Status UpdateNamespaceProperties(const Namespace& space, const Properties& set,
                                   const std::vector<std::string>& remove) override {
    TRY(Write([&]() -> Result<bool> {
      for (const std::string& key : remove) {
        TRY(
            Run("DELETE FROM iceberg_namespace_properties WHERE catalog_name = ?1 AND namespace = ?2 AND "
                "property_key = ?3",
                space, {key}));
      }
      TRY(PutProperties(space, set));
      return true;
    }));
    return {};
  }

  Result<std::vector<std::string>> List(const Namespace& space, PointerKind kind) override {
    const std::scoped_lock lock(mutex_);
    std::vector<std::string> names;
    const std::string condition = "catalog_name = ?1 AND table_namespace = ?2" + TRY(OnlyOfKind(kind));
    for (auto& row : TRY(Read("iceberg_tables", "table_name", condition, space)))
      names.push_back(std::move(row[0]));
    std::ranges::sort(names);
    return names;
  }

  Result<std::optional<std::string>> Get(const TableName& name, PointerKind kind) override {
    const std::scoped_lock lock(mutex_);
    const SqlDatabase::Rows rows =
        TRY(Read("iceberg_tables", "metadata_location", TRY(ThisOne(kind)), name.space, {name.name}));
    return rows.empty() ? std::nullopt : std::optional(rows[0][0]);
  }

  Result<bool> Swap(std::span<const PointerSwap> swaps) override {
    WaitingSwap own{swaps};
    swappers_.Do(own, [&](std::span<WaitingSwap* const> all) { SwapTogether(all); });
    Result<bool> swapped = std::move(own.outcome);
    // Nothing is on its way to a local file, so a pointer that has not moved by now never will.
    const auto stands = [&](const PointerSwap& swap) {
      return Get(swap.name, swap.kind).transform([](const auto& now) { return now.value_or(""); }) ==
             swap.expected;
    };
    if (FailedWith(swapped, ErrorKind::kCommitUnknown) && !options_.path.empty() &&
        std::ranges::all_of(swaps, stands))
      swapped.error().kind = ErrorKind::kIo;
    return swapped;
  }

  Result<bool> Drop(const TableName& name, PointerKind kind) override {
    return Write([&]() -> Result<bool> {
      return Change("DELETE FROM iceberg_tables WHERE " + TRY(ThisOne(kind)), name, {});
    });
  }

  Result<bool> Rename(const TableName& from, const TableName& to, PointerKind kind) override {
    Result<bool> renamed = Write([&]() -> Result<bool> {
      return Change(
          "UPDATE iceberg_tables SET table_namespace = ?4, table_name = ?5 WHERE " + TRY(ThisOne(kind)), from,
          {Join(to.space, "."), to.name});
    });
    if (FailedWith(renamed, ErrorKind::kAlreadyExists))
      return AlreadyExists("{} already exists", ToString(to));
    return renamed;
  }

  Result<std::vector<std::string>> FormerHomes() override {
    const std::scoped_lock lock(mutex_);
    std::vector<std::string> homes;
    if (options_.path.empty()) return homes;
    for (auto& row : TRY(Read("bergy_warehouse_roots", "root", "true", {}))) {
      if (row[0] != ParentOf(options_.path)) homes.push_back(std::move(row[0]));
    }
    return homes;
  }

  bool IsInFormerHome(std::string_view metadata_folder) override {
    return std::ranges::any_of(FormerHomes().value_or({}), [&](const std::string& home) {
      const std::string path = JoinPath(home, FileNameOf(options_.path));
      JdbcStore original(MakeSqlite(path, /*fsync=*/false), {path, options_.catalog_name});
      const SqlDatabase::Rows rows =
          original.Read("iceberg_tables", "metadata_location", "true", {}).value_or({});
      return std::ranges::any_of(rows, [&](const auto& row) { return ParentOf(row[0]) == metadata_folder; });
    });
  }

 private:
  struct WaitingSwap {
    std::span<const PointerSwap> swaps;
    Result<bool> outcome = false;
  };

  // In one transaction, which is what takes the time.
  void SwapTogether(std::span<WaitingSwap* const> all) {
    const auto swap_each = [&]() -> Result<bool> {
      for (WaitingSwap* each : all) {
        TRY(database_->Run("SAVEPOINT one_swap", {}));
        each->outcome = true;
        for (const PointerSwap& swap : each->swaps) each->outcome = *each->outcome && TRY(SwapOne(swap));
        if (each->outcome == false) TRY(database_->Run("ROLLBACK TO SAVEPOINT one_swap", {}));
      }
      return std::ranges::any_of(all, [](const WaitingSwap* each) { return *each->outcome; });
    };
    const bool alone = all.size() > 1 || std::ranges::contains(all[0]->swaps, "", &PointerSwap::expected);
    const Result<bool> written = Write([&] { return Catching(ErrorKind::kInternal, swap_each); }, alone);
    for (size_t i = 0; i < all.size() && !written; ++i) all[i]->outcome = written;
  }

  // All below are called with the mutex held, but for Write, which takes it.

  Result<bool> HasColumn(const std::string& table, const std::string& column) {
    const std::string key = table + "." + column;
    if (known_columns_.contains(key)) return true;
    if (!TRY(database_->HasColumn(table, column))) return false;
    known_columns_.insert(key);
    return true;
  }

  // The layout before V1 has no views, and no column to tell them from tables.
  Result<std::string> OnlyOfKind(PointerKind kind) {
    if (!TRY(HasColumn("iceberg_tables", "iceberg_type")))
      return kind == PointerKind::kView ? " AND false" : "";
    return std::format(" AND coalesce(iceberg_type, 'TABLE') = {}", TypeLiteral(kind));
  }

  Result<std::string> ThisOne(PointerKind kind) { return std::string(kThisTable) + TRY(OnlyOfKind(kind)); }

  Result<bool> SwapOne(const PointerSwap& swap) {
    if (!swap.moves())
      return Change(
          std::format("UPDATE iceberg_tables SET metadata_location = ?4 WHERE {} AND metadata_location = ?4",
                      kThisTable),
          swap.name, {swap.expected});

    if (!swap.expected.empty()) {
      return Change(std::format("UPDATE iceberg_tables SET metadata_location = ?5, "
                                "previous_metadata_location = ?4 WHERE {} AND metadata_location = ?4",
                                kThisTable),
                    swap.name, {swap.expected, swap.next});
    }
    const bool typed = TRY(HasColumn("iceberg_tables", "iceberg_type"));
    if (!typed && swap.kind == PointerKind::kView)
      return Unsupported("this catalog has the JDBC layout V0, which cannot hold views");
    TRY(PutProperties(swap.name.space, {}));
    return Change(
        std::format("INSERT INTO iceberg_tables (catalog_name, table_namespace, "
                    "table_name, metadata_location{}) VALUES (?1, ?2, ?3, ?4{}) ON CONFLICT DO NOTHING",
                    typed ? ", iceberg_type" : "", typed ? ", " + TypeLiteral(swap.kind) : ""),
        swap.name, {swap.next});
  }

  Result<SqlDatabase::Rows> Run(const std::string& statement, const Namespace& space,
                                std::vector<std::string> more = {}) {
    more.insert(more.begin(), {options_.catalog_name, Join(space, ".")});
    return database_->Run(statement, more);
  }

  // A table that is not there yet has no rows.
  Result<SqlDatabase::Rows> Read(const std::string& table, std::string_view columns,
                                 std::string_view condition, const Namespace& space,
                                 std::vector<std::string> more = {}) {
    if (!TRY(HasColumn(table, ""))) return SqlDatabase::Rows();
    return Run(std::format("SELECT DISTINCT {} FROM {} WHERE {}", columns, table, condition), space,
               std::move(more));
  }

  Result<bool> Change(const std::string& statement, const TableName& table, std::vector<std::string> more) {
    more.insert(more.begin(), table.name);
    TRY(Run(statement, table.space, std::move(more)));
    return database_->changes() == 1;
  }

  Result<std::set<Namespace>> Namespaces() {
    SqlDatabase::Rows rows = TRY(Read("iceberg_tables", "table_namespace", "catalog_name = ?1", {}));
    rows.append_range(TRY(Read("iceberg_namespace_properties", "namespace", "catalog_name = ?1", {})));
    std::set<Namespace> spaces;
    for (const auto& row : rows) {
      for (Namespace space = Split(row[0], '.'); !space.empty(); space.pop_back()) spaces.insert(space);
    }
    return spaces;
  }

  Status PutProperties(const Namespace& space, Properties properties) {
    properties.emplace(kExistsKey, "true");
    for (const auto& [key, value] : properties) {
      TRY(
          Run("INSERT INTO iceberg_namespace_properties (catalog_name, namespace, property_key, "
              "property_value) VALUES (?1, ?2, ?3, ?4) ON CONFLICT (catalog_name, namespace, property_key) "
              "DO UPDATE SET property_value = excluded.property_value",
              space, {key, value}));
    }
    return {};
  }

  Status Prepare() {
    // Whoever finds the tables there need not have the right to make them.
    if (!TRY(HasColumn("iceberg_tables", "")) || !TRY(HasColumn("iceberg_namespace_properties", ""))) {
      for (const std::string& statement : CatalogTableStatements()) TRY(database_->Run(statement, {}));
    }
    if (!options_.travels_with_warehouse) return {};
    TRY(database_->Run("CREATE TABLE IF NOT EXISTS bergy_warehouse_roots (root TEXT NOT NULL PRIMARY KEY)",
                       {}));
    TRY(database_->Run("INSERT OR IGNORE INTO bergy_warehouse_roots VALUES (?1)",
                       {std::string(ParentOf(options_.path))}));
    return {};
  }

  // Runs `work` in a transaction, which is kept only if it returns true.
  Result<bool> Write(const std::function<Result<bool>()>& work, bool alone = true) {
    const std::scoped_lock lock(mutex_);
    Result<bool> outcome = database_->Begin(alone).and_then([&] { return Prepare(); }).and_then(work);
    if (outcome == true) {
      const Status committed = database_->Commit();
      if (committed) return true;
      outcome = Failure(committed.error());
    }
    database_->Rollback();
    known_columns_.clear();
    return outcome;
  }

  SqliteStoreOptions options_;
  Together<WaitingSwap> swappers_;
  std::mutex mutex_;
  std::unique_ptr<SqlDatabase> database_;
  std::set<std::string> known_columns_;
};

}  // namespace

std::unique_ptr<PointerStore> MakeSqliteStore(SqliteStoreOptions options) {
  std::unique_ptr<SqlDatabase> database = MakeSqlite(options.path, options.fsync);
  return std::make_unique<JdbcStore>(std::move(database), std::move(options));
}

std::unique_ptr<PointerStore> MakeJdbcStore(std::unique_ptr<SqlDatabase> database, std::string catalog_name) {
  return std::make_unique<JdbcStore>(
      std::move(database),
      SqliteStoreOptions{.catalog_name = std::move(catalog_name), .travels_with_warehouse = false});
}

}  // namespace bergy
