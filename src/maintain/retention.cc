#include "maintain/retention.h"

#include "maintain/job.h"
#include "metadata/history.h"
#include "metadata/properties.h"

namespace bergy {

Result<Expiry> ChooseExpiry(const TableMetadata& table, const ExpireOptions& options, int64_t now_ms) {
  if (options.retain_last && *options.retain_last < 1)
    return Invalid("at least 1 snapshot must be kept, not {}", *options.retain_last);
  const int64_t usual_limit = options.older_than_ms.value_or(
      now_ms - TRY(LongProperty(table.properties, "history.expire.max-snapshot-age-ms")));
  const int64_t usual_count =
      options.retain_last ? *options.retain_last
                          : TRY(LongProperty(table.properties, "history.expire.min-snapshots-to-keep"));
  const int64_t usual_ref_age = TRY(LongProperty(table.properties, "history.expire.max-ref-age-ms"));
  Expiry expiry;
  std::set<int64_t> kept;
  std::set<int64_t> on_a_branch;
  for (const auto& [name, ref] : table.refs) {
    const Snapshot* head = table.Head(name);
    if (name != kMainBranch && now_ms - head->timestamp_ms > ref.max_ref_age_ms.value_or(usual_ref_age)) {
      expiry.refs.push_back(name);
      continue;
    }
    if (std::ranges::contains(options.snapshot_ids, head->id))
      return Invalid("cannot expire snapshot {}: {} points at it", head->id, name);
    kept.insert(head->id);
    if (!ref.is_branch) continue;
    const int64_t limit = ref.max_snapshot_age_ms ? now_ms - *ref.max_snapshot_age_ms : usual_limit;
    int64_t left = ref.min_snapshots_to_keep ? *ref.min_snapshots_to_keep : usual_count;
    bool is_keeping = true;
    for (const Snapshot* ancestor : Ancestors(table, head)) {
      is_keeping &= left-- > 0 || ancestor->timestamp_ms >= limit;
      if (is_keeping) kept.insert(ancestor->id);
      on_a_branch.insert(ancestor->id);
    }
  }
  for (const auto& snapshot : table.snapshots) {
    const bool is_young_stray = !on_a_branch.contains(snapshot->id) && snapshot->timestamp_ms >= usual_limit;
    if (!kept.contains(snapshot->id) && !is_young_stray) expiry.snapshots.insert(snapshot->id);
  }
  for (const int64_t id : options.snapshot_ids)
    expiry.snapshots.insert(TRY(VersionById(table, id)).snapshot->id);
  return expiry;
}

Result<ExpireOptions> UsualExpiry(const TableMetadata& table, const MaintainOptions& options,
                                  int64_t now_ms) {
  constexpr int64_t kUsualMs = 7 * kMillisPerDay;
  constexpr int kUsualSnapshots = 100;
  if (options.keep_ms && *options.keep_ms < 0) return Invalid("the time to keep cannot be negative");
  ExpireOptions expire{.retain_last = options.keep_snapshots, .dry_run = options.dry_run};
  if (options.keep_ms || !table.properties.contains("history.expire.max-snapshot-age-ms"))
    expire.older_than_ms = now_ms - options.keep_ms.value_or(kUsualMs);
  if (!expire.retain_last && !table.properties.contains("history.expire.min-snapshots-to-keep"))
    expire.retain_last = kUsualSnapshots;
  return expire;
}

}  // namespace bergy
