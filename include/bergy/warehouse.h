// The way in: a catalog of tables and the storage under them.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/options.h"
#include "bergy/result.h"
#include "bergy/schema.h"
#include "bergy/table.h"
#include "bergy/transaction.h"
#include "bergy/view.h"

namespace bergy {

struct WarehouseState;

struct TableDefinition {
  Schema schema;             // Field ids are assigned afresh.
  std::string partition_by;  // "day(ts), bucket(16, id)"
  std::string sort_by;       // "ts DESC, id"
  Properties properties;     // "format-version" chooses the format; the default is 2.
  std::string location;      // Empty: WAREHOUSE/namespace/table.
};

// Cheap to copy and safe to share between threads. It stays open while a copy lives, or a table, transaction
// or session that came from one. Nothing is created on disk before a first write.
//
// Names are dotted, as in SQL: "db", "db.events", "db.`odd name`". An exact match wins; failing that,
// case is ignored.
class Warehouse {
 public:
  // Keeps copies of the options' callbacks, so what they refer to must outlive it and all its readers.
  static Result<Warehouse> Open(const Options& options = {});

  // From all their sources, secrets too. As Options::properties they open this warehouse from any folder.
  Properties Settings() const;
  // The same warehouse, with this in the place of Options::cancel for all that is started from it. Only the
  // flag that it was opened with can cut short a request to a REST catalog.
  Warehouse CancelledBy(std::shared_ptr<const std::atomic<bool>> cancel) const;

  Result<std::vector<std::string>> ListNamespaces() const;  // At every level, sorted.
  Status CreateNamespace(std::string_view name, const Properties& properties = {}) const;
  Status DropNamespace(std::string_view name) const;  // It must be empty.
  Result<Properties> NamespaceProperties(std::string_view name) const;
  Status UpdateNamespaceProperties(std::string_view name, const Properties& set,
                                   const std::vector<std::string>& remove = {}) const;

  Result<std::vector<std::string>> ListTables(std::string_view name_space) const;  // Full names, sorted.
  // A name with a "/" outside quotes is the path of a table's folder or metadata file.
  Result<Table> LoadTable(std::string_view name) const;
  // Creates the namespace too, if it is missing.
  Result<Table> CreateTable(std::string_view name, const TableDefinition& definition) const;
  // The table appears, with whatever was added to the transaction, when that commits.
  Result<Transaction> StageTable(std::string_view name, const TableDefinition& definition) const;
  // The same in the place of an existing table, whose snapshots and properties are kept.
  Result<Transaction> StageReplacement(std::string_view name, const TableDefinition& definition) const;
  // Puts an existing table into the catalog, by the path of a metadata file or of its folder.
  Result<Table> RegisterTable(std::string_view name, const std::string& path) const;

  Status RenameTable(std::string_view from, std::string_view to) const;
  // Files stay unless `purge`, which deletes those that the table refers to in its own folders.
  Status DropTable(std::string_view name, bool purge = false) const;

  Result<std::vector<std::string>> ListViews(std::string_view name_space) const;  // Full names, sorted.
  // Of a view's texts, bergy's own, or else Spark's, or else the first.
  Result<View> LoadView(std::string_view name) const;
  // The query is not checked. A view that is replaced keeps its history and its other properties.
  Status CreateView(std::string_view name, const View& view, bool or_replace = false) const;
  Status UpdateViewProperties(std::string_view name, const Properties& set,
                              const std::vector<std::string>& remove = {}) const;
  Status RenameView(std::string_view from, std::string_view to) const;
  Status DropView(std::string_view name) const;

  // For the library's own modules.
  explicit Warehouse(std::shared_ptr<const WarehouseState> state) : state_(std::move(state)) {}
  const WarehouseState& state() const { return *state_; }

 private:
  std::shared_ptr<const WarehouseState> state_;
};

}  // namespace bergy
