// From options and configuration files to an open catalog.
#pragma once

#include "table/state.h"

namespace bergy {

Result<WarehouseState> OpenWarehouseState(const Options& options);

}  // namespace bergy
