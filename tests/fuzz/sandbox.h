// A warehouse whose files are in memory, so that no location in an input reaches the disk or the network.
#pragma once

#include "bergy/bergy.h"
#include "script.h"
#include "support.h"
#include "table/open_catalog.h"
#include "table/state.h"

namespace bergy {

class Sandbox {
 public:
  // What Fresh starts from is what this script leaves.
  explicit Sandbox(std::string_view script = "") {
    const Warehouse warehouse = Fresh();
    Must(RunScript(warehouse, script));
    Storage& storage = *warehouse.state().storage;
    for (const ListedFile& file : Must(storage.List("")))
      files_[file.location] = Must(ReadWhole(storage, file.location));
    if (!script.empty()) std::filesystem::copy_file(folder_ / "catalog.db", folder_ / "saved.db");
  }

  const Properties& files() const { return files_; }
  std::string operator/(const std::string& name) const { return folder_ / name; }

  // The one before must be gone.
  Warehouse Fresh(std::shared_ptr<const std::atomic<bool>> cancel = nullptr) const {
    std::filesystem::remove(folder_ / "catalog.db");
    if (!files_.empty()) std::filesystem::copy_file(folder_ / "saved.db", folder_ / "catalog.db");
    WarehouseState state = Must(Warehouse::Open({.warehouse = folder_.path(),
                                                 .properties = {{"fsync", "false"}},
                                                 .threads = 1,
                                                 .memory_limit = 400'000'000,
                                                 .cancel = std::move(cancel)}))
                               .state();
    state.storage = MakeMemoryStorage();
    for (const auto& [location, bytes] : files_) Must(PutWhole(*state.storage, location, bytes));
    state.catalog = Must(OpenCatalog(state.settings, state.storage, nullptr, state.context));
    return Warehouse(std::make_shared<const WarehouseState>(std::move(state)));
  }

 private:
  TemporaryFolder folder_;
  Properties files_;  // By location.
};

}  // namespace bergy
