#include "bergy/load.h"

#include <algorithm>

#include "base/text.h"
#include "ingest/infer_schema.h"
#include "ingest/read_inputs.h"
#include "table/state.h"

namespace bergy {
namespace {

Status CheckSameLayout(const Table& table, const LoadOptions& options) {
  const TableMetadata& metadata = *table.state().loaded.metadata;
  const auto term = [](const PartitionField& field) { return std::pair(field.source_id, field.transform); };
  const std::vector<PartitionField> partitioning =
      TRY(At("partitioning", ParsePartitioning(options.partition_by, table.schema())));
  if (!partitioning.empty() && !std::ranges::equal(partitioning, metadata.spec().fields, {}, term, term)) {
    return Invalid("{} exists and is partitioned by ({}), not by ({})", table.name(), table.partitioning(),
                   options.partition_by);
  }
  const std::vector<SortField> order =
      TRY(At("sort order", ParseSortFields(options.sort_by, table.schema())));
  if (!order.empty() && order != metadata.sort_order().fields) {
    return Invalid(
        "{} exists and is sorted by ({}), not by ({}); ALTER TABLE … WRITE ORDERED BY changes that",
        table.name(), table.sort_order(), options.sort_by);
  }
  return {};
}

Result<LoadResult> FillAndCommit(Transaction transaction, const std::vector<Input>& inputs,
                                 const LoadOptions& options, bool created) {
  const Context& context = transaction.state().table.warehouse->context;
  const Appended appended =
      TRY(AppendPlain(transaction, TRY(ReadInputs(inputs, transaction.schema().fields, options, context))));
  return LoadResult{TRY(transaction.Commit()), created, appended.rows, appended.files};
}

Result<LoadResult> LoadIntoNew(const Warehouse& warehouse, std::string_view name,
                               const std::vector<Input>& inputs, const LoadOptions& options) {
  const auto version = options.properties.find("format-version");
  const int format_version =
      version == options.properties.end() ? 2 : ParseNumber<int>(version->second).value_or(2);
  const TableDefinition definition{
      TRY(InferSchema(inputs, options, warehouse.state().context, {}, format_version)), options.partition_by,
      options.sort_by, options.properties};
  return FillAndCommit(TRY(warehouse.StageTable(name, definition)), inputs, options, true);
}

Result<LoadResult> LoadInputs(const Warehouse& warehouse, std::string_view name,
                              const std::vector<Input>& inputs, const LoadOptions& options) {
  Result<Table> existing = warehouse.LoadTable(name);
  if (FailedWith(existing, ErrorKind::kNotFound)) {
    Result<LoadResult> created = LoadIntoNew(warehouse, name, inputs, options);
    if (!FailedWith(created, ErrorKind::kAlreadyExists)) return created;
    // Another load created it meanwhile, so this one adds to it.
    existing = warehouse.LoadTable(name);
    if (!existing) return created;
  }
  const Table table = TRY(std::move(existing));
  TRY(CheckSameLayout(table, options));
  Transaction transaction = TRY(table.NewTransaction());
  TRY(transaction.SetProperties(options.properties));
  if (options.evolve) {
    const TableMetadata& staged = transaction.state().pending->staged();
    TRY(transaction.ChangeSchema({change::UnionByName{TRY(
        InferSchema(inputs, options, warehouse.state().context, staged.schema(), staged.format_version))}}));
  }
  return FillAndCommit(std::move(transaction), inputs, options, false);
}

}  // namespace

Result<LoadResult> LoadFiles(const Warehouse& warehouse, std::string_view table,
                             const std::vector<std::string>& paths, const LoadOptions& options) {
  return Catching(ErrorKind::kInternal, [&]() -> Result<LoadResult> {
    return LoadInputs(warehouse, table, TRY(FindInputs(paths, options.format, warehouse.state().context)),
                      options);
  });
}

}  // namespace bergy
