// Finding snapshots: by ancestry, by time and by what a user calls them. Walks up the parents end, because
// parsing and Apply both refuse a cycle.
#pragma once

#include "metadata/table_metadata.h"
#include "schema/calendar.h"

namespace bergy {

// The snapshot and its ancestors that have not expired, newest first. Null gives none.
std::vector<const Snapshot*> Ancestors(const TableMetadata& table, const Snapshot* snapshot);

// A state of a table to read. Points into the metadata.
struct TableVersion {
  const Snapshot* snapshot = nullptr;  // Null for a table that has none yet.
  const Schema* schema = nullptr;      // A branch has the table's; a tag or a past snapshot has its own.
};

TableVersion CurrentVersion(const TableMetadata& table);
Result<TableVersion> VersionById(const TableMetadata& table, int64_t snapshot_id);
// What was current then, by the snapshot log. `zone` is for the error's message.
Result<TableVersion> VersionAtTime(const TableMetadata& table, int64_t timestamp_ms, const TimeZone& zone);
// A ref's name or a snapshot's id.
Result<TableVersion> VersionByName(const TableMetadata& table, std::string_view name);
// Any of them, as VersionName describes.
Result<TableVersion> ResolveVersion(const TableMetadata& table, std::string_view name, const TimeZone& zone);

// The id of the one snapshot whose wap.id this is.
Result<int64_t> SnapshotStagedAs(const TableMetadata& table, std::string_view wap_id);

// The snapshots after `from` up to `to`, oldest first. Gives kConflict if the one no longer leads to the
// other.
Result<std::vector<const Snapshot*>> SnapshotsSince(const TableMetadata& table, std::optional<int64_t> from,
                                                    const Snapshot* to);

}  // namespace bergy
