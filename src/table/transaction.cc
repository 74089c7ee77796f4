#include "bergy/transaction.h"

#include "commit/intents.h"
#include "metadata/evolution.h"
#include "metadata/properties.h"
#include "table/rows_fit.h"
#include "table/state.h"
#include "table/unique_keys.h"

namespace bergy {
namespace {

// `make` gives the updates for a state of the table.
template <typename Make>
Status AddLayoutStep(const TransactionState& state, const Make& make) {
  const TableMetadata& table = TRY(StillOpen(state))->staged();
  return AddStep(state, LayoutIntent(table, TRY(At(state.table.display_name, make(table)))));
}

}  // namespace

Result<PendingCommit*> StillOpen(const TransactionState& state) {
  if (!state.pending) return Invalid("the transaction on {} has ended", state.table.display_name);
  return state.pending.get();
}

Status AddStep(const TransactionState& state, Intent intent, Ledger* written) {
  PendingCommit& pending = *TRY(StillOpen(state));
  return At(state.table.display_name, pending.Add(WithUniqueKeys(std::move(intent), pending), written));
}

Intent EditIntent(const TransactionState& state, SnapshotEdit edit) {
  edit.branch = state.branch;
  edit.moves_branch = state.wap_id.empty();
  edit.summary.insert_range(state.summary);
  if (!edit.moves_branch) edit.summary[kWapIdKey] = state.wap_id;
  return SnapshotIntent(std::move(edit), state.pending->context(), state.table.warehouse->conflict_rules);
}

ReadSet PlacedAt(ReadSet read, const Snapshot* seen, const TransactionState& state) {
  const TableMetadata* committed = state.pending->base();
  for (; seen != nullptr;
       seen = seen->parent_id ? state.pending->staged().FindSnapshot(*seen->parent_id) : nullptr) {
    if (committed != nullptr && committed->FindSnapshot(seen->id) != nullptr) {
      read.snapshot_id = seen->id;
      break;
    }
    read.cleared->insert(seen->id);
  }
  return read;
}

Status AddRead(const TransactionState& state, const std::string& branch, ReadSet read) {
  return AddStep(state, UnchangedIntent({.branch = branch, .read = std::move(read)},
                                        state.table.warehouse->conflict_rules));
}

std::shared_ptr<void> TakeChangeTurn(const Table& table) {
  constexpr int64_t kPatienceMs = 60'000;
  constexpr int64_t kSilenceMs = 3000;
  const Context& context = ContextOf(table);
  return StorageOf(table).TakeTurn(table.location(), [&](int64_t waited_ms) {
    if (waited_ms == kSilenceMs)
      context.Warn(std::format("waiting, for a minute at most, for another process that is changing {}",
                               table.name()));
    return waited_ms < kPatienceMs && context.CheckCancelled();
  });
}

Result<Table> Table::Change(const std::function<Status(Transaction&)>& work,
                            const ChangePolicy& policy) const {
  constexpr int kRunsBeforeHoldingOthersUp = 2;
  const std::shared_ptr<void> turn = policy.takes_turns ? TakeChangeTurn(*this) : nullptr;
  for (int run = 1;; ++run) {
    Transaction transaction = TRY(NewTransaction());
    if (run > kRunsBeforeHoldingOthersUp) transaction.state().pending->HoldTurn();
    transaction.state().table = TRY(Reload()).state();
    TRY(transaction.state().pending->Rebase(transaction.state().table.loaded));
    Result<Table> changed = work(transaction).and_then([&] { return transaction.Commit(); });
    if (!FailedWith(changed, ErrorKind::kConflict) || run >= policy.most_runs) return changed;
  }
}

ScanSpec StagedScan(const TableMetadata& table, const Snapshot* snapshot, const PendingCommit& pending) {
  const auto copy = std::make_shared<const TableMetadata>(table);
  return {.table = copy,
          .storage = pending.storage(),
          .version = {snapshot, &copy->schema()},
          .context = pending.context()};
}

void WarnOfMisspeltKeys(const Properties& properties, const Context& context) {
  for (const auto& [key, value] : properties) {
    if (const std::string hint = MisspeltKeyHint(key); !hint.empty())
      context.Warn(std::format("{} is not a standard property{}", key, hint));
  }
}

Transaction::Transaction(std::unique_ptr<TransactionState> state) : state_(std::move(state)) {}
Transaction::Transaction(Transaction&&) noexcept = default;
Transaction& Transaction::operator=(Transaction&&) noexcept = default;
Transaction::~Transaction() = default;

Result<Table> Transaction::table() const {
  TableState staged = state_->table;
  staged.loaded = TRY(StillOpen(*state_))->staged_table();
  staged.is_staged = true;
  return Table(std::make_shared<const TableState>(std::move(staged)));
}

Schema Transaction::schema() const { return state_->pending ? state_->pending->staged().schema() : Schema(); }

Status Transaction::SetSnapshotProperties(const Properties& properties) {
  TRY(StillOpen(*state_));
  for (const auto& [key, value] : properties) {
    if (IsWritersSummaryKey(key)) return Invalid("the snapshot property {} is set by the writer itself", key);
  }
  std::erase_if(state_->summary, [](const auto& pair) { return !IsWritersSummaryKey(pair.first); });
  state_->summary.insert_range(properties);
  return {};
}

Status Transaction::SetProperties(const Properties& properties) {
  WarnOfMisspeltKeys(properties, state_->table.warehouse->context);
  return AddStep(*state_, SetPropertiesIntent(properties));
}

Status Transaction::RemoveProperties(const std::vector<std::string>& keys) {
  return AddStep(*state_, RemovePropertiesIntent(keys));
}
Status Transaction::SetSortOrder(std::string_view order) {
  return AddLayoutStep(*state_, [&](const TableMetadata& table) { return SortOrderUpdates(table, order); });
}

Status Transaction::ChangeSchema(const std::vector<SchemaChange>& changes) {
  const PendingCommit& pending = *TRY(StillOpen(*state_));
  const TableMetadata& base = pending.staged();
  Intent change = LayoutIntent(base, TRY(At(state_->table.display_name, SchemaUpdates(base, changes))));
  return AddStep(*state_,
                 [change = std::move(change), &pending](const TableMetadata& table,
                                                        Attempt& attempt) -> Result<std::vector<Update>> {
                   std::vector<Update> updates = TRY(change(table, attempt));
                   if (!updates.empty())
                     TRY(CheckRowsFit(table, std::get<update::AddSchema>(updates[0]).schema, pending));
                   return updates;
                 });
}

Status Transaction::AddPartitionField(std::string_view field) { return ReplacePartitionField("", field); }
Status Transaction::DropPartitionField(std::string_view field) { return ReplacePartitionField(field, ""); }

Status Transaction::ReplacePartitionField(std::string_view old_field, std::string_view new_field) {
  return AddLayoutStep(*state_, [&](const TableMetadata& table) {
    return PartitionFieldUpdates(table, old_field, new_field);
  });
}
Result<Table> Transaction::Commit() { return TRY(CommitTogether({this, 1})).front(); }

Result<std::vector<Table>> CommitTogether(std::span<Transaction> transactions) {
  std::vector<std::unique_ptr<PendingCommit>> ending;
  std::vector<PendingCommit*> commits;
  std::set<std::string> names;
  for (Transaction& transaction : transactions) {
    const TableState& table = transaction.state().table;
    commits.push_back(TRY(StillOpen(transaction.state())));
    if (table.warehouse->catalog != transactions[0].state().table.warehouse->catalog ||
        !names.insert(table.display_name).second)
      return Invalid("transactions that commit together must be on different tables of one warehouse");
  }
  for (Transaction& transaction : transactions) ending.push_back(std::move(transaction.state().pending));
  std::vector<Table> tables;
  for (LoadedTable& loaded :
       TRY(Catching(ErrorKind::kInternal, [&] { return PendingCommit::CommitTogether(commits); }))) {
    TableState committed = transactions[tables.size()].state().table;
    committed.loaded = std::move(loaded);
    tables.emplace_back(std::make_shared<const TableState>(std::move(committed)));
  }
  return tables;
}

}  // namespace bergy
