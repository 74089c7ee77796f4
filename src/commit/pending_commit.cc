#include "commit/pending_commit.h"

#include <algorithm>
#include <thread>

#include "base/text.h"
#include "base/world.h"
#include "metadata/folders.h"
#include "metadata/properties.h"

namespace bergy {
namespace {

struct RetryPolicy {
  int64_t retries;
  int64_t least_wait_ms;
  int64_t most_wait_ms;
  int64_t deadline_ms;
};

// Java's defaults give up after four tries, which a few busy writers exceed. Trying again is cheap here,
// so unless the table says otherwise bergy is quicker to retry and far slower to give up.
Result<RetryPolicy> RetryPolicyOf(const Properties& properties) {
  const auto setting = [&](std::string_view key, int64_t own) {
    return properties.contains(key) ? LongProperty(properties, key) : own;
  };
  const int64_t timeout =
      std::min<int64_t>(TRY(LongProperty(properties, "commit.retry.total-timeout-ms")), INT64_MAX / 2);
  return RetryPolicy{TRY(setting("commit.retry.num-retries", 100)),
                     TRY(setting("commit.retry.min-wait-ms", 2)),
                     TRY(setting("commit.retry.max-wait-ms", 500)), NowMillis() + timeout};
}

Status Pause(const RetryPolicy& policy, int64_t retry, const Context& context) {
  constexpr int64_t kDayMs = 86'400'000;
  const int64_t doubled = std::min(policy.least_wait_ms, kDayMs) << std::min<int64_t>(retry, 20);
  const int64_t wait = std::min(doubled, policy.most_wait_ms);
  // Jitter keeps rivals from meeting again.
  for (int64_t left = (wait / 2) + (RandomPositive() / 2 % ((wait / 2) + 1)); left > 0; left -= 50) {
    TRY(context.CheckCancelled());
    std::this_thread::sleep_for(std::chrono::milliseconds(std::min<int64_t>(left, 50)));
  }
  return {};
}

}  // namespace

PendingCommit::PendingCommit(std::shared_ptr<Catalog> catalog, TableName name, LoadedTable base,
                             Context context)
    : catalog_(std::move(catalog)),
      name_(std::move(name)),
      base_(std::move(base)),
      context_(std::move(context)),
      files_(base_.storage),
      attempt_(std::make_unique<Attempt>(base_.storage)),
      staged_(base_.metadata) {}

Result<std::unique_ptr<PendingCommit>> PendingCommit::Start(std::shared_ptr<Catalog> catalog, TableName name,
                                                            LoadedTable base, std::vector<Update> creation,
                                                            Context context) {
  std::unique_ptr<PendingCommit> pending(
      new PendingCommit(std::move(catalog), std::move(name), std::move(base), std::move(context)));
  if (!pending->staged_) {
    pending->staged_ =
        std::make_shared<const TableMetadata>(TRY(Apply(nullptr, "", {{}, creation}, NowMillis())));
    pending->updates_ = std::move(creation);
  }
  return pending;
}

Status PendingCommit::Add(Intent intent, Ledger* written) {
  TRY(Stage(intent));
  intents_.push_back(std::move(intent));
  if (written != nullptr) written->MoveTo(files_);
  return {};
}

Status PendingCommit::Stage(const Intent& intent) {
  Attempt step(base_.storage);
  const bergy::Commit commit{{}, TRY(intent(*staged_, step))};
  if (commit.updates.empty()) return {};
  staged_ = std::make_shared<const TableMetadata>(TRY(Apply(staged_.get(), "", commit, NowMillis())));
  updates_.append_range(commit.updates);
  step.files.MoveTo(attempt_->files);
  attempt_->superseded.append_range(step.superseded);
  return {};
}

Status PendingCommit::Rebase(LoadedTable newer) {
  if (!base_.metadata->uuid.empty() && newer.metadata->uuid != base_.metadata->uuid) {
    return Conflict("table {} was dropped and created anew meanwhile", ToString(name_));
  }
  base_ = std::move(newer);
  staged_ = base_.metadata;
  attempt_ = std::make_unique<Attempt>(base_.storage);
  updates_.clear();
  for (const Intent& intent : intents_) TRY(Stage(intent));
  return {};
}

Result<LoadedTable> PendingCommit::Commit() {
  if (updates_.empty()) return base_;
  const RetryPolicy policy = TRY(RetryPolicyOf(staged_->properties));
  TRY(files_.Sync());
  for (int64_t retry = 0;; ++retry) {
    bool lost_race = false;
    Result<LoadedTable> outcome = TryOnce(lost_race);
    if (!lost_race) return outcome;
    if (retry >= policy.retries || NowMillis() > policy.deadline_ms) {
      return Conflict("{}; gave up after {}, and committed nothing", outcome.error().message,
                      Counted(retry + 1, "attempt"));
    }
    TRY(Pause(policy, retry, context_));
  }
}

Result<LoadedTable> PendingCommit::TryOnce(bool& lost_race) {
  const std::shared_ptr<void> turn = base_.storage->TakeTurn(MetadataFolder(*staged_));
  if (base_.metadata) {
    LoadedTable current = TRY(catalog_->LoadTable(name_, base_));
    // A catalog may refuse a commit that it has in fact taken, if it got the request twice.
    if (IsCommittedIn(*current.metadata)) return Done(std::move(current));
    if (current.metadata_location != base_.metadata_location) TRY(Rebase(std::move(current)));
    if (updates_.empty()) return base_;
  }
  TRY(attempt_->files.Sync());
  TRY(context_.CheckCancelled());
  Result<LoadedTable> committed =
      catalog_->CommitTable(name_, MakeCommit(base_.metadata.get(), updates_), base_);
  if (committed) return Done(*std::move(committed));
  if (FailedWith(committed, ErrorKind::kCommitUnknown)) return SettleUnknown(committed.error());
  lost_race = FailedWith(committed, ErrorKind::kConflict);
  return committed;
}

Result<LoadedTable> PendingCommit::SettleUnknown(const Error& unknown) {
  files_.Keep();
  attempt_->files.Keep();
  const RetryPolicy checks{LongProperty(staged_->properties, "commit.status-check.num-retries").value_or(0),
                           50, 2000};
  for (int64_t check = 0;; ++check) {
    Result<LoadedTable> current = catalog_->LoadTable(name_, base_);
    if (current && IsCommittedIn(*current->metadata)) return Done(*std::move(current));
    if (check >= checks.retries || !Pause(checks, check, context_)) break;
  }
  // Not finding the commit proves nothing: it may still be on its way.
  return CommitUnknown(
      "it is not known whether the commit to {} landed ({}); no file was deleted, so look at the table "
      "before you try again",
      ToString(name_), unknown.message);
}

// A commit can be recognised only by an id that it drew at random.
bool PendingCommit::IsCommittedIn(const TableMetadata& table) const {
  return std::ranges::any_of(updates_, [&](const Update& each) {
    const auto* added = std::get_if<update::AddSnapshot>(&each);
    const auto* created = std::get_if<update::AssignUuid>(&each);
    return (added != nullptr && table.FindSnapshot(added->snapshot->id) != nullptr) ||
           (created != nullptr && created->uuid == table.uuid);
  });
}

LoadedTable PendingCommit::Done(LoadedTable committed) {
  files_.Keep();
  attempt_->files.Keep();
  for (const std::string& path : attempt_->superseded) std::ignore = base_.storage->Delete(path);
  return committed;
}

}  // namespace bergy
