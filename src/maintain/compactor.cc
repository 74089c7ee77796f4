#include "maintain/compactor.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <unordered_map>
#include "maintain/z_order.h"
#include "write/table_writer.h"

namespace bergy {
namespace {

// Turns the last two columns, `_file` and `_pos`, into one of origins. A batch is of one file.
BatchPtr WithOrigins(const arrow::RecordBatch& batch,
                     const std::unordered_map<std::string, int64_t>& file_numbers) {
  std::vector<ArrayPtr> columns = batch.columns();
  const auto address = std::span(batch.columns()).last(2);
  const BufferPtr origins = Allocate(batch.num_rows() * 8);
  const int64_t first =
      batch.num_rows() == 0
          ? 0
          : file_numbers.at(static_cast<const arrow::StringArray&>(*address[0]).GetString(0))
                << kOriginPositionBits;
  for (int64_t row = 0; row < batch.num_rows(); ++row)
    origins->mutable_data_as<int64_t>()[row] =
        first + static_cast<const arrow::Int64Array&>(*address[1]).Value(row);
  columns.pop_back();
  columns.back() = std::make_shared<arrow::Int64Array>(batch.num_rows(), origins);
  return MakeBatch(batch.num_rows(), std::move(columns));
}

}  // namespace

Result<RewriteRules> RulesOfCompaction(const Table& table, const RewriteOptions& options) {
  const auto ref = MetadataIn(table).refs.find(options.branch);
  if (options.branch != kMainBranch && (ref == MetadataIn(table).refs.end() || !ref->second.is_branch))
    return NotFound("no branch {}", options.branch);
  RewriteRules rules = TRY(ParseRewriteRules(MetadataIn(table), options.options, /*for_data=*/true));
  rules.branch = options.branch;
  return rules;
}

Result<std::vector<FileGroup>> GroupsToCompact(const Table& table, std::string_view filter,
                                               const RewriteRules& rules) {
  ScanSpec spec = CurrentScan(table, rules.branch);
  spec.filter = TRY(BindFilter(filter, table.schema(), "where"));
  return ChooseFileGroups(std::move(spec), rules);
}

std::vector<RewrittenGroup> Numbered(std::span<FileGroup> old) {
  std::vector<RewrittenGroup> groups;
  int64_t files = 0;
  for (FileGroup& group : old) {
    groups.push_back({std::move(group), files});
    files += std::ssize(groups.back().old.tasks);
  }
  return groups;
}

Result<Compactor> Compactor::Make(const Table& table, const RewriteRules& rules, std::string_view sort_by) {
  Compactor made;
  made.spec_ = CurrentScan(table, rules.branch);
  if (HasRowLineage(table.format_version())) made.spec_.columns.append_range(LineageColumns());
  TableMetadata& output = made.output_ = WithColumns(MetadataIn(table), made.spec_.columns);
  output.default_spec_id = rules.spec_id;
  output.properties["write.target-file-size-bytes"] = std::to_string(rules.target_bytes);
  made.spec_.columns.append_range(AddressColumns());
  if (sort_by.empty()) return made;

  made.z_columns_ = TRY(At("sort_order", ParseZOrder(sort_by, table.schema())));
  SortOrder order;
  if (made.z_columns_.empty()) order.fields = TRY(At("sort_order", ParseSortFields(sort_by, table.schema())));
  // Files claim the order only if the table knows it.
  const auto known = std::ranges::find(output.sort_orders, order.fields, &SortOrder::fields);
  output.default_sort_order_id = order.id = known != output.sort_orders.end() ? known->id : 0;
  output.sort_orders = {order};
  return made;
}

Status Compactor::Rewrite(RewrittenGroup& group, const Context& context, RowMoves& moves,
                          Ledger& written) const {
  ScanSpec spec = spec_;
  spec.context = context;
  std::unordered_map<std::string, int64_t> numbers;
  for (const ScanTask& task : group.old.tasks) {
    if (!numbers.emplace(task.file.path, group.first_number + std::ssize(numbers)).second)
      return Corrupt("the table lists {} twice", task.file.path);
  }
  BatchStream rows = Mapped(TRY(ReadRows(spec, {group.old.tasks})),
                            [&](const BatchPtr& batch) { return WithOrigins(*batch, numbers); });
  if (!z_columns_.empty()) rows = TRY(InZOrder(std::move(rows), z_columns_, spec, group.old.tasks));
  const auto on_file = [&](DataFile file) {
    group.files.push_back(std::move(file));
    return Status();
  };
  return WriteDataFiles(output_, std::move(rows), written, context, on_file,
                        std::bind_front(&RowMoves::Add, &moves));
}

}  // namespace bergy
