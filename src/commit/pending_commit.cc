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

Status PendingCommit::AllOrNone(const std::function<Status()>& steps) {
  const size_t intent_count = intents_.size();
  const size_t update_count = updates_.size();
  std::shared_ptr<const TableMetadata> staged = staged_;
  Status outcome = Catching(ErrorKind::kInternal, steps);
  if (outcome) return outcome;
  intents_.resize(intent_count);
  updates_.resize(update_count);
  staged_ = std::move(staged);
  return outcome;
}

Status PendingCommit::Stage(const Intent& intent) {
  Attempt step(base_.storage);
  const bergy::Commit commit{{}, TRY(intent(*staged_, step))};
  attempt_->read_branches.merge(step.read_branches);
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

Result<LoadedTable> PendingCommit::Commit() { return TRY(CommitTogether(std::array{this})).front(); }

Result<std::vector<LoadedTable>> PendingCommit::CommitTogether(std::span<PendingCommit* const> commits) {
  std::vector<PendingCommit*> changing(commits.begin(), commits.end());
  std::erase_if(changing, [](const PendingCommit* commit) { return commit->IsIdle(); });
  if (std::ranges::all_of(changing, &PendingCommit::ChangesNothing)) changing.clear();
  // Every writer takes its turns in the same order.
  std::ranges::sort(changing, {}, [](const PendingCommit* commit) { return commit->staged_->location; });
  for (PendingCommit* commit : changing) TRY(commit->files_.Sync());
  const RetryPolicy policy =
      TRY(RetryPolicyOf(changing.empty() ? Properties() : changing[0]->staged_->properties));
  for (int64_t retry = 0; !changing.empty(); ++retry) {
    bool lost_race = false;
    const Status outcome = TryOnce(changing, lost_race);
    for (PendingCommit* commit : changing) commit->turn_.reset();
    if (outcome) break;
    if (!lost_race) return Failure(outcome.error());
    if (retry >= policy.retries || NowMillis() > policy.deadline_ms) {
      return Conflict("{}; gave up after {}, and committed nothing", outcome.error().message,
                      Counted(retry + 1, "attempt"));
    }
    TRY(Pause(policy, retry, changing[0]->context_));
  }
  std::vector<LoadedTable> tables;
  for (const PendingCommit* commit : commits) tables.push_back(commit->base_);
  return tables;
}

void PendingCommit::HoldTurn() {
  // A writer that was stopped while it held the turn must not stop the others.
  constexpr int64_t kPatienceMs = 5000;
  if (!turn_)
    turn_ = base_.storage->TakeTurn(MetadataFolder(*staged_),
                                    [](int64_t waited_ms) { return waited_ms < kPatienceMs; });
}

Status PendingCommit::CatchUp() {
  if (!base_.metadata) return {};
  LoadedTable current = TRY(catalog_->LoadTable(name_, newest_.metadata ? newest_ : base_));
  if (current.metadata_location == base_.metadata_location) return {};
  return At(ToString(name_), Rebase(std::move(current)));
}

// A catalog may refuse a commit that it has in fact taken, if it got the request twice.
bool PendingCommit::IsSurelyAbsent() {
  Result<LoadedTable> current = catalog_->LoadTable(name_, base_);
  if (!current) return current.error().kind == ErrorKind::kNotFound;
  newest_ = *std::move(current);
  return !IsCommittedIn(*newest_.metadata);
}

Status PendingCommit::TryOnce(std::span<PendingCommit* const> commits, bool& lost_race) {
  std::vector<PendingCommit*> sent;
  std::vector<TableCommit> requests;
  for (PendingCommit* commit : commits) commit->HoldTurn();
  for (PendingCommit* commit : commits) TRY(commit->CatchUp());
  for (PendingCommit* commit : commits) {
    if (commit->IsIdle()) continue;
    TRY(commit->attempt_->files.Sync());
    TRY(commit->context_.CheckCancelled());
    sent.push_back(commit);
    requests.push_back(
        {commit->name_,
         MakeCommit(commit->base_.metadata.get(), commit->updates_, commit->attempt_->read_branches),
         commit->base_});
  }
  if (std::ranges::all_of(sent, &PendingCommit::ChangesNothing)) return {};
  Result<std::vector<LoadedTable>> committed = sent[0]->catalog_->CommitTables(requests);
  if (FailedWith(committed, ErrorKind::kCommitUnknown)) return SettleUnknown(sent, committed.error());
  if (FailedWith(committed, ErrorKind::kConflict)) {
    if (!std::ranges::all_of(sent, &PendingCommit::IsSurelyAbsent))
      return SettleUnknown(sent, committed.error());
    lost_race = true;
  }
  if (!committed) return Failure(committed.error());
  for (size_t i = 0; i < sent.size(); ++i) sent[i]->Done(std::move((*committed)[i]));
  return {};
}

Status PendingCommit::SettleUnknown(std::span<PendingCommit* const> commits, const Error& unknown) {
  for (PendingCommit* commit : commits) {
    commit->files_.Keep();
    commit->attempt_->files.Keep();
  }
  const PendingCommit& first = *commits[0];
  const RetryPolicy checks{
      LongProperty(first.staged_->properties, "commit.status-check.num-retries").value_or(0), 50, 2000};
  for (int64_t check = 0;; ++check) {
    std::vector<LoadedTable> tables;
    bool has_landed = false;
    for (const PendingCommit* commit : commits) {
      const Result<LoadedTable> current = commit->catalog_->LoadTable(commit->name_, commit->base_);
      if (current) tables.push_back(*current);
      has_landed |= current && commit->IsCommittedIn(*current->metadata);
    }
    if (has_landed && tables.size() == commits.size()) {
      for (size_t i = 0; i < commits.size(); ++i) commits[i]->Done(std::move(tables[i]));
      return {};
    }
    if (check >= checks.retries || !Pause(checks, check, first.context_)) break;
  }
  // Not finding the commit proves nothing: it may still be on its way.
  return CommitUnknown(
      "it is not known whether the commit to {} landed ({}); no file was deleted, so look at the table "
      "before you try again",
      ToString(first.name_), unknown.message);
}

// A commit can be recognised only by an id that it drew at random.
bool PendingCommit::IsCommittedIn(const TableMetadata& table) const {
  return std::ranges::any_of(updates_, [&](const Update& each) {
    const auto* added = std::get_if<update::AddSnapshot>(&each);
    const auto* created = std::get_if<update::AssignUuid>(&each);
    if (const auto* set = std::get_if<update::SetStatistics>(&each))
      return std::ranges::contains(StatisticsFiles(table).value_or({}), set->file.path,
                                   &StatisticsFile::path);
    return (added != nullptr && table.FindSnapshot(added->snapshot->id) != nullptr) ||
           (created != nullptr && created->uuid == table.uuid);
  });
}

void PendingCommit::Done(LoadedTable committed) {
  files_.Keep();
  attempt_->files.Keep();
  std::ignore = base_.storage->DeleteAll(attempt_->superseded);
  base_ = std::move(committed);
}

}  // namespace bergy
