#include "manifest/fields.h"

namespace bergy {
namespace {

struct FieldRule {
  int id;
  std::string_view name;
  Type type;
  std::string_view versions;  // A letter for each of formats 1 to 3: required, optional, or "-" for absent.
};

std::vector<Field> FieldsIn(int format_version, std::initializer_list<FieldRule> rules) {
  std::vector<Field> fields;
  for (const FieldRule& rule : rules) {
    const char presence = rule.versions[format_version - 1];
    if (presence != '-') fields.push_back({rule.id, std::string(rule.name), rule.type, presence == 'r'});
  }
  return fields;
}

Type ListWithId(int element_id, Type element) {
  Type list = ListType(std::move(element), true);
  list.fields[0].id = element_id;
  return list;
}

// From a column's id. The value's id follows the key's.
Type ColumnMap(int key_id, TypeId value) {
  Type map = MapType({TypeId::kInt}, {value}, true);
  map.fields[0].id = key_id;
  map.fields[1].id = key_id + 1;
  return map;
}

}  // namespace

std::vector<Field> DataFileFields(int format_version, const std::vector<Field>& partition) {
  using enum TypeId;
  // clang-format off
  return FieldsIn(format_version, {
      {field_id::kContent,            "content",               {kInt},                    "-rr"},
      {field_id::kFilePath,           "file_path",             {kString},                 "rrr"},
      {field_id::kFileFormat,         "file_format",           {kString},                 "rrr"},
      {field_id::kPartition,          "partition",             StructType(partition),     "rrr"},
      {field_id::kRecordCount,        "record_count",          {kLong},                   "rrr"},
      {field_id::kFileSize,           "file_size_in_bytes",    {kLong},                   "rrr"},
      {field_id::kBlockSize,          "block_size_in_bytes",   {kLong},                   "r--"},
      {field_id::kColumnSizes,        "column_sizes",          ColumnMap(117, kLong),     "ooo"},
      {field_id::kValueCounts,        "value_counts",          ColumnMap(119, kLong),     "ooo"},
      {field_id::kNullCounts,         "null_value_counts",     ColumnMap(121, kLong),     "ooo"},
      {field_id::kNanCounts,          "nan_value_counts",      ColumnMap(138, kLong),     "ooo"},
      {field_id::kLowerBounds,        "lower_bounds",          ColumnMap(126, kBinary),   "ooo"},
      {field_id::kUpperBounds,        "upper_bounds",          ColumnMap(129, kBinary),   "ooo"},
      {field_id::kKeyMetadata,        "key_metadata",          {kBinary},                 "ooo"},
      {field_id::kSplitOffsets,       "split_offsets",         ListWithId(133, {kLong}),  "ooo"},
      {field_id::kEqualityIds,        "equality_ids",          ListWithId(136, {kInt}),   "-oo"},
      {field_id::kSortOrderId,        "sort_order_id",         {kInt},                    "ooo"},
      {field_id::kFirstRowId,         "first_row_id",          {kLong},                   "--o"},
      {field_id::kReferencedDataFile, "referenced_data_file",  {kString},                 "-oo"},
      {field_id::kContentOffset,      "content_offset",        {kLong},                   "--o"},
      {field_id::kContentSize,        "content_size_in_bytes", {kLong},                   "--o"},
  });
  // clang-format on
}

std::vector<Field> ManifestEntryFields(int format_version, const std::vector<Field>& data_file) {
  using enum TypeId;
  // clang-format off
  return FieldsIn(format_version, {
      {field_id::kStatus,             "status",               {kInt},                "rrr"},
      {field_id::kSnapshotId,         "snapshot_id",          {kLong},               "roo"},
      {field_id::kSequenceNumber,     "sequence_number",      {kLong},               "-oo"},
      {field_id::kFileSequenceNumber, "file_sequence_number", {kLong},               "-oo"},
      {field_id::kDataFile,           "data_file",            StructType(data_file), "rrr"},
  });
  // clang-format on
}

std::vector<Field> ManifestListFields(int format_version) {
  using enum TypeId;
  // clang-format off
  const Type summary = StructType(FieldsIn(format_version, {
      {field_id::kContainsNull, "contains_null", {kBoolean}, "rrr"},
      {field_id::kContainsNan,  "contains_nan",  {kBoolean}, "ooo"},
      {field_id::kSummaryLower, "lower_bound",   {kBinary},  "ooo"},
      {field_id::kSummaryUpper, "upper_bound",   {kBinary},  "ooo"},
  }));
  return FieldsIn(format_version, {
      {field_id::kManifestPath,           "manifest_path",        {kString},                "rrr"},
      {field_id::kManifestLength,         "manifest_length",      {kLong},                  "rrr"},
      {field_id::kManifestSpecId,         "partition_spec_id",    {kInt},                   "rrr"},
      {field_id::kManifestContent,        "content",              {kInt},                   "-rr"},
      {field_id::kManifestSequenceNumber, "sequence_number",      {kLong},                  "-rr"},
      {field_id::kMinSequenceNumber,      "min_sequence_number",  {kLong},                  "-rr"},
      {field_id::kAddedSnapshotId,        "added_snapshot_id",    {kLong},                  "rrr"},
      {field_id::kAddedFiles,             "added_files_count",    {kInt},                   "orr"},
      {field_id::kExistingFiles,          "existing_files_count", {kInt},                   "orr"},
      {field_id::kDeletedFiles,           "deleted_files_count",  {kInt},                   "orr"},
      {field_id::kAddedRows,              "added_rows_count",     {kLong},                  "orr"},
      {field_id::kExistingRows,           "existing_rows_count",  {kLong},                  "orr"},
      {field_id::kDeletedRows,            "deleted_rows_count",   {kLong},                  "orr"},
      {field_id::kPartitions,             "partitions",           ListWithId(508, summary), "ooo"},
      {field_id::kManifestKeyMetadata,    "key_metadata",         {kBinary},                "ooo"},
      {field_id::kManifestFirstRowId,     "first_row_id",         {kLong},                  "--o"},
  });
  // clang-format on
}

}  // namespace bergy
