#include "bergy/load.h"

#include <algorithm>

#include "base/text.h"
#include "ingest/infer_schema.h"
#include "ingest/read_inputs.h"
#include "table/names.h"
#include "table/row_operations.h"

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

Status Fill(Transaction& transaction, const std::vector<Input>& inputs, const LoadOptions& options,
            Changed& changed) {
  const Context& context = transaction.state().table.warehouse->context;
  BatchStream rows = TRY(ReadInputs(inputs, transaction.schema().fields, options, context));
  if (options.overwrite) {
    changed = TRY(OverwritePlain(transaction, std::move(rows), {}));
  } else {
    changed = TRY(options.key.empty() ? AppendPlain(transaction, std::move(rows))
                                      : UpsertPlain(transaction, std::move(rows), options.key));
  }
  return {};
}

LoadResult ResultOf(Table table, bool created, const Changed& changed) {
  return {std::move(table), created, changed.rows.added, changed.data_files, changed.rows.removed};
}

Result<LoadResult> LoadIntoExisting(const Table& table, const std::vector<Input>& inputs,
                                    const LoadOptions& options, std::string_view branch = kMainBranch) {
  TRY(CheckSameLayout(table, options));
  Changed changed;
  Table after =
      TRY(ChangeTable(table, {.takes_turns = !options.key.empty()}, [&](Transaction& transaction) -> Status {
        TRY(transaction.UseBranch(branch));
        TRY(transaction.SetProperties(options.properties));
        if (options.evolve) {
          const Table staged = TRY(transaction.table());
          TRY(transaction.ChangeSchema(
              {change::UnionByName{TRY(InferSchema(inputs, options, table.state().warehouse->context,
                                                   staged.schema(), staged.format_version()))}}));
        }
        return Fill(transaction, inputs, options, changed).transform_error([](Error error) {
          if (error.message.contains("the table has no column") && !error.message.ends_with('?'))
            error.message += "; --evolve would add it";
          return error;
        });
      }));
  return ResultOf(std::move(after), false, changed);
}

Result<LoadResult> LoadIntoNew(const Warehouse& warehouse, std::string_view name,
                               const std::vector<Input>& inputs, const LoadOptions& options) {
  const auto version = options.properties.find("format-version");
  const int format_version =
      version == options.properties.end() ? 2 : ParseNumber<int>(version->second).value_or(2);
  const TableDefinition definition{
      TRY(InferSchema(inputs, options, warehouse.state().context, {}, format_version)), options.partition_by,
      options.sort_by, options.properties};
  Transaction transaction = TRY(warehouse.StageTable(name, definition));
  Changed changed;
  TRY(Fill(transaction, inputs, options, changed));
  return ResultOf(TRY(transaction.Commit()), true, changed);
}

Result<LoadResult> LoadInputs(const Warehouse& warehouse, std::string_view name,
                              const std::vector<Input>& inputs, const LoadOptions& options) {
  Result<Table> existing = warehouse.LoadTable(name);
  if (FailedWith(existing, ErrorKind::kNotFound)) {
    if (const auto branch = BranchNamed(warehouse, name))
      return LoadIntoExisting(branch->first, inputs, options, branch->second);
    Result<LoadResult> created = LoadIntoNew(warehouse, name, inputs, options);
    if (!FailedWith(created, ErrorKind::kAlreadyExists)) return created;
    // Another load created it meanwhile, so this one adds to it.
    existing = warehouse.LoadTable(name);
    if (!existing) return created;
  }
  return LoadIntoExisting(TRY(std::move(existing)), inputs, options);
}

}  // namespace

Result<LoadResult> LoadFiles(const Warehouse& warehouse, std::string_view table,
                             const std::vector<std::string>& paths, const LoadOptions& options) {
  if (options.overwrite && !options.key.empty())
    return Invalid("a load either overwrites or upserts by key, not both");
  return Catching(ErrorKind::kInternal, [&]() -> Result<LoadResult> {
    return LoadInputs(warehouse, table, TRY(FindInputs(paths, options.format, warehouse.state().context)),
                      options);
  });
}

}  // namespace bergy
