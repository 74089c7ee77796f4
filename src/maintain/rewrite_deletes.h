// Restating deletes without touching a data file.
#pragma once

#include "bergy/maintenance.h"

namespace bergy {

// Those that apply to no data file, of both kinds.
Result<Rewritten> RemoveDanglingDeletes(const Table& table, std::string_view branch, bool dry_run);

}  // namespace bergy
