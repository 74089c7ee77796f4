// The steps that change a table's layout, its properties or its files.
#pragma once

#include "commit/conflicts.h"
#include "commit/definition.h"
#include "commit/pending_commit.h"

namespace bergy {

// Updates worked out on `base` that give out ids. Files written after them use those ids, so they are a
// conflict if another writer has changed the schema, the partitioning or the sort order meanwhile.
Intent LayoutIntent(const TableMetadata& base, std::vector<Update> updates);

Intent SetPropertiesIntent(Properties properties);
Intent RemovePropertiesIntent(std::vector<std::string> keys);

Intent SnapshotIntent(SnapshotEdit edit, Context context, const ConflictRules& rules = {});

// For an edit that found nothing to change. It makes no snapshot, but the transaction's other steps commit
// only if it would still find nothing.
Intent UnchangedIntent(SnapshotEdit edit, const ConflictRules& rules);

}  // namespace bergy
