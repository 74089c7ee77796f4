// Transaction::DeleteKeys, which writes equality deletes.
#include <arrow/record_batch.h>
#include "columns/conform.h"
#include "columns/key_columns.h"
#include "commit/edit_builder.h"
#include "table/row_operations.h"
#include "write/delete_writer.h"
#include "write/table_writer.h"

namespace bergy {
namespace {

// Only deletes of a spec with no fields reach the rows of every partition and every other spec.
Result<int> UnpartitionedSpec(const TransactionState& state) {
  const auto find = [&] {
    return std::ranges::find_if(state.pending->staged().specs, &PartitionSpec::is_unpartitioned);
  };
  if (find() == state.pending->staged().specs.end())
    TRY(AddStep(state, LayoutIntent(state.pending->staged(), {update::AddSpec{}})));
  return find()->id;
}

Result<int64_t> WriteEqualityDeletes(const TransactionState& state, arrow::RecordBatchReader& keys,
                                     const AppendOptions& options) {
  const PendingCommit& pending = *TRY(StillOpen(state));
  if (pending.staged().format_version < 2)
    return Invalid("equality deletes need 'format-version'='2' or later");
  const std::shared_ptr<arrow::Schema> source = keys.schema();
  if (source->num_fields() == 0) return Invalid("the keys have no columns");
  const std::vector<int> ids = TRY(KeyIdsOf(pending.staged().schema(), source->field_names()));
  const std::vector<Field> columns = TRY(KeyColumns::Make(ids, pending.staged().schema())).columns();
  TRY(CheckColumnNames(*source, columns));
  const ConformRules rules{.conversion = {.zone = TRY(TimeZone::Find(options.timezone))}};

  const int spec_id = TRY(UnpartitionedSpec(state));
  TableMetadata layout = WithColumns(pending.staged(), columns);
  layout.default_spec_id = spec_id;
  layout.sort_orders = {{}};
  layout.default_sort_order_id = 0;
  layout.properties = DeleteFileProperties(layout.properties);
  Ledger written(pending.storage());
  EditBuilder edit(pending.staged(), written);
  int64_t count = 0;
  BatchStream rows =
      Mapped([&] { return FromArrow(keys.Next()); },
             [&](const BatchPtr& batch) { return ConformBatch(*batch, *source, columns, rules); });
  TRY(WriteDataFiles(layout, std::move(rows), written, pending.context(), [&](DataFile file) {
    count += file.record_count;
    file.content = FileContent::kEqualityDeletes;
    file.equality_ids.assign(ids.begin(), ids.end());
    return edit.Add(std::move(file));
  }));
  if (count > 0) TRY(AddStep(state, EditIntent(state, TRY(std::move(edit).Finish())), &written));
  return count;
}

}  // namespace

Result<int64_t> Transaction::DeleteKeys(arrow::RecordBatchReader& keys, const AppendOptions& options) {
  return At(state_->table.display_name,
            Catching(ErrorKind::kInternal, [&] { return WriteEqualityDeletes(*state_, keys, options); }));
}

}  // namespace bergy
