// What a catalog must keep if bergy does the rest: for each table, the location of its metadata file.
#pragma once

#include "catalog/catalog.h"

namespace bergy {

// Safe to use from several threads at once. Each call is atomic.
class PointerStore {
 public:
  virtual ~PointerStore() = default;

  // At every level, sorted. A namespace exists if it has properties, tables or namespaces.
  virtual Result<std::vector<Namespace>> ListNamespaces() = 0;
  // False if it exists.
  virtual Result<bool> CreateNamespace(const Namespace& space, const Properties& properties) = 0;
  // False if it is not empty.
  virtual Result<bool> DropNamespace(const Namespace& space) = 0;
  virtual Result<Properties> NamespaceProperties(const Namespace& space) = 0;
  virtual Status UpdateNamespaceProperties(const Namespace& space, const Properties& set,
                                           const std::vector<std::string>& remove) = 0;

  virtual Result<std::vector<std::string>> ListTables(const Namespace& space) = 0;
  virtual Result<std::optional<std::string>> Get(const TableName& table) = 0;
  // Points the table at `next` if it points at `expected`; an empty `expected` creates it. False if it
  // pointed elsewhere. An error is kCommitUnknown unless the pointer surely did not move.
  virtual Result<bool> Swap(const TableName& table, const std::string& expected, const std::string& next) = 0;
  // False if there is no such table.
  virtual Result<bool> Drop(const TableName& table) = 0;
  // False if there is no such table; kAlreadyExists if the new name is taken.
  virtual Result<bool> Rename(const TableName& from, const TableName& to) = 0;

  // The folders that a store kept in a folder has been written in, this one aside.
  virtual Result<std::vector<std::string>> FormerHomes() { return {}; }
  virtual Status AddFormerHome(const std::string& /*folder*/) { return {}; }
};

struct PointerCatalogOptions {
  std::string warehouse;  // Where new tables go.
  std::string home;       // The folder of the store itself, if it has one.
  std::shared_ptr<Storage> storage;
};

std::shared_ptr<Catalog> MakePointerCatalog(std::unique_ptr<PointerStore> store,
                                            PointerCatalogOptions options);

}  // namespace bergy
