// One version of a table's metadata, in the same shape for formats 1 to 3.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "bergy/options.h"
#include "schema/layout.h"
#include "schema/name_mapping.h"

namespace bergy {

inline constexpr int kNewestFormatVersion = 3;
inline constexpr std::string_view kMainBranch = "main";
inline constexpr const char* kWapIdKey = "wap.id";  // In the summary of a snapshot that is staged.

// Keeps its JSON, so that a commit does not encode history again and unknown keys survive. What is
// seldom needed is read from there on demand.
struct Snapshot {
  int64_t id = 0;
  std::optional<int64_t> parent_id;
  int64_t sequence_number = 0;
  int64_t timestamp_ms = 0;
  std::optional<int> schema_id;
  std::string_view json;
  std::shared_ptr<const std::string> text;  // That `json` points into: its own, or the whole metadata file.

  void SetJson(std::string own) {
    own.shrink_to_fit();
    text = std::make_shared<const std::string>(std::move(own));
    json = *text;
  }
};

struct SnapshotDetails {
  std::string manifest_list;
  std::vector<std::string> manifests;  // Format 1 could list them here instead.
  Properties summary;                  // With "operation".
  std::optional<int64_t> first_row_id;
  std::optional<int64_t> added_rows;
};

struct SnapshotRef {
  int64_t snapshot_id = 0;
  bool is_branch = true;
  std::optional<int> min_snapshots_to_keep;
  std::optional<int64_t> max_snapshot_age_ms;
  std::optional<int64_t> max_ref_age_ms;

  bool operator==(const SnapshotRef&) const = default;
};

struct SnapshotLogEntry {
  int64_t timestamp_ms = 0;
  int64_t snapshot_id = 0;
};

struct MetadataLogEntry {
  int64_t timestamp_ms = 0;
  std::string file;
};

// The current schema, spec and order, and the snapshot of every ref, are always among those listed.
struct TableMetadata {
  int format_version = 2;
  std::string uuid;  // Format 1 may have none.
  std::string location;
  int64_t last_sequence_number = 0;
  int64_t last_updated_ms = 0;
  int last_column_id = 0;
  int last_partition_id = kFirstPartitionFieldId - 1;
  int64_t next_row_id = 0;

  std::vector<Schema> schemas;
  int current_schema_id = -1;
  std::vector<PartitionSpec> specs;
  int default_spec_id = -1;
  std::vector<SortOrder> sort_orders;
  int default_sort_order_id = -1;
  Properties properties;

  std::vector<std::shared_ptr<const Snapshot>> snapshots;
  std::map<std::string, SnapshotRef, std::less<>> refs;  // "main" is the current snapshot.
  std::vector<SnapshotLogEntry> snapshot_log;
  std::vector<MetadataLogEntry> metadata_log;

  Json other = Json::Object();  // Members that bergy does not use, kept for those who do.

  // Null if there is none.
  const Schema* FindSchema(int id) const;
  const PartitionSpec* FindSpec(int id) const;
  const SortOrder* FindSortOrder(int id) const;
  const Snapshot* FindSnapshot(int64_t id) const;
  const Snapshot* Head(std::string_view ref = kMainBranch) const;

  const Schema& schema() const { return *FindSchema(current_schema_id); }
  const PartitionSpec& spec() const { return *FindSpec(default_spec_id); }
  const SortOrder& sort_order() const { return *FindSortOrder(default_sort_order_id); }
};

Status CheckConsistency(const TableMetadata& table);
// Fails if a snapshot is its own ancestor. It looks at all of history, so it is for when that changes.
Status CheckAncestry(const TableMetadata& table);

// Whether equality deletes of this spec apply in every partition, and not only in their own.
inline bool DeletesEverywhere(const TableMetadata& table, int spec_id) {
  return table.FindSpec(spec_id)->is_unpartitioned();
}

// The newest schema that has a field, which may have been dropped since. Null if none has.
const Schema* SchemaWithField(const TableMetadata& table, int field_id);

// What writing needs of the table, as if these were its columns.
TableMetadata WithColumns(const TableMetadata& table, std::vector<Field> columns);

// The fields of a spec's partition tuples.
std::vector<Field> PartitionFields(const TableMetadata& table, const PartitionSpec& spec);
// Those of all specs together, by field id.
std::vector<Field> AllPartitionFields(const TableMetadata& table);

// The table's own. Without one, the spec would read every column of a file without ids as null, which nobody
// wants, so this has the names of all its schemas.
Result<NameMapping> NameMappingOf(const TableMetadata& table);

}  // namespace bergy
