#include "load/target.h"

#include <algorithm>

#include "base/text.h"
#include "load/seen_columns.h"
#include "load/spelling.h"
#include "table/names.h"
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

Status CheckSameTypes(const Table& table, const Properties& types) {
  for (const auto& [name, text] : types) {
    const Type type = TRY(ChosenType(name, text));
    const std::optional<size_t> column = FindByName(table.schema().fields, name);
    if (column && table.schema().fields[*column].type != type) {
      return Invalid("--type {}: the column exists, and is {}; ALTER TABLE can widen it", name,
                     ToString(table.schema().fields[*column].type));
    }
  }
  return {};
}

}  // namespace

Result<std::optional<Target>> FindTarget(const Warehouse& warehouse, std::string_view name,
                                         const LoadOptions& options) {
  TRY(CheckSpellingOptions(options));
  Result<Table> table = warehouse.LoadTable(name);
  std::string branch{kMainBranch};
  if (FailedWith(table, ErrorKind::kNotFound)) {
    const auto named = BranchNamed(warehouse, name);
    if (!named) return std::nullopt;
    std::tie(table, branch) = *named;
  }
  Target target{TRY(std::move(table)), branch};
  TRY(CheckChangeable(target.table));
  TRY(CheckSameLayout(target.table, options));
  TRY(CheckSameTypes(target.table, options.types));
  return target;
}

int FormatVersionOfNew(const LoadOptions& options) {
  const auto version = options.properties.find("format-version");
  return version == options.properties.end() ? 2 : ParseNumber<int>(version->second).value_or(2);
}

Result<ConversionRules> TextConversion(const LoadOptions& options) {
  return ConversionRules{Rounding::kRefuse,
                         options.timezone.empty() ? TimeZone() : TRY(TimeZone::Find(options.timezone)),
                         /*text_is_hex=*/true};
}

Error WithEvolveHint(Error error) {
  if (error.message.contains("the table has no column"))
    error.message +=
        error.message.ends_with('?') ? " If not, --evolve would add it" : "; --evolve would add it";
  return error;
}

Error WithTypeHint(Error error, const LoadOptions& options) {
  constexpr std::string_view kInSql = "'format-version'='3' has nanoseconds";
  if (const size_t at = error.message.find(kInSql); at != std::string::npos)
    error.message.replace(at, kInSql.size(), "a new table with --property format-version=3 has nanoseconds");
  if (options.evolve && error.message.contains("would be rounded to fit")) {
    error.message +=
        "; Iceberg cannot give a column more digits after the point, so round with INSERT in SQL, or change "
        "the type with CREATE OR REPLACE TABLE … AS SELECT and a CAST";
  }
  return error;
}

}  // namespace bergy
