#include "scan/equality_deletes.h"

#include <arrow/record_batch.h>
#include "columns/arrow_types.h"
#include "columns/key_columns.h"
#include "scan/table_file.h"

namespace bergy {
namespace {

// The newest has the widest type. But where Java replaces a table, a column of any type takes the id of its
// namesake, and keys that differ might be equal as that type.
const Schema* SchemaOfKey(int id, const TableMetadata& table, const Schema* then) {
  const Schema* newest = SchemaWithField(table, id);
  const std::optional<FieldPath> old = then != nullptr ? FindField(then->fields, id) : std::nullopt;
  if (newest == nullptr || !old) return newest;
  const Type from = old->field->type;
  const Type to = FindField(newest->fields, id)->field->type;
  return from == to || CanPromote(from, to, kNewestFormatVersion) ? newest : then;
}

}  // namespace

Result<std::vector<Field>> EqualityKeyColumns(std::span<const int64_t> key_ids, const TableMetadata& table,
                                              const Schema* then) {
  if (key_ids.empty()) return Corrupt("the equality delete file has no key columns");
  std::vector<Field> columns;
  for (const int64_t wide_id : key_ids) {
    const auto id = static_cast<int>(wide_id);
    const Schema* schema = SchemaOfKey(id, table, then);
    if (schema == nullptr) return Corrupt("it deletes by column {}, which the table never had", id);
    const FieldPath path = *FindField(schema->fields, id);
    if (!CanBeKey(path)) return Unsupported("it deletes by column {}, which cannot be a key", path.name);
    columns.push_back(OnlyPathTo(schema->fields, path));
  }
  return columns;
}

Result<std::shared_ptr<EqualityDeletes>> EqualityDeletes::Make(const std::vector<int64_t>& key_ids,
                                                               const ScanSpec& spec,
                                                               std::shared_ptr<KeyTableSpace> space) {
  auto deletes = std::make_shared<EqualityDeletes>();
  deletes->key_ids_ = key_ids;
  deletes->space_ = std::move(space);
  deletes->columns_ = TRY(EqualityKeyColumns(key_ids, *spec.table, spec.version.schema));
  deletes->keys_ = TRY(
      RowKeys::OfColumns(std::vector<int>(key_ids.begin(), key_ids.end()), {.fields = deletes->columns_}));
  return deletes;
}

void EqualityDeletes::Add(DataFile file, int64_t sequence_number) {
  files_.emplace_back(std::move(file), sequence_number);
  newest_ = std::max(newest_, sequence_number);
}

Status EqualityDeletes::LoadFile(const DataFile& file, int64_t sequence_number, const ScanSpec& spec,
                                 KeyTable& table) const {
  const std::shared_ptr<const FileReader> reader = TRY(OpenTableFile(spec, file, columns_));
  const Projection projection{.fields = columns_, .constants = IdentityValues(file, *spec.table)};
  const std::vector<int> stored = LeafIdsOf(reader->schema().fields());
  for (const int64_t id : key_ids_) {
    // Read as null, it would delete the wrong rows.
    if (!std::ranges::contains(stored, id) && !projection.constants.contains(static_cast<int>(id)))
      return Corrupt("it lacks its key column {}", id);
  }
  BatchStream rows = ReadProjected(reader, projection);
  while (const BatchPtr batch = TRY(rows())) {
    TRY(spec.context.CheckCancelled());
    TRY(TRY(keys_.Over(*batch)).ForEach([&](int64_t, const std::string& key) {
      return table.Raise(key, sequence_number);
    }));
  }
  return {};
}

Result<KeyTable> EqualityDeletes::Load(const ScanSpec& spec) const {
  KeyTable table(*space_);
  for (const auto& [file, sequence_number] : files_)
    TRY(At(file.path, LoadFile(file, sequence_number, spec, table)));
  TRY(table.Finish());
  return table;
}

Status EqualityDeletes::RemoveDeleted(std::vector<RowRef>& rows, const arrow::RecordBatch& keys,
                                      int64_t sequence_number, const ScanSpec& spec) const {
  const KeyTable& table = *TRY(table_.Get([&] { return Load(spec); }));
  const RowKeys::OfBatch encoded = TRY(keys_.Over(keys));
  std::array<std::string, 64> group;
  size_t kept = 0;
  for (size_t first = 0; first < rows.size(); first += group.size()) {
    const size_t count = std::min(group.size(), rows.size() - first);
    for (size_t i = 0; i < count; ++i) {
      group[i].clear();
      encoded.Append(rows[first + i].row, group[i]);
    }
    const std::vector<int64_t> deleted_at = TRY(table.FindEach({group.data(), count}));
    for (size_t i = 0; i < count; ++i) {
      if (!KeysReach(deleted_at[i], sequence_number)) rows[kept++] = rows[first + i];
    }
  }
  rows.resize(kept);
  return {};
}

}  // namespace bergy
