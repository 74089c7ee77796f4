// Writing equality deletes.
#include <arrow/record_batch.h>
#include "columns/conform.h"
#include "columns/key_columns.h"
#include "schema/format_versions.h"
#include "table/row_operations.h"
#include "write/delete_writer.h"
#include "write/table_writer.h"

namespace bergy {
namespace {

Result<int64_t> DeleteKeysOf(Transaction& transaction, arrow::RecordBatchReader& keys,
                             const AppendOptions& options) {
  const Schema schema = TRY(transaction.table()).schema();
  const std::shared_ptr<arrow::Schema> source = keys.schema();
  if (source->num_fields() == 0) return Invalid("the keys have no columns");
  const std::vector<int> ids = TRY(KeyIdsOf(schema, source->field_names()));
  const std::vector<Field> columns = TRY(KeyColumns::Make(ids, schema)).columns();
  TRY(CheckColumnNames(*source, columns));
  const ConformRules rules{.conversion = {.zone = TRY(TimeZone::Find(options.timezone))}};

  int64_t removed = 0;
  TRY(transaction.state().pending->AllOrNone([&]() -> Status {
    TRY(PrepareForEqualityDeletes(transaction));
    const std::unique_ptr<RowChange> change = TRY(RowChange::Start(transaction, "append"));
    TRY(change->RemoveKeys(
        ids, Mapped([&] { return FromArrow(keys.Next()); },
                    [&](const BatchPtr& batch) { return ConformBatch(*batch, *source, columns, rules); })));
    removed = TRY(change->Finish(StreamOf({}))).rows.removed;
    return {};
  }));
  return removed;
}

}  // namespace

Status PrepareForEqualityDeletes(Transaction& transaction) {
  const TableMetadata& table = TRY(StillOpen(transaction.state()))->staged();
  if (!HasDeleteFiles(table.format_version))
    return Invalid("equality deletes need 'format-version'='2' or later");
  if (std::ranges::any_of(table.specs, &PartitionSpec::is_unpartitioned)) return {};
  return AddStep(transaction.state(), LayoutIntent(table, {update::AddSpec{}}));
}

Status RowChange::RemoveKeys(const std::vector<int>& ids, BatchStream keys) {
  const TableMetadata& table = *scan_.table;
  const auto spec = std::ranges::find_if(table.specs, &PartitionSpec::is_unpartitioned);
  if (spec == table.specs.end()) return Internal("the table has no spec for equality deletes");
  TableMetadata layout = WithColumns(table, TRY(KeyColumns::Make(ids, table.schema())).columns());
  layout.default_spec_id = spec->id;
  layout.sort_orders = {{}};
  layout.default_sort_order_id = 0;
  layout.properties = DeleteFileProperties(layout.properties);
  return WriteDataFiles(layout, std::move(keys), written_, scan_.context, [&](DataFile file) {
    changed_.rows.removed += file.record_count;
    file.content = FileContent::kEqualityDeletes;
    file.equality_ids.assign(ids.begin(), ids.end());
    return edit_.Add(std::move(file));
  });
}

Result<int64_t> Transaction::DeleteKeys(arrow::RecordBatchReader& keys, const AppendOptions& options) {
  return At(state_->table.display_name,
            Catching(ErrorKind::kInternal, [&] { return DeleteKeysOf(*this, keys, options); }));
}

}  // namespace bergy
