// The commit loop. Every change to a table goes through it, alone or with others.
#pragma once

#include "catalog/catalog.h"
#include "commit/snapshot_edit.h"

namespace bergy {

// A step of a transaction: what it comes to on a given state of the table. It is called again after each
// lost race. An error ends the commit, with kConflict if running the whole operation again could help.
using Intent = std::function<Result<std::vector<Update>>(const TableMetadata& table, Attempt& attempt)>;

// For one thread at a time. Destroying it without a commit deletes every file written for it.
class PendingCommit {
 public:
  // `creation` makes the table if `base` has no metadata.
  static Result<std::unique_ptr<PendingCommit>> Start(std::shared_ptr<Catalog> catalog, TableName name,
                                                      LoadedTable base, std::vector<Update> creation,
                                                      Context context);

  // The table with the steps so far applied.
  const TableMetadata& staged() const { return *staged_; }
  LoadedTable staged_table() const { return {base_.metadata_location, staged_, base_.storage}; }
  // The table as it was loaded. Null for one that is being created.
  const TableMetadata* base() const { return base_.metadata.get(); }
  const Context& context() const { return context_; }
  const std::shared_ptr<Storage>& storage() const { return base_.storage; }

  // Works the step out now, so a wrong one fails early and changes nothing. If it succeeds, the commit
  // takes over the files in `written`.
  Status Add(Intent intent, Ledger* written = nullptr);
  // For a step of a transaction that takes several intents: if `steps` fails, those that it added are taken
  // back. Only the last of them may bring files.
  Status AllOrNone(const std::function<Status()>& steps);

  // Works the steps out again on a newer state of the table. After a failure the commit is of no use.
  Status Rebase(LoadedTable newer);

  // Returns the table as it then is. No steps commit nothing.
  Result<LoadedTable> Commit();
  // The same for several tables of one catalog, all or none.
  static Result<std::vector<LoadedTable>> CommitTogether(std::span<PendingCommit* const> commits);

  // Keeps this machine's other writers from committing, for some seconds at most, until this has.
  void HoldTurn();

 private:
  PendingCommit(std::shared_ptr<Catalog> catalog, TableName name, LoadedTable base, Context context);

  bool ChangesNothing() const { return updates_.empty(); }
  bool IsIdle() const { return ChangesNothing() && attempt_->read_branches.empty(); }
  Status Stage(const Intent& intent);

  static Status TryOnce(std::span<PendingCommit* const> commits, bool& lost_race);
  static Status SettleUnknown(std::span<PendingCommit* const> commits, const Error& unknown);
  Status CatchUp();
  bool IsSurelyAbsent();
  bool IsCommittedIn(const TableMetadata& table) const;
  void Done(LoadedTable committed);

  std::shared_ptr<Catalog> catalog_;
  TableName name_;
  LoadedTable base_;
  LoadedTable newest_;  // As seen after a refusal, so that it is not read again.
  Context context_;
  std::vector<Intent> intents_;
  Ledger files_;
  std::shared_ptr<void> turn_;

  // The intents as worked out on base_.
  std::unique_ptr<Attempt> attempt_;
  std::vector<Update> updates_;
  std::shared_ptr<const TableMetadata> staged_;
};

}  // namespace bergy
