#include "ingest/upkeep.h"

#include <malloc.h>

#include <ranges>

#include "base/text.h"
#include "base/world.h"
#include "commit/territory.h"
#include "maintain/job.h"
#include "maintain/retention.h"
#include "metadata/folders.h"
#include "metadata/metadata_json.h"
#include "metadata/properties.h"
#include "write/delete_writer.h"

namespace bergy {
namespace {

constexpr int64_t kFilesPerCompaction = 50;

int64_t FilesInSummary(const Snapshot* snapshot, const std::string& prefix) {
  const Properties summary = snapshot == nullptr ? Properties() : DetailsOf(*snapshot).value_or({}).summary;
  return SummaryCount(summary, prefix + "-data-files").value_or(0) +
         SummaryCount(summary, prefix + "-delete-files").value_or(0);
}

bool AsksForExpiry(const Table& table) {
  return std::ranges::any_of(table.properties(),
                             [](const auto& pair) { return pair.first.starts_with("history.expire."); });
}

// Only of the stream's own branch. A snapshot on none may be staged, and wait to be published.
Result<std::vector<int64_t>> OldestBeyond(const TableMetadata& table, std::string_view branch, int keep) {
  const Expiry expiry =
      TRY(ChooseExpiry(table, {.older_than_ms = INT64_MAX, .retain_last = keep}, NowMillis()));
  std::vector<int64_t> ids;
  for (const Snapshot* snapshot : Ancestors(table, table.Head(branch))) {
    if (expiry.snapshots.contains(snapshot->id)) ids.push_back(snapshot->id);
  }
  return ids;
}

}  // namespace

Upkeep::Upkeep(const IngestOptions& options, std::string branch, Context context)
    : options_(options), branch_(std::move(branch)), context_(std::move(context)) {
  context_.threads = std::max(context_.threads / 2, 1);
  context_.on_progress = nullptr;
}

Upkeep::~Upkeep() {
  Wait([] { return true; });
}

Status Upkeep::Prepare(Transaction& transaction) const {
  const std::string key = "write.metadata.delete-after-commit.enabled";
  const TableMetadata& table = TRY(StillOpen(transaction.state()))->staged();
  if (!options_.upkeep || table.properties.contains(key) || !CheckMayDeleteFiles(table)) return {};
  return transaction.SetProperties({{key, "true"}});
}

void Upkeep::Committed(const Table& table) {
  constexpr size_t kManySnapshots = 10'000;
  constexpr int64_t kCommitsPerExpiry = 20;
  constexpr int64_t kMillisPerExpiry = 60'000;
  const TableMetadata& metadata = MetadataIn(table);
  const bool keeps_few = std::cmp_less(options_.keep_snapshots.value_or(kManySnapshots), kManySnapshots);
  if (metadata.snapshots.size() > kManySnapshots && !keeps_few &&
      !std::exchange(has_warned_of_snapshots_, true)) {
    context_.Warn(std::format(
        "{} has {}, and every commit rewrites their list; --keep-snapshots N expires the old ones",
        table.name(), Counted(std::ssize(metadata.snapshots), "snapshot")));
  }
  if (!options_.upkeep) return;
  // Earlier runs may each have ended before theirs was due.
  new_files_ += FilesInSummary(metadata.Head(branch_), table_ ? "added" : "total");
  ++commits_since_expiry_;
  table_ = table;
  if (job_.valid() && job_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return;
  Start(new_files_ >= kFilesPerCompaction,
        commits_since_expiry_ >= kCommitsPerExpiry || NowMillis() >= last_expiry_ms_ + kMillisPerExpiry);
}

void Upkeep::Finish(const std::function<bool()>& hurries) {
  if (!table_) return;
  Wait(hurries);
  Start(new_files_ >= kFilesPerCompaction && !hurries(), /*expires=*/true);
  Wait(hurries);
}

void Upkeep::Wait(const std::function<bool()>& hurries) {
  while (job_.valid() && job_.wait_for(std::chrono::milliseconds(10)) != std::future_status::ready)
    *gives_up_ = hurries();
}

void Upkeep::Start(bool compacts, bool expires) {
  if (!table_) return;
  expires = expires &&
            (options_.keep_snapshots || (AsksForExpiry(*table_) && CheckMayDeleteFiles(MetadataIn(*table_))));
  if (!compacts && !expires) return;
  if (compacts) new_files_ = 0;
  if (expires) std::tie(commits_since_expiry_, last_expiry_ms_) = std::pair(0, NowMillis());
  auto jobs = [this, compacts, expires, table = *table_] {
    const auto run = [&](std::string_view name, Status (Upkeep::*job)(const Table&) const) {
      const Status done = Catching(ErrorKind::kInternal, [&] { return (this->*job)(table); });
      if (done || done.error().kind == ErrorKind::kConflict || done.error().kind == ErrorKind::kCancelled)
        return;
      const std::string warning =
          std::format("{} failed, and will be tried again: {}", name, done.error().message);
      if (std::exchange(last_warning_, warning) != warning) context_.Warn(warning);
    };
    if (compacts) {
      run("compaction", &Upkeep::Compact);
      // The allocator would keep what the largest compaction needed, for as long as the stream runs.
      malloc_trim(0);
    }
    if (expires) run("expiry", &Upkeep::Expire);
  };
  // A reader and a writer need some tens of megabytes whatever their share, so with little memory the stream
  // waits.
  constexpr int64_t kEnoughToRunBeside = int64_t{64} << 20U;
  if (context_.WorkingMemory() >= kEnoughToRunBeside) {
    job_ = std::async(std::launch::async, std::move(jobs));
    return;
  }
  context_.ReleaseFreedMemory();
  jobs();
}

Status Upkeep::Compact(const Table& table) const {
  // Several streams into one table would each rewrite the same files.
  bool is_taken = false;
  const std::shared_ptr<void> turn = StorageOf(table).TakeTurn(DataFolder(MetadataIn(table)), [&](int64_t) {
    is_taken = true;
    return false;
  });
  if (is_taken) return {};
  Context context = context_;
  context.cancel = gives_up_;
  const Table own = WithContext(table, std::move(context));
  const bool is_main = branch_ == kMainBranch;
  if (is_main && options_.equality_deletes) TRY(ConvertEqualityDeletes(own));
  const int64_t small_bytes = TRY(LongProperty(table.properties(), "write.target-file-size-bytes")) / 8;
  TRY(RewriteDataFiles(own, {.options = {{"size-tiered", "true"},
                                         {"min-file-size-bytes", std::to_string(small_bytes)},
                                         {"max-file-size-bytes", std::to_string(INT64_MAX)},
                                         {"max-files-to-rewrite", "10000"}},
                             .branch = branch_}));
  // Deletes that are written for each file replace each other, and go with it.
  if (is_main && !TRY(WritesDeletesPerFile(MetadataIn(table)))) TRY(RewritePositionDeletes(own));
  return {};
}

Status Upkeep::Expire(const Table& table) const {
  const Table now = TRY(WithContext(table, context_).Reload());
  ExpireOptions expire;
  if (!AsksForExpiry(now)) expire.older_than_ms = 0;
  if (options_.keep_snapshots)
    expire.snapshot_ids = TRY(OldestBeyond(MetadataIn(now), branch_, *options_.keep_snapshots));
  if (expire.snapshot_ids.empty() && !AsksForExpiry(now)) return {};
  const Result<Expired> done = ExpireSnapshots(now, expire);
  // Another process has expired some of them.
  return done || (FailedWith(done, ErrorKind::kNotFound) && HasExpiredSince(now)) ? Status()
                                                                                  : Failure(done.error());
}

}  // namespace bergy
