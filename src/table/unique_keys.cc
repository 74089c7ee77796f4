#include "table/unique_keys.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include "base/hash.h"
#include "base/world.h"
#include "columns/key_columns.h"
#include "manifest/snapshot_changes.h"
#include "metadata/properties.h"
#include "scan/table_scan.h"
#include "table/state.h"

namespace bergy {
namespace {

constexpr std::string_view kEnforceUniqueKey = "bergy.enforce-unique";

// Calls `visit(keys, row, key, a number for the row's place)` for each row.
template <typename Visit>
Status ForEachKey(ScanSpec spec, const KeyColumns& columns, TaskChoice choice, const Visit& visit) {
  spec.columns = columns.columns();
  spec.columns.append_range(AddressColumns());
  BatchStream rows = TRY(ReadRows(std::move(spec), std::move(choice)));
  while (const BatchPtr batch = TRY(rows())) {
    if (batch->num_rows() == 0) continue;
    const RowKeys::OfBatch keys = TRY(columns.keys().Over(*batch));
    const auto address = std::span(batch->columns()).last(2);
    const auto file =
        static_cast<int64_t>(Checksum(static_cast<const arrow::StringArray&>(*address[0]).GetView(0)) >> 2U);
    TRY(keys.ForEach([&](int64_t row, const std::string& key) {
      return visit(keys, row, key, file + static_cast<const arrow::Int64Array&>(*address[1]).Value(row));
    }));
  }
  return {};
}

Status CheckUnique(const ScanSpec& spec, TaskChoice suspects) {
  const std::string key = TRY(FindRepeatedKey(spec, std::move(suspects)));
  return key.empty() ? Status()
                     : Invalid("two rows would have the key {}, which {} forbids", key, kEnforceUniqueKey);
}

Status CheckNewSnapshot(const TableMetadata& table, const Snapshot& snapshot, const PendingCommit& pending) {
  const std::string operation = TRY(OperationOf(snapshot));
  if (operation == "delete" || operation == "replace") return {};
  std::set<std::string> added;
  TRY(VisitChanges(*pending.storage(), snapshot, table, [&](const EntryView& view) {
    if (view.is_live() && view.entry.file.content == FileContent::kData) added.insert(view.entry.file.path);
    return Status();
  }));
  if (added.empty()) return {};
  return CheckUnique(StagedScan(table, &snapshot, pending),
                     {.skips = [&](const ScanTask& task) { return !added.contains(task.file.path); }});
}

}  // namespace

Result<std::string> FindRepeatedKey(ScanSpec spec, TaskChoice suspects) {
  const Schema& schema = *spec.version.schema;
  const KeyColumns columns = TRY(KeyColumns::Make(schema.identifier_field_ids, schema));
  KeyTableSpace space(spec.context);
  KeyTable places(space);
  std::vector<KeyBounds> bounds;
  for (const int id : schema.identifier_field_ids)
    bounds.emplace_back(*FindField(schema.fields, id)->field, spec.table->spec());
  TRY(ForEachKey(spec, columns, std::move(suspects),
                 [&](const RowKeys::OfBatch& keys, int64_t row, const std::string& key, int64_t place) {
                   const PartitionValues values = keys.Values(row);
                   for (size_t i = 0; i < bounds.size(); ++i) bounds[i].Add(values[i]);
                   return places.Raise(key, place);
                 }));
  TRY(places.Finish());
  spec.filter = FilterOfAll(bounds);
  std::string repeated;
  TRY(ForEachKey(
      spec, columns, {},
      [&](const RowKeys::OfBatch& keys, int64_t row, const std::string& key, int64_t place) -> Status {
        const int64_t known = TRY(places.Find(key));
        if (known != KeyTable::kAbsent && known != place && repeated.empty())
          repeated = columns.Describe(keys, row);
        return {};
      }));
  return repeated;
}

Intent WithUniqueKeys(Intent intent, const PendingCommit& pending) {
  return [intent = std::move(intent), &pending](const TableMetadata& table,
                                                Attempt& attempt) -> Result<std::vector<Update>> {
    std::vector<Update> updates = TRY(intent(table, attempt));
    const bool was_promised = TRY(BoolProperty(table.properties, kEnforceUniqueKey));
    const bool sets_properties = std::ranges::any_of(
        updates, [](const Update& each) { return std::holds_alternative<update::SetProperties>(each); });
    if (!was_promised && !sets_properties) return updates;
    const TableMetadata after = TRY(Apply(&table, "", {{}, updates}, NowMillis()));
    if (!TRY(BoolProperty(after.properties, kEnforceUniqueKey))) return updates;

    if (after.schema().identifier_field_ids.empty() &&
        (!was_promised || !table.schema().identifier_field_ids.empty() ||
         after.snapshots.size() > table.snapshots.size()))
      return Invalid("{} needs identifier fields; set them with ALTER TABLE … SET IDENTIFIER FIELDS",
                     kEnforceUniqueKey);
    if (after.schema().identifier_field_ids.empty()) return updates;
    const bool is_new_promise =
        !was_promised || after.schema().identifier_field_ids != table.schema().identifier_field_ids;
    for (const auto& [name, ref] : after.refs) {
      // A branch that is moved to an older snapshot may go back to before the promise.
      const bool is_moved = table.FindSnapshot(ref.snapshot_id) != nullptr &&
                            (table.Head(name) == nullptr || table.Head(name)->id != ref.snapshot_id);
      if (ref.is_branch && (is_new_promise || is_moved))
        TRY(CheckUnique(StagedScan(after, after.Head(name), pending), {}));
    }
    for (const Update& each : updates) {
      if (const auto* added = std::get_if<update::AddSnapshot>(&each))
        TRY(CheckNewSnapshot(after, *added->snapshot, pending));
    }
    return updates;
  };
}

}  // namespace bergy
