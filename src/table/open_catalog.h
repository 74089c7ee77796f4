// From a catalog's properties to the catalog. Nothing is reached before its first use.
#pragma once

#include "catalog/pointer_store.h"
#include "catalog/rest_catalog.h"

namespace bergy {

// "uri" says which kind it is. Without it, the catalog is kept in the warehouse.
Result<std::shared_ptr<Catalog>> OpenCatalog(const Properties& properties,
                                             const std::shared_ptr<Storage>& storage,
                                             const StorageMaker& make_storage, const Context& context,
                                             const Confiner& confine = nullptr);

// Makes the paths of the warehouse and of a SQLite catalog absolute.
Result<Properties> Anchored(Properties properties);

// Where new tables go. Empty if that was not said, and the catalog is shared.
std::string WarehouseIn(const Properties& properties);
// The file of a SQLite catalog. Empty for any other kind.
Result<std::string> SqliteFileIn(const Properties& properties);

}  // namespace bergy
