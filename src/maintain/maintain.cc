// Maintain.
#include "base/text.h"
#include "base/world.h"
#include "maintain/job.h"
#include "maintain/retention.h"
#include "maintain/rewrite_manifests.h"
#include "maintain/rewrite_rules.h"
#include "metadata/properties.h"

namespace bergy {
namespace {

// Each step returns what it gained, or nothing.
using Gain = Result<std::string>;

std::string GainOf(const Rewritten& done, std::string_view noun) {
  if (done.files == 0) return "";
  std::string gain = std::format("{} ({}) into {}", Counted(done.files, noun), FormatByteSize(done.bytes),
                                 WithThousands(done.added_files));
  if (done.removed_delete_files > 0)
    gain += ", and " + Counted(done.removed_delete_files, "delete file") + " dropped";
  return gain;
}

Gain ConvertStep(const Table& table, const MaintainOptions& options) {
  return GainOf(TRY(ConvertEqualityDeletes(table, options.dry_run)), "delete file");
}

// Files that come from an old spec, or shrink, may be worth joining with others in their turn.
Gain CompactStep(const Table& table, const MaintainOptions& options) {
  constexpr int kMostRounds = 3;
  const RewriteOptions rewrite{.options = TRY(UsualRewriteOptions(MetadataIn(table))),
                               .dry_run = options.dry_run};
  Rewritten total;
  for (int round = 0; round < (options.dry_run ? 1 : kMostRounds); ++round) {
    const Rewritten done = TRY(RewriteDataFiles(table, rewrite));
    total += done;
    if (done.files == 0) break;
  }
  return GainOf(total, "data file");
}

Gain DeletesStep(const Table& table, const MaintainOptions& options) {
  return GainOf(TRY(RewritePositionDeletes(table, {.dry_run = options.dry_run})), "delete file");
}

Gain ManifestsStep(const Table& table, const MaintainOptions& options) {
  Rewritten total;
  for (const auto& [spec_id, trouble] : TRY(FindManifestTrouble(MetadataIn(table), StorageOf(table))))
    total += TRY(RewriteManifests(table, {.spec_id = spec_id, .dry_run = options.dry_run}));
  return GainOf(total, "manifest");
}

Gain ExpireStep(const Table& table, const MaintainOptions& options) {
  if (!TRY(BoolProperty(table.properties(), "gc.enabled"))) return "";
  const Expired done = TRY(ExpireSnapshots(table, TRY(UsualExpiry(MetadataIn(table), options, NowMillis()))));
  if (done.snapshots + done.refs == 0) return "";
  const int64_t files = done.data_files + done.position_delete_files + done.equality_delete_files +
                        done.manifests + done.manifest_lists + done.statistics_files;
  return std::format("{}{}, and {} ({})", Counted(done.snapshots, "snapshot"),
                     done.refs > 0 ? ", " + Counted(done.refs, "ref") : "", Counted(files, "file"),
                     FormatByteSize(done.bytes));
}

Gain OrphansStep(const Table& table, const MaintainOptions& options) {
  if (!TRY(BoolProperty(table.properties(), "gc.enabled"))) {
    ContextOf(table).Warn(
        std::format("{} has gc.enabled=false, so its snapshots and files stay", table.name()));
    return "";
  }
  const Orphans done = TRY(RemoveOrphanFiles(table, {.dry_run = options.dry_run}));
  return done.files.empty()
             ? ""
             : std::format("{} ({})", Counted(std::ssize(done.files), "file"), FormatByteSize(done.bytes));
}

}  // namespace

Status Maintain(const Table& table, const MaintainOptions& options,
                const std::function<void(const MaintenanceStep&)>& on_step) {
  TRY(ChooseExpiry(MetadataIn(table), TRY(UsualExpiry(MetadataIn(table), options, NowMillis())),
                   NowMillis()));
  // Each may leave work for the next, and none for those before it.
  const std::initializer_list<std::pair<const char*, Gain (*)(const Table&, const MaintainOptions&)>> steps =
      {{"convert_equality_deletes", ConvertStep},
       {"rewrite_data_files", CompactStep},
       {"rewrite_position_delete_files", DeletesStep},
       {"rewrite_manifests", ManifestsStep},
       {"expire_snapshots", ExpireStep},
       {"remove_orphan_files", OrphansStep}};
  for (const auto& [name, step] : steps) {
    const Gain gain = step(TRY(table.Reload()), options);
    if (FailedWith(gain, ErrorKind::kConflict)) {
      ContextOf(table).Warn(std::format("{} is left for the next run: {}", name, gain.error().message));
    } else if (!TRY(At(name, gain)).empty() && on_step) {
      on_step({name, *gain});
    }
  }
  return {};
}

}  // namespace bergy
