#include "scan/scan_spec.h"

namespace bergy {

std::vector<Field> HiddenColumns() {
  return {{kFileColumnId, "_file", {TypeId::kString}, true},
          {kPositionColumnId, "_pos", {TypeId::kLong}, true},
          {kSpecIdColumnId, "_spec_id", {TypeId::kInt}, true}};
}

}  // namespace bergy
