#include "metadata/history.h"

#include <ranges>
#include <unordered_map>

#include <algorithm>
#include "base/text.h"
#include "metadata/metadata_json.h"
#include "schema/convert.h"

namespace bergy {
namespace {

std::string FormatMillis(int64_t millis, const TimeZone& zone) {
  int64_t micros = 0;
  if (__builtin_mul_overflow(millis, 1000, &micros)) return std::format("{} ms", millis);
  return FormatValue(micros, PrimitiveType(TypeId::kTimestampTz), zone);
}

}  // namespace

std::vector<const Snapshot*> Ancestors(const TableMetadata& table, const Snapshot* snapshot) {
  std::unordered_map<int64_t, const Snapshot*> by_id;
  for (const auto& each : table.snapshots) by_id[each->id] = each.get();
  std::vector<const Snapshot*> ancestors;
  while (snapshot != nullptr) {
    ancestors.push_back(snapshot);
    const auto parent = snapshot->parent_id ? by_id.find(*snapshot->parent_id) : by_id.end();
    snapshot = parent == by_id.end() ? nullptr : parent->second;
  }
  return ancestors;
}

TableVersion CurrentVersion(const TableMetadata& table) { return {table.Head(), &table.schema()}; }

Result<TableVersion> VersionById(const TableMetadata& table, int64_t snapshot_id) {
  const Snapshot* snapshot = table.FindSnapshot(snapshot_id);
  if (snapshot == nullptr) return NotFound("no snapshot {}: it has expired, or never was", snapshot_id);
  const Schema* schema = table.FindSchema(snapshot->schema_id.value_or(table.current_schema_id));
  return TableVersion{snapshot, schema != nullptr ? schema : &table.schema()};
}

Result<TableVersion> VersionAtTime(const TableMetadata& table, int64_t timestamp_ms, const TimeZone& zone) {
  for (const SnapshotLogEntry& entry : std::views::reverse(table.snapshot_log)) {
    if (entry.timestamp_ms <= timestamp_ms) return VersionById(table, entry.snapshot_id);
  }
  const std::string when = FormatMillis(timestamp_ms, zone);
  if (table.snapshot_log.empty()) return NotFound("no snapshot at {}: the table has no history", when);
  return NotFound("no snapshot at {}: the oldest that has not expired is from {}", when,
                  FormatMillis(table.snapshot_log.front().timestamp_ms, zone));
}

Result<TableVersion> VersionByName(const TableMetadata& table, std::string_view name) {
  const std::optional<int64_t> id = ParseId(name);
  const auto ref = table.refs.find(name);
  // As in Spark, a snapshot's id wins over a ref with those digits for a name.
  if (id && (ref == table.refs.end() || table.FindSnapshot(*id) != nullptr)) return VersionById(table, *id);
  if (name == kMainBranch) return CurrentVersion(table);
  if (ref == table.refs.end()) {
    const auto names = std::ranges::to<std::vector<std::string>>(std::views::keys(table.refs));
    return NotFound("no snapshot, branch or tag {}{}", Excerpt(name), Suggestion(name, names));
  }
  if (ref->second.is_branch) return TableVersion{table.Head(name), &table.schema()};
  return VersionById(table, ref->second.snapshot_id);
}

Result<TableVersion> ResolveVersion(const TableMetadata& table, std::string_view name, const TimeZone& zone) {
  if (name.empty()) return CurrentVersion(table);
  const bool looks_like_time = IsDigit(name[0]) && name.contains('-');
  if (!looks_like_time || table.refs.contains(name)) return VersionByName(table, name);
  const Value micros = TRY(ParseValue(name, PrimitiveType(TypeId::kTimestampTz), {Rounding::kDown, zone}));
  return VersionAtTime(table, FloorDiv<int64_t>(std::get<int64_t>(micros), 1000), zone);
}

Result<int64_t> SnapshotStagedAs(const TableMetadata& table, std::string_view wap_id) {
  std::vector<int64_t> ids;
  for (const auto& snapshot : table.snapshots) {
    if (!wap_id.empty() && TRY(DetailsOf(*snapshot)).summary[kWapIdKey] == wap_id)
      ids.push_back(snapshot->id);
  }
  if (ids.empty()) return NotFound("no snapshot was staged as {}", Excerpt(wap_id));
  if (ids.size() > 1)
    return Invalid("{} snapshots were staged as {}; cherry-pick them one by one", ids.size(),
                   Excerpt(wap_id));
  return ids[0];
}

Result<std::vector<const Snapshot*>> SnapshotsSince(const TableMetadata& table, std::optional<int64_t> from,
                                                    const Snapshot* to) {
  std::vector<const Snapshot*> since;
  for (std::optional<int64_t> next = to != nullptr ? std::optional(to->id) : std::nullopt; next != from;
       next = since.back()->parent_id) {
    const Snapshot* snapshot = next ? table.FindSnapshot(*next) : nullptr;
    if (snapshot == nullptr)
      return Conflict("another writer rolled back, replaced or expired the history that was read");
    since.push_back(snapshot);
  }
  std::ranges::reverse(since);
  return since;
}

}  // namespace bergy
