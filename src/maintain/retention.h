// Which snapshots and refs are old enough to go, by the rules of the spec.
#pragma once

#include <set>
#include "bergy/maintenance.h"
#include "metadata/table_metadata.h"

namespace bergy {

struct Expiry {
  std::set<int64_t> snapshots;
  std::vector<std::string> refs;
};

Result<Expiry> ChooseExpiry(const TableMetadata& table, const ExpireOptions& options, int64_t now_ms);

// What Maintain expires.
Result<ExpireOptions> UsualExpiry(const TableMetadata& table, const MaintainOptions& options, int64_t now_ms);

}  // namespace bergy
