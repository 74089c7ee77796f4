#include "bergy/table.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/text.h"
#include "catalog/metadata_file.h"
#include "columns/arrow_types.h"
#include "columns/read_ahead.h"
#include "metadata/metadata_json.h"
#include "scan/metadata_table.h"
#include "scan/table_scan.h"
#include "table/names.h"
#include "table/state.h"

namespace bergy {
namespace {

SnapshotInfo InfoOf(const TableMetadata& table, const Snapshot& snapshot, bool is_current_ancestor) {
  SnapshotInfo info{snapshot.id, snapshot.parent_id, snapshot.sequence_number, snapshot.timestamp_ms};
  info.summary = DetailsOf(snapshot).value_or({}).summary;
  if (const auto operation = info.summary.extract("operation")) info.operation = operation.mapped();
  for (const auto& [name, ref] : table.refs) {
    if (ref.snapshot_id == snapshot.id) info.refs.push_back(name);
  }
  info.is_current_ancestor = is_current_ancestor;
  return info;
}

BatchStream FirstRows(BatchStream rows, int64_t limit) {
  return [rows = std::move(rows), left = limit]() mutable -> Result<BatchPtr> {
    BatchPtr batch = left > 0 ? TRY(rows()) : nullptr;
    if (!batch) return nullptr;
    if (batch->num_rows() > left) batch = batch->Slice(0, left);
    left -= batch->num_rows();
    if (left == 0) rows = nullptr;  // Stops the threads that read ahead.
    return batch;
  };
}

}  // namespace

Result<Filter> BindFilter(std::string_view text, const Schema& schema, std::string_view place) {
  return At(place, Bind(TRY(At(place, ParseExpr(text))), schema, TRY(TimeZone::Local())));
}

Result<ScanSpec> SpecOf(const Table& table, const ScanOptions& options) {
  ScanSpec spec = QueryScan(table, TRY(VersionNamed(MetadataIn(table), table.name(), options.at)));
  spec.filter = TRY(BindFilter(options.filter, *spec.version.schema));
  if (options.limit && *options.limit < 0) return Invalid("a limit cannot be negative");
  if (options.columns.empty()) return spec;
  std::vector<Field> offered = std::exchange(spec.columns, {});
  offered.append_range(HiddenColumns(*spec.table));
  for (const std::string& name : options.columns) {
    const Field& field = *TRY(At(table.name(), ResolveColumn(offered, {&name, 1}))).field;
    if (std::ranges::contains(spec.columns, field.id, &Field::id))
      return Invalid("column {} is selected twice", name);
    spec.columns.push_back(field);
  }
  return spec;
}

Table WithContext(const Table& table, Context context) {
  TableState state = table.state();
  WarehouseState warehouse = *state.warehouse;
  warehouse.context = std::move(context);
  state.warehouse = std::make_shared<const WarehouseState>(std::move(warehouse));
  return Table(std::make_shared<const TableState>(std::move(state)));
}

ScanSpec WholeScan(const Table& table, TableVersion version) {
  const TableState& state = table.state();
  return {.table = state.loaded.metadata,
          .metadata_location = state.loaded.metadata_location,
          .storage = state.loaded.storage,
          .version = version,
          .columns = version.schema->fields,
          .context = state.warehouse->context};
}

ScanSpec QueryScan(const Table& table, TableVersion version) {
  ScanSpec spec = WholeScan(table, version);
  spec.plan_server = table.state().loaded.plan_server;
  spec.manifest_cache = table.state().warehouse->manifest_cache;
  return spec;
}

const std::string& Table::name() const { return state_->display_name; }
const std::string& Table::uuid() const { return MetadataIn(*this).uuid; }
const std::string& Table::location() const { return MetadataIn(*this).location; }
const std::string& Table::metadata_location() const { return state_->loaded.metadata_location; }
int Table::format_version() const { return MetadataIn(*this).format_version; }
const Schema& Table::schema() const { return MetadataIn(*this).schema(); }
const Properties& Table::properties() const { return MetadataIn(*this).properties; }
std::string Table::partitioning() const {
  return FormatPartitioning(MetadataIn(*this).spec().fields, schema());
}
std::string Table::sort_order() const {
  return FormatSortFields(MetadataIn(*this).sort_order().fields, schema());
}

std::optional<SnapshotInfo> Table::CurrentSnapshot() const {
  const Snapshot* head = MetadataIn(*this).Head();
  return head == nullptr ? std::nullopt : std::optional(InfoOf(MetadataIn(*this), *head, true));
}

std::vector<SnapshotInfo> Table::Snapshots() const {
  const TableMetadata& table = MetadataIn(*this);
  const std::set<const Snapshot*> ancestors(std::from_range, Ancestors(table, table.Head()));
  std::vector<SnapshotInfo> infos;
  for (const auto& snapshot : table.snapshots)
    infos.push_back(InfoOf(table, *snapshot, ancestors.contains(snapshot.get())));
  std::ranges::stable_sort(
      infos, {}, [](const SnapshotInfo& info) { return std::pair(info.sequence_number, info.timestamp_ms); });
  return infos;
}

std::vector<RefInfo> Table::Refs() const {
  std::vector<RefInfo> refs;
  for (const auto& [name, ref] : MetadataIn(*this).refs)
    refs.push_back({name,
                    ref.is_branch,
                    ref.snapshot_id,
                    {ref.max_ref_age_ms, ref.min_snapshots_to_keep, ref.max_snapshot_age_ms}});
  return refs;
}

Result<ReaderPtr> Table::Scan(const ScanOptions& options) const {
  const ScanSpec spec = TRY(SpecOf(*this, options));
  StreamSource splits = [scan = TRY(At(name(), TableScan::Open(spec)))] { return scan->NextSplit(); };
  // The first few rows of a table are all in its first file, and reading ahead would be wasted.
  constexpr int64_t kFewRows = 10'000;
  const int64_t limit = options.limit.value_or(INT64_MAX);
  const bool is_glance = limit <= kFewRows && spec.filter.op == Op::kTrue;
  BatchStream rows = is_glance ? Concatenated(std::move(splits)) : ReadAhead(std::move(splits), spec.context);
  return MakeReader(PlainArrowSchema(spec.columns), FirstRows(std::move(rows), limit));
}

Result<PlanSummary> Table::Plan(const ScanOptions& options, const PlanOptions& plan) const {
  return At(name(), PlanScan(TRY(SpecOf(*this, options)), plan));
}

Result<ReaderPtr> Table::PlanFiles(const ScanOptions& options) const {
  return At(name(), ListPlannedFiles(TRY(SpecOf(*this, options))));
}

Result<ReaderPtr> Table::Inspect(std::string_view name, const VersionName& at) const {
  if (!std::ranges::contains(MetadataTableNames(), name))
    return NotFound("no metadata table {}{}", name, Suggestion(name, MetadataTableNames()));
  const ScanSpec spec = WholeScan(*this, TRY(SpecOf(*this, {.at = at})).version);
  const MetadataTable table = TRY(OpenMetadataTable(name, spec));
  const std::vector<size_t> columns(std::from_range, std::views::iota(size_t{0}, table.fields.size()));
  return MakeReader(PlainArrowSchema(table.fields), TRY(table.read(columns)));
}

Table Table::CancelledBy(std::shared_ptr<const std::atomic<bool>> cancel) const {
  Context context = state_->warehouse->context;
  context.cancel = std::move(cancel);
  return WithContext(*this, std::move(context));
}

Result<Table> Table::Reload() const {
  TableState newer = *state_;
  const WarehouseState& warehouse = *newer.warehouse;
  newer.loaded = TRY(newer.name ? warehouse.catalog->LoadTable(*newer.name, newer.loaded)
                                : LoadTableAt(warehouse.storage, name()));
  newer.is_staged &= newer.loaded.metadata == state_->loaded.metadata;
  return Table(std::make_shared<const TableState>(std::move(newer)));
}

Status CheckChangeable(const Table& table) {
  if (!table.state().name)
    return Invalid("{} was opened by its path, so it can be read but not changed", table.name());
  if (table.state().loaded.is_shared)
    return Invalid(
        "{0} is in {1}, outside this copy of the warehouse, and still belongs to the original; for a table "
        "of your own, run: bergy copy {0} NEW_NAME",
        table.name(), table.location());
  if (table.state().loaded.is_copy())
    return Invalid(
        "{0} is a copy, whose metadata still leads to the original in {1}; to change it, first run: bergy "
        "relocate {0}",
        table.name(), table.location());
  return {};
}

Result<Transaction> Table::NewTransaction() const {
  TRY(CheckChangeable(*this));
  if (state_->is_staged)
    return Invalid("this is {} as a transaction has it, for reading; make the change in that transaction",
                   name());
  const WarehouseState& warehouse = *state_->warehouse;
  return Transaction(std::make_unique<TransactionState>(
      *state_,
      TRY(PendingCommit::Start(warehouse.catalog, *state_->name, state_->loaded, {}, warehouse.context))));
}

}  // namespace bergy
