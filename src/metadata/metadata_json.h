// Table metadata to and from the text of a metadata file.
#pragma once

#include "metadata/table_metadata.h"

namespace bergy {

Result<TableMetadata> ParseTableMetadata(std::string text);
std::string SerializeTableMetadata(const TableMetadata& table);

Json ToJson(const SnapshotRef& ref);
Result<SnapshotRef> RefFromJson(const Json& json);
Result<std::shared_ptr<const Snapshot>> SnapshotFromJson(const Json& json);

Result<SnapshotDetails> DetailsOf(const Snapshot& snapshot);
// A number in the summary, such as "total-records", if it is there and is possible.
std::optional<int64_t> SummaryCount(const Properties& summary, std::string_view key);
std::optional<int64_t> SummaryCount(const Snapshot& snapshot, std::string_view key);
// Fills in `snapshot.json`.
Snapshot MakeSnapshot(Snapshot snapshot, const SnapshotDetails& details, int format_version);

// All else in its JSON stays.
Result<Snapshot> WithManifestList(Snapshot snapshot, const std::string& location);

}  // namespace bergy
