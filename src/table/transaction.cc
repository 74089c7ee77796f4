#include "bergy/transaction.h"

#include "columns/conform.h"
#include "commit/append.h"
#include "commit/intents.h"
#include "metadata/evolution.h"
#include "metadata/properties.h"
#include "table/required_columns.h"
#include "table/state.h"
#include "write/table_writer.h"

namespace bergy {
namespace {

Status AddStep(const TransactionState& state, Intent intent) {
  return At(state.table.display_name, TRY(StillOpen(state))->Add(std::move(intent)));
}

// `make` gives the updates for a state of the table.
template <typename Make>
Status AddLayoutStep(const TransactionState& state, const Make& make) {
  const TableMetadata& table = TRY(StillOpen(state))->staged();
  return AddStep(state, LayoutIntent(table, TRY(At(state.table.display_name, make(table)))));
}

Status MoveHead(const TransactionState& state, const VersionName& version, bool must_be_ancestor) {
  const TableMetadata& table = TRY(StillOpen(state))->staged();
  const Snapshot* target =
      TRY(At(state.table.display_name, ResolveVersion(table, version, TRY(TimeZone::Local())))).snapshot;
  if (target == nullptr) return NotFound("{} has no snapshot", state.table.display_name);
  return AddStep(state, SetCurrentSnapshotIntent(target->id, must_be_ancestor));
}

}  // namespace

Result<PendingCommit*> StillOpen(const TransactionState& state) {
  if (!state.pending) return Invalid("the transaction on {} has ended", state.table.display_name);
  return state.pending.get();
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

Result<Appended> AppendPlain(Transaction& transaction, BatchStream rows) {
  PendingCommit& pending = *TRY(StillOpen(transaction.state()));
  return Catching(ErrorKind::kInternal, [&]() -> Result<Appended> {
    Ledger written(pending.storage());
    AppendBuilder append = TRY(AppendBuilder::Make(pending.staged(), written));
    Appended appended;
    TRY(WriteDataFiles(pending.staged(), std::move(rows), written, pending.context(), [&](DataFile file) {
      appended = {appended.rows + file.record_count, appended.files + 1};
      return append.Add(std::move(file));
    }));
    if (appended.files > 0)
      TRY(pending.Add(SnapshotIntent(TRY(std::move(append).Finish()), pending.context()), &written));
    return appended;
  });
}

Transaction::Transaction(std::unique_ptr<TransactionState> state) : state_(std::move(state)) {}
Transaction::Transaction(Transaction&&) noexcept = default;
Transaction& Transaction::operator=(Transaction&&) noexcept = default;
Transaction::~Transaction() = default;

Schema Transaction::schema() const { return state_->pending ? state_->pending->staged().schema() : Schema(); }

Result<int64_t> Transaction::Append(arrow::RecordBatchReader& rows, const AppendOptions& options) {
  const std::vector<Field> fields = TRY(StillOpen(*state_))->staged().schema().fields;
  const std::shared_ptr<arrow::Schema> source = rows.schema();
  TRY(At(state_->table.display_name, CheckColumnNames(*source, fields)));
  int64_t rows_before = 0;
  const ConformRules rules{
      .conversion = {options.allow_rounding ? Rounding::kNearest : Rounding::kRefuse,
                     TRY(TimeZone::Find(options.timezone))},
      .place = [&](int64_t row) { return std::format("row {}", rows_before + row + 1); }};
  const auto next = [&]() -> Result<BatchPtr> {
    const BatchPtr batch = TRY(FromArrow(rows.Next()));
    if (!batch) return nullptr;
    if (!batch->schema()->Equals(*source))
      return Invalid("a batch's columns differ from those of its stream");
    BatchPtr plain = TRY(At(state_->table.display_name, ConformBatch(*batch, *source, fields, rules)));
    rows_before += batch->num_rows();
    return plain;
  };
  return TRY(AppendPlain(*this, next)).rows;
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
                     TRY(CheckNewlyRequired(table, std::get<update::AddSchema>(updates[0]).schema, pending));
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
Status Transaction::RollbackTo(const VersionName& version) { return MoveHead(*state_, version, true); }
Status Transaction::SetCurrentSnapshot(const VersionName& version) {
  return MoveHead(*state_, version, false);
}

Result<Table> Transaction::Commit() {
  TRY(StillOpen(*state_));
  const std::unique_ptr<PendingCommit> pending = std::move(state_->pending);
  TableState committed = state_->table;
  committed.loaded = TRY(pending->Commit());
  return Table(std::make_shared<const TableState>(std::move(committed)));
}

}  // namespace bergy
