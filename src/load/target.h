// The table that `load` and `ingest` write to, as their options describe it.
#pragma once

#include "bergy/load.h"
#include "schema/convert.h"

namespace bergy {

struct Target {
  Table table;
  std::string branch;
};
// Takes db.t.branch_audit too. Nothing if there is no such table. Fails if the table is not laid out as the
// options say.
Result<std::optional<Target>> FindTarget(const Warehouse& warehouse, std::string_view name,
                                         const LoadOptions& options);

int FormatVersionOfNew(const LoadOptions& options);
inline TableDefinition DefinitionOf(Schema schema, const LoadOptions& options) {
  return {std::move(schema), options.partition_by, options.sort_by, options.properties};
}

// For values that come as text.
Result<ConversionRules> TextConversion(const LoadOptions& options);

// Points to --evolve, if the error is about a column that the table lacks.
Error WithEvolveHint(Error error);
// Says in the words of a load what to do about a value that its column would round or cut.
Error WithTypeHint(Error error, const LoadOptions& options);

}  // namespace bergy
