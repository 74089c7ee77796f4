// How rows are laid out in files: partition specs and sort orders, and the text that people write them in.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "schema/transform.h"

namespace bergy {

inline constexpr int kFirstPartitionFieldId = 1000;

struct PartitionField {
  int source_id = 0;
  int field_id = 0;
  std::string name;
  Transform transform;

  bool operator==(const PartitionField&) const = default;
};

struct PartitionSpec {
  int id = 0;
  std::vector<PartitionField> fields;

  bool is_unpartitioned() const;  // Void fields do not count.
};

// A value for each field of a spec.
using PartitionValues = std::vector<Value>;

struct SortField {
  int source_id = 0;
  Transform transform;
  bool descending = false;
  bool nulls_first = true;

  bool operator==(const SortField&) const = default;
};

struct SortOrder {
  int id = 0;  // 0 is kept for the order with no fields.
  std::vector<SortField> fields;
};

// "day(ts), bucket(16, id) AS shard, region". Field ids count from 1000.
Result<std::vector<PartitionField>> ParsePartitioning(std::string_view text, const Schema& schema);
// One of those, without its id. It has a name only if it was given one.
Result<PartitionField> ParsePartitionField(std::string_view text, const Schema& schema);
// "ts_day", "id_bucket". A field that is added later has its width too: "id_bucket_16".
std::string DefaultPartitionName(const Transform& transform, const std::string& column,
                                 bool with_width = false);
// A field may have a column's name only if it is that column.
Status CheckPartitionName(const PartitionField& field, const Schema& schema);
// "ts DESC NULLS LAST, truncate(4, name)".
Result<std::vector<SortField>> ParseSortFields(std::string_view text, const Schema& schema);

// The reverse of the two above.
std::string FormatPartitioning(std::span<const PartitionField> fields, const Schema& schema);
std::string FormatSortFields(std::span<const SortField> fields, const Schema& schema);

// "ts_day=2024-01-15/region=eu". `fields` are the result types, as from PartitionFields.
std::string FormatPartition(const PartitionSpec& spec, std::span<const Field> fields,
                            const PartitionValues& values);
// The same with names and values escaped as Java does, and cut to fit a folder's name.
std::string PartitionFolder(const PartitionSpec& spec, std::span<const Field> fields,
                            const PartitionValues& values);

}  // namespace bergy
