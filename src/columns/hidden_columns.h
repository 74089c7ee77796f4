// The columns that every table has and that `*` leaves out, with the ids that the spec reserves for them.
#pragma once

#include <vector>

#include "bergy/schema.h"
#include "schema/format_versions.h"

namespace bergy {

inline constexpr int kFileColumnId = 2147483646;
inline constexpr int kPositionColumnId = 2147483645;
inline constexpr int kSpecIdColumnId = 2147483643;
inline constexpr int kPartitionColumnId = 2147483642;
inline constexpr int kRowIdColumnId = 2147483540;
inline constexpr int kLastUpdatedColumnId = 2147483539;
inline std::vector<Field> AddressColumns() {
  return {{kFileColumnId, "_file", {TypeId::kString}, true},
          {kPositionColumnId, "_pos", {TypeId::kLong}, true}};
}

inline std::vector<Field> LineageColumns() {
  return {{kRowIdColumnId, "_row_id", {TypeId::kLong}},
          {kLastUpdatedColumnId, "_last_updated_sequence_number", {TypeId::kLong}}};
}

}  // namespace bergy
