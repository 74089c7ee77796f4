// The steps that change only metadata, and a table's creation.
#pragma once

#include "commit/pending_commit.h"

namespace bergy {

// Field ids are assigned afresh. "format-version" among the properties chooses the format.
Result<std::vector<Update>> CreationUpdates(Schema schema, std::string_view partition_by,
                                            std::string_view sort_by, Properties properties,
                                            const std::string& location);

Intent SetPropertiesIntent(Properties properties);
Intent RemovePropertiesIntent(std::vector<std::string> keys);
Intent SetSortOrderIntent(std::string order);
Intent SetCurrentSnapshotIntent(int64_t snapshot_id, bool must_be_ancestor);
Intent SnapshotIntent(SnapshotEdit edit, Context context);

}  // namespace bergy
