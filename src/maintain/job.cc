#include "maintain/job.h"

#include "bergy/maintenance.h"

namespace bergy {

Result<Table> CommitStep(const Table& table, Intent intent, Ledger* written) {
  Transaction transaction = TRY(table.NewTransaction());
  TRY(AddStep(transaction.state(), std::move(intent), written));
  return transaction.Commit();
}

Result<Table> CommitEdit(const Table& table, SnapshotEdit edit, Ledger& written) {
  return CommitStep(
      table, SnapshotIntent(std::move(edit), ContextOf(table), table.state().warehouse->conflict_rules),
      &written);
}

Rewritten& Rewritten::operator+=(const Rewritten& more) {
  for (const auto count :
       {&Rewritten::files, &Rewritten::bytes, &Rewritten::added_files, &Rewritten::added_bytes,
        &Rewritten::failed_files, &Rewritten::removed_delete_files})
    this->*count += more.*count;
  return *this;
}

bool HasExpiredSince(const Table& table) {
  const Result<Table> latest = table.Reload();
  if (!latest) return false;
  std::set<int64_t> kept;
  for (const auto& snapshot : MetadataIn(*latest).snapshots) kept.insert(snapshot->id);
  return !std::ranges::all_of(MetadataIn(table).snapshots,
                              [&](const auto& snapshot) { return kept.contains(snapshot->id); });
}

}  // namespace bergy
