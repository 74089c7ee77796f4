#include "sql/writing.h"

#include "base/text.h"
#include "metadata/properties.h"
#include "table/names.h"

namespace bergy {
namespace {

Status ChooseBranch(const Session& session, const WriteTarget& target, Transaction& transaction) {
  const Table table = TRY(transaction.table());
  const bool is_audited = TRY(BoolProperty(table.properties(), "write.wap.enabled"));
  if (!is_audited && !(session.wap_id + session.wap_branch).empty())
    return Invalid("the session stages its writes, but {} does not have 'write.wap.enabled'='true'",
                   table.name());
  if (!session.wap_branch.empty() && (!target.branch.empty() || !session.wap_id.empty()))
    return Invalid("spark.wap.branch cannot be used together with spark.wap.id or a named branch");
  const std::string branch = target.branch + session.wap_branch;
  if (!session.wap_branch.empty() && table.state().loaded.metadata->Head(branch) == nullptr)
    TRY(transaction.CreateBranch(branch));
  TRY(transaction.UseBranch(branch.empty() ? kMainBranch : branch));
  return transaction.StageAs(session.wap_id);
}

// Later mentions of the table see it as the transaction has it.
Status ShowStaged(Session& session, const Transaction& transaction) {
  const Table staged = TRY(transaction.table());
  session.tables.insert_or_assign(staged.name(), staged);
  for (auto& [name, table] : session.tables) {
    if (table.name() == staged.name()) table = staged;
  }
  return {};
}

Result<Transaction*> OpenTransactionOn(Session& session, const Table& table) {
  std::vector<Transaction>& open = session.open->tables;
  const auto found = std::ranges::find(open, table.name(),
                                       [](Transaction& each) { return each.state().table.display_name; });
  return found != open.end() ? &*found : &open.emplace_back(TRY(table.NewTransaction()));
}

// Makes the commit depend on what a statement that wrote to one table read of the others.
Status NoteOtherReads(Session& session, const std::string& written) {
  if (!session.engine) return {};
  for (const ScanSource& source : session.engine->scans().sources) {
    const auto read = std::ranges::find(session.tables, source.spec.table,
                                        [](const auto& pair) { return pair.second.state().loaded.metadata; });
    if (read == session.tables.end() || read->second.name() == written || source.is_target ||
        source.metadata_table || !CheckChangeable(read->second))
      continue;
    const TableMetadata& table = *source.spec.table;
    const std::string branch(table.Head(session.wap_branch) != nullptr ? session.wap_branch : kMainBranch);
    if (source.spec.version.snapshot != table.Head(branch) ||
        TRY(WordProperty(table.properties, "write.merge.isolation-level")) != "serializable")
      continue;
    const TransactionState& state = TRY(OpenTransactionOn(session, read->second))->state();
    TRY(AddRead(state, branch,
                PlacedAt({.region = source.spec.filter, .depends_on_kept_rows = true},
                         source.spec.version.snapshot, state)));
  }
  return {};
}

Outcome WriteInOpen(Session& session, Transaction& transaction, const Work& work) {
  session.open->has_failed = true;
  const std::string done = TRY(work(transaction));
  TRY(ShowStaged(session, transaction));
  TRY(NoteOtherReads(session, std::string(transaction.state().table.display_name)));
  session.open->has_failed = false;
  if (!done.empty()) session.open->changes.push_back(done);
  return SqlResult{};
}

Status SkipTransactionWord(TokenCursor& cursor) {
  if (!cursor.Accept("TRANSACTION")) cursor.Accept("WORK");
  return cursor.ExpectEnd();
}

}  // namespace

Result<WriteTarget> ParseWriteTarget(Session& session, TokenCursor& cursor) {
  const std::vector<std::string> parts = TRY(cursor.Dotted("a table's name"));
  const std::string name = FullTableName(session, parts);
  const Result<Table> table = TableForStatement(session, name);
  if (!FailedWith(table, ErrorKind::kNotFound)) return WriteTarget{parts, TRY(table)};
  if (session.warehouse.LoadView(name)) return Invalid("{} is a view, and only a table can be changed", name);
  const Result<Table> parent =
      parts.size() > 1
          ? TableForStatement(session, FullTableName(session, std::span(parts).first(parts.size() - 1)))
          : table;
  if (!parent) return Failure(table.error());
  if (!Lower(parts.back()).starts_with(kBranchPrefix))
    return Invalid("{} cannot be changed: only a table or a branch of it, such as {}.branch_audit, can", name,
                   parent->name());
  return WriteTarget{parts, *parent, parts.back().substr(kBranchPrefix.size())};
}

Outcome Write(Session& session, const WriteTarget& target, WriteKind kind, const Work& work) {
  const Work prepared = [&](Transaction& transaction) -> Result<std::string> {
    ForgetStatement(session);
    if (kind != WriteKind::kMetadata) TRY(ChooseBranch(session, target, transaction));
    TRY(ShowStaged(session, transaction));
    return work(transaction);
  };
  if (session.open) return WriteInOpen(session, *TRY(OpenTransactionOn(session, target.table)), prepared);
  SqlResult result;
  TRY(target.table.Change(
      [&](Transaction& transaction) -> Status {
        result.committed = TRY(prepared(transaction));
        return {};
      },
      {kind == WriteKind::kRowChange, session.may_run_again ? ChangePolicy().most_runs : 1}));
  return result;
}

Outcome WriteNew(Session& session, Transaction transaction, const Work& work) {
  if (session.open)
    return WriteInOpen(session, session.open->tables.emplace_back(std::move(transaction)), work);
  SqlResult result{.committed = TRY(work(transaction))};
  TRY(transaction.Commit());
  return result;
}

void NoteSelfReads(Session& session, Transaction& transaction) {
  if (!session.engine) return;
  TransactionState& state = transaction.state();
  const TableMetadata& table = state.pending->staged();
  std::vector<Filter> regions;
  for (const ScanSource& source : session.engine->scans().sources) {
    const bool is_same_table =
        source.spec.table->uuid == table.uuid && source.spec.table->location == table.location;
    const bool is_head = source.spec.version.snapshot == table.Head(state.branch);
    if (is_same_table && is_head && !source.is_target && !source.metadata_table)
      regions.push_back(source.spec.filter);
  }
  if (!regions.empty()) state.source_region = Connect(Op::kOr, std::move(regions));
}

Outcome Begin(Session& session, TokenCursor& cursor) {
  TRY(SkipTransactionWord(cursor));
  if (session.open) return Invalid("a transaction is open already");
  session.open.emplace();
  return SqlResult{};
}

Outcome CommitStatement(Session& session, TokenCursor& cursor) {
  TRY(SkipTransactionWord(cursor));
  if (!session.open) return Invalid("no transaction is open; BEGIN starts one");
  OpenTransaction ending = *std::exchange(session.open, std::nullopt);
  if (ending.has_failed) return Invalid("a statement of the transaction failed, so it was rolled back");
  TRY(CommitTogether(ending.tables));
  return SqlResult{.committed = Join(ending.changes, "; ")};
}

Outcome RollbackStatement(Session& session, TokenCursor& cursor) {
  TRY(SkipTransactionWord(cursor));
  if (!session.open)
    return Invalid("no transaction is open; to undo a commit, use CALL system.rollback_to_snapshot");
  session.open.reset();
  return SqlResult{};
}

}  // namespace bergy
