// What a table records about one data or delete file.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "schema/layout.h"

namespace bergy {

enum class FileContent : uint8_t { kData, kPositionDeletes, kEqualityDeletes };

// Whatever is absent is unknown.
struct ColumnMetrics {
  int field_id = 0;
  std::optional<int64_t> size;
  std::optional<int64_t> values;  // With nulls and NaNs.
  std::optional<int64_t> nulls;
  std::optional<int64_t> nans;
  std::optional<std::string> lower;  // As from ValueToBytes.
  std::optional<std::string> upper;

  bool operator==(const ColumnMetrics&) const = default;
};

// bergy's checksums of a file that it wrote.
struct FileSeal {
  uint64_t whole = 0;
  uint64_t footer = 0;  // Of Parquet's footer, or of the one deletion vector. Else 0.

  bool operator==(const FileSeal&) const = default;
};

struct DataFile {
  FileContent content = FileContent::kData;
  std::string path;
  std::string format;  // "PARQUET", in the writer's case.
  int spec_id = 0;
  PartitionValues partition;
  int64_t record_count = 0;
  int64_t size = 0;
  std::vector<ColumnMetrics> metrics;  // By field id.
  std::optional<std::string> key_metadata;
  std::vector<int64_t> split_offsets;
  std::vector<int64_t> equality_ids;
  std::optional<int64_t> sort_order_id;
  std::optional<int64_t> first_row_id;
  std::optional<std::string> referenced_data_file;
  std::optional<int64_t> content_offset;
  std::optional<int64_t> content_size;
  std::optional<FileSeal> seal;

  bool operator==(const DataFile&) const = default;
};

inline bool IsDeletionVector(const DataFile& file) { return EqualsIgnoreCase(file.format, "puffin"); }

// What tells a table's files apart. One Puffin file holds many deletion vectors, at their own offsets.
using FileKey = std::pair<std::string, int64_t>;
inline FileKey KeyOf(const DataFile& file) { return {file.path, file.content_offset.value_or(0)}; }

// The bytes that are its own, which for a deletion vector are only part of a file.
inline int64_t ContentBytes(const DataFile& file) { return file.content_size.value_or(file.size); }

// The columns of a position delete file.
inline constexpr int kDeletedPathId = 2147483546;
inline constexpr int kDeletedPositionId = 2147483545;
inline constexpr int kDeletedRowId = 2147483544;
inline std::vector<Field> PositionDeleteFields() {
  return {{kDeletedPathId, "file_path", {TypeId::kString}, true},
          {kDeletedPositionId, "pos", {TypeId::kLong}, true}};
}

}  // namespace bergy
