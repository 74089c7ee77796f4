#include "manifest/field_values.h"

#include "manifest/fields.h"

namespace bergy {
namespace {

Datum NullIfEmpty(Datum nested) { return nested.children.empty() ? Datum() : std::move(nested); }

template <typename Item>
Datum ListOf(const std::vector<Item>& items) {
  return Datum::Nested({items.begin(), items.end()});
}

template <typename Member>
Datum MetricMap(const DataFile& file, Member member) {
  Datum map = Datum::Nested();
  map.children.reserve(2 * file.metrics.size());
  for (const ColumnMetrics& column : file.metrics) {
    if (!(column.*member)) continue;
    map.children.emplace_back(column.field_id);
    map.children.emplace_back(column.*member);
  }
  return NullIfEmpty(std::move(map));
}

Datum SummariesOf(const ManifestFile& manifest) {
  Datum list = Datum::Nested();
  for (const FieldSummary& summary : manifest.partitions) {
    list.children.push_back(
        Datum::Nested({summary.contains_null, summary.contains_nan, summary.lower, summary.upper}));
  }
  return list;
}

}  // namespace

Datum FieldOf(const DataFile& file, const Field& field) {
  switch (field.id) {
    case field_id::kContent: return static_cast<int>(file.content);
    case field_id::kFilePath: return file.path;
    case field_id::kFileFormat: return file.format;
    case field_id::kSpecId: return file.spec_id;
    case field_id::kPartition: return ListOf(file.partition);
    case field_id::kRecordCount: return file.record_count;
    case field_id::kFileSize: return file.size;
    case field_id::kBlockSize: return 64 << 20;  // Format 1 requires it, and nothing reads it.
    case field_id::kColumnSizes: return MetricMap(file, &ColumnMetrics::size);
    case field_id::kValueCounts: return MetricMap(file, &ColumnMetrics::values);
    case field_id::kNullCounts: return MetricMap(file, &ColumnMetrics::nulls);
    case field_id::kNanCounts: return MetricMap(file, &ColumnMetrics::nans);
    case field_id::kLowerBounds: return MetricMap(file, &ColumnMetrics::lower);
    case field_id::kUpperBounds: return MetricMap(file, &ColumnMetrics::upper);
    case field_id::kKeyMetadata: return file.key_metadata;
    case field_id::kSplitOffsets: return NullIfEmpty(ListOf(file.split_offsets));
    case field_id::kEqualityIds: return NullIfEmpty(ListOf(file.equality_ids));
    case field_id::kSortOrderId: return file.sort_order_id;
    case field_id::kFirstRowId: return file.first_row_id;
    case field_id::kReferencedDataFile: return file.referenced_data_file;
    case field_id::kContentOffset: return file.content_offset;
    case field_id::kContentSize: return file.content_size;
    default: return {};
  }
}

Datum FieldOf(const ManifestEntry& entry, const Field& field) {
  switch (field.id) {
    case field_id::kStatus: return static_cast<int>(entry.status);
    case field_id::kSnapshotId: return entry.snapshot_id;
    case field_id::kSequenceNumber: return entry.sequence_number;
    case field_id::kFileSequenceNumber: return entry.file_sequence_number;
    case field_id::kDataFile: return RecordOf(entry.file, field.type.fields);
    default: return {};
  }
}

Datum FieldOf(const ManifestFile& manifest, const Field& field) {
  switch (field.id) {
    case field_id::kManifestPath: return manifest.path;
    case field_id::kManifestLength: return manifest.length;
    case field_id::kManifestSpecId: return manifest.spec_id;
    case field_id::kManifestContent: return manifest.holds_deletes ? 1 : 0;
    case field_id::kManifestSequenceNumber: return manifest.sequence_number;
    case field_id::kMinSequenceNumber: return manifest.min_sequence_number;
    case field_id::kAddedSnapshotId: return manifest.added_snapshot_id;
    case field_id::kAddedFiles: return manifest.added.files;
    case field_id::kExistingFiles: return manifest.existing.files;
    case field_id::kDeletedFiles: return manifest.deleted.files;
    case field_id::kAddedRows: return manifest.added.rows;
    case field_id::kExistingRows: return manifest.existing.rows;
    case field_id::kDeletedRows: return manifest.deleted.rows;
    case field_id::kPartitions: return SummariesOf(manifest);
    case field_id::kManifestKeyMetadata: return manifest.key_metadata;
    case field_id::kManifestFirstRowId: return manifest.first_row_id;
    default: return {};
  }
}

}  // namespace bergy
