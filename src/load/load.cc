#include "bergy/load.h"

#include "load/infer_schema.h"
#include "load/read_inputs.h"
#include "load/target.h"
#include "table/row_operations.h"

namespace bergy {
namespace {

Status Fill(Transaction& transaction, const std::vector<Input>& inputs, const LoadOptions& options,
            Changed& changed, const std::shared_ptr<LackedColumns>& lacked = nullptr) {
  const Context& context = transaction.state().table.warehouse->context;
  BatchStream rows = TRY(ReadInputs(inputs, transaction.schema().fields, options, context, nullptr, lacked));
  if (options.overwrite) {
    changed = TRY(OverwritePlain(transaction, std::move(rows), {}));
  } else {
    changed = TRY(options.key.empty() ? AppendPlain(transaction, std::move(rows))
                                      : UpsertPlain(transaction, std::move(rows), options.key));
  }
  return {};
}

LoadResult ResultOf(Table table, bool created, const Changed& changed,
                    std::string_view branch = kMainBranch) {
  return {std::move(table),   created, changed.rows.added, changed.data_files, changed.rows.removed,
          std::string(branch)};
}

// The steps before the rows, on an existing table.
Status Prepare(Transaction& transaction, const Target& target, const std::vector<Input>& inputs,
               const LoadOptions& options) {
  TRY(transaction.UseBranch(target.branch));
  TRY(transaction.SetProperties(options.properties));
  if (!options.evolve) return {};
  const Table staged = TRY(transaction.table());
  return transaction.ChangeSchema({change::UnionByName{TRY(InferSchema(
      inputs, options, staged.state().warehouse->context, staged.schema(), staged.format_version()))}});
}

Result<Transaction> StageNew(const Warehouse& warehouse, std::string_view name,
                             const std::vector<Input>& inputs, const LoadOptions& options) {
  Schema schema =
      TRY(InferSchema(inputs, options, warehouse.state().context, {}, FormatVersionOfNew(options)));
  return warehouse.StageTable(name, DefinitionOf(std::move(schema), options));
}

Result<LoadResult> LoadIntoExisting(const Target& target, const std::vector<Input>& inputs,
                                    const LoadOptions& options) {
  Changed changed;
  const auto lacked = options.key.empty() ? nullptr : std::make_shared<LackedColumns>();
  Table after = TRY(target.table.Change(
      [&](Transaction& transaction) -> Status {
        TRY(Prepare(transaction, target, inputs, options));
        return Fill(transaction, inputs, options, changed, lacked).transform_error(WithEvolveHint);
      },
      {.takes_turns = !options.key.empty()}));
  if (lacked) WarnOfLackedColumns(lacked->names(), changed.rows.removed, ContextOf(after));
  return ResultOf(std::move(after), false, changed, target.branch);
}

Result<LoadResult> LoadIntoNew(const Warehouse& warehouse, std::string_view name,
                               const std::vector<Input>& inputs, const LoadOptions& options) {
  Transaction transaction = TRY(StageNew(warehouse, name, inputs, options));
  Changed changed;
  TRY(Fill(transaction, inputs, options, changed));
  return ResultOf(TRY(transaction.Commit()), true, changed);
}

Result<LoadResult> LoadInputs(const Warehouse& warehouse, std::string_view name,
                              const std::vector<Input>& inputs, const LoadOptions& options) {
  if (const auto target = TRY(FindTarget(warehouse, name, options)))
    return LoadIntoExisting(*target, inputs, options);
  Result<LoadResult> created = LoadIntoNew(warehouse, name, inputs, options);
  if (!FailedWith(created, ErrorKind::kAlreadyExists)) return created;
  // Another load created it meanwhile, so this one adds to it.
  const auto target = TRY(FindTarget(warehouse, name, options));
  return target ? LoadIntoExisting(*target, inputs, options) : created;
}

Result<LoadPreview> PreviewInputs(const Warehouse& warehouse, std::string_view name,
                                  const std::vector<Input>& inputs, const LoadOptions& options) {
  const auto target = TRY(FindTarget(warehouse, name, options));
  Transaction transaction =
      TRY(target ? target->table.NewTransaction() : StageNew(warehouse, name, inputs, options));
  if (target) TRY(Prepare(transaction, *target, inputs, options));
  LoadPreview preview{.creates = !target, .schema = transaction.schema()};
  BatchStream rows = TRY(ReadInputs(inputs, preview.schema.fields, options, warehouse.state().context,
                                    [&](FileReading file) { preview.files.push_back(std::move(file)); }));
  if (!options.key.empty()) {
    preview.rows =
        TRY(CountWithDistinctKeys(std::move(rows), preview.schema, options.key, warehouse.state().context)
                .transform_error(WithEvolveHint));
    return preview;
  }
  while (const BatchPtr batch = TRY(rows().transform_error(WithEvolveHint)))
    preview.rows += batch->num_rows();
  return preview;
}

// Among files of several formats, these options are rightly for the CSV alone.
void WarnOfUnusedCsvOptions(const std::vector<Input>& inputs, const LoadOptions& options,
                            const Context& context) {
  if (std::ranges::contains(inputs, InputFormat::kCsv, &Input::format)) return;
  for (const auto& [name, is_given] : {std::pair{"--delimiter", !options.delimiter.empty()},
                                       {"--escape", !options.escape.empty()},
                                       {"--skip-lines", options.skip_lines != 0},
                                       {"--skip-footer", options.skip_footer != 0},
                                       {"--columns", !options.columns.empty()},
                                       {"--null", !options.null_texts.empty()},
                                       {"--keep-empty-rows", options.keep_empty_rows}}) {
    if (is_given) context.Warn(std::format("{} does nothing, because no file is CSV", name));
  }
}

template <typename Work>
auto WithInputs(const Warehouse& warehouse, const std::vector<std::string>& paths, const LoadOptions& options,
                const Work& work) -> decltype(work({})) {
  if (options.overwrite && !options.key.empty())
    return Invalid("a load either overwrites or upserts by key, not both");
  return Catching(ErrorKind::kInternal, [&] {
    return FindInputs(paths, options.format, warehouse.state().storage, warehouse.state().context)
        .and_then([&](const std::vector<Input>& inputs) {
          WarnOfUnusedCsvOptions(inputs, options, warehouse.state().context);
          return work(inputs);
        })
        .transform_error([&](Error error) { return WithTypeHint(std::move(error), options); });
  });
}

}  // namespace

Result<LoadResult> LoadFiles(const Warehouse& warehouse, std::string_view table,
                             const std::vector<std::string>& paths, const LoadOptions& options) {
  return WithInputs(warehouse, paths, options, [&](const std::vector<Input>& inputs) {
    return LoadInputs(warehouse, table, inputs, options);
  });
}

Result<LoadPreview> PreviewLoad(const Warehouse& warehouse, std::string_view table,
                                const std::vector<std::string>& paths, const LoadOptions& options) {
  return WithInputs(warehouse, paths, options, [&](const std::vector<Input>& inputs) {
    return PreviewInputs(warehouse, table, inputs, options);
  });
}

}  // namespace bergy
