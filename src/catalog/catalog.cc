#include "catalog/catalog.h"

#include "base/tokens.h"

namespace bergy {

std::string ToString(const TableName& table) {
  return DottedName(table.space) + "." + QuoteNameIfNeeded(table.name);
}

}  // namespace bergy
