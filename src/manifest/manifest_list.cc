#include "manifest/manifest_list.h"

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "manifest/avro_file.h"
#include "manifest/field_values.h"
#include "manifest/fields.h"
#include "metadata/metadata_json.h"
#include "schema/format_versions.h"
#include "storage/location.h"

namespace bergy {
namespace {

FieldSummary ReadSummary(AvroDecoder& decoder, const AvroType& record) {
  const auto flag = [&](const AvroType& type) {
    return decoder.ValueAs(type, {TypeId::kBoolean}) == Value(true);
  };
  FieldSummary summary{.contains_null = true};
  ReadFields(decoder, record, [&](int id, const AvroType& type) {
    switch (id) {
      case field_id::kContainsNull: summary.contains_null = flag(type); return true;
      case field_id::kContainsNan: summary.contains_nan = flag(type); return true;
      case field_id::kSummaryLower: summary.lower = decoder.Text(type); return true;
      case field_id::kSummaryUpper: summary.upper = decoder.Text(type); return true;
      default: return false;
    }
  });
  return summary;
}

ManifestFile ReadListRow(AvroDecoder& decoder, const AvroType& record) {
  ManifestFile manifest;
  ReadFields(decoder, record, [&](int id, const AvroType& type) {
    switch (id) {
      case field_id::kManifestPath: manifest.path = decoder.Text(type); return true;
      case field_id::kManifestLength: manifest.length = decoder.Integer(type); return true;
      case field_id::kManifestSpecId: manifest.spec_id = static_cast<int>(decoder.Integer(type)); return true;
      case field_id::kManifestContent: manifest.holds_deletes = decoder.Integer(type) != 0; return true;
      case field_id::kManifestSequenceNumber: manifest.sequence_number = decoder.Integer(type); return true;
      case field_id::kMinSequenceNumber: manifest.min_sequence_number = decoder.Integer(type); return true;
      case field_id::kAddedSnapshotId: manifest.added_snapshot_id = decoder.Integer(type); return true;
      case field_id::kAddedFiles: manifest.added.files = decoder.Integer(type); return true;
      case field_id::kExistingFiles: manifest.existing.files = decoder.Integer(type); return true;
      case field_id::kDeletedFiles: manifest.deleted.files = decoder.Integer(type); return true;
      case field_id::kAddedRows: manifest.added.rows = decoder.Integer(type); return true;
      case field_id::kExistingRows: manifest.existing.rows = decoder.Integer(type); return true;
      case field_id::kDeletedRows: manifest.deleted.rows = decoder.Integer(type); return true;
      case field_id::kManifestKeyMetadata: manifest.key_metadata = decoder.Text(type); return true;
      case field_id::kManifestFirstRowId: manifest.first_row_id = decoder.Integer(type); return true;
      case field_id::kPartitions:
        ReadItems(decoder, type,
                  [&](const AvroType& item) { manifest.partitions.push_back(ReadSummary(decoder, item)); });
        return true;
      default: return false;
    }
  });
  return manifest;
}

bool IsPossible(const ManifestFile& manifest) {
  const auto are_possible = [](const EntryCounts& counts) {
    return IsWithinLimit(counts.files.value_or(0), INT32_MAX) &&
           IsWithinLimit(counts.rows.value_or(0), kMaxManifestRows);
  };
  return !manifest.path.empty() && IsWithinLimit(manifest.length, kMaxFileBytes) &&
         IsWithinLimit(manifest.first_row_id.value_or(0), kMaxCounter) &&
         std::ranges::all_of(std::array{manifest.added, manifest.existing, manifest.deleted}, are_possible);
}

Result<std::vector<ManifestFile>> ReadListFile(Storage& storage, const SnapshotDetails& snapshot) {
  const std::vector<Field> required = {{field_id::kManifestPath, "manifest_path"},
                                       {field_id::kManifestSpecId, "partition_spec_id"}};
  AvroReader reader = TRY(OpenAvro(storage, snapshot.manifest_list, required));
  std::vector<ManifestFile> manifests;
  while (!reader.AtEnd()) {
    TRY(ReadRecords(reader, TRY(reader.NextChunk()), [&](AvroDecoder& decoder, int64_t position) -> Status {
      if (IsPossible(manifests.emplace_back(ReadListRow(decoder, reader.schema()))) || !decoder.ok())
        return {};
      return Corrupt("entry {} has no path, or claims more than any manifest holds", position + 1);
    }));
  }
  // A list cut after its header is valid Avro, and would read as an empty table.
  const int64_t total = SummaryCount(snapshot.summary, "total-data-files").value_or(0);
  if (manifests.empty() && total > 0) {
    return Corrupt("it lists nothing, but its snapshot has {} data files; was it cut short?", total);
  }
  return manifests;
}

// Without a list, what is known of a manifest is in its own header.
Result<ManifestFile> DescribeUnlisted(Storage& storage, const std::string& path, int64_t snapshot_id) {
  const AvroReader reader = TRY(OpenAvro(storage, path, {}));
  const auto spec = reader.header().find("partition-spec-id");
  return ManifestFile{
      .path = path,
      .length = TRY(storage.SizeOf(path)),
      .spec_id = spec == reader.header().end() ? 0 : ParseNumber<int>(spec->second).value_or(0),
      .added_snapshot_id = snapshot_id};
}

}  // namespace

Result<std::vector<ManifestFile>> ReadManifestList(Storage& storage, const Snapshot* snapshot) {
  std::vector<ManifestFile> manifests;
  if (snapshot == nullptr) return manifests;
  const SnapshotDetails details = TRY(DetailsOf(*snapshot));
  if (!details.manifest_list.empty()) return At(details.manifest_list, ReadListFile(storage, details));
  for (const std::string& path : details.manifests) {
    manifests.push_back(TRY(At(path, DescribeUnlisted(storage, path, snapshot->id))));
  }
  return manifests;
}

Result<std::string> EncodeManifestList(std::string_view location, std::span<const ManifestFile> manifests,
                                       const Snapshot& snapshot, std::optional<int64_t> first_row_id,
                                       int format_version) {
  const std::vector<Field> fields = ManifestListFields(format_version);
  AvroWriter writer(kManifestCodec);
  std::string record;
  for (const ManifestFile& manifest : manifests) {
    record.clear();
    TRY(PutRecord(record, RecordOf(manifest, fields), fields));
    TRY(writer.Add(record));
  }
  Properties header = {
      {std::string(kOwnNameKey), std::string(FileNameOf(location))},
      {"snapshot-id", std::to_string(snapshot.id)},
      {"parent-snapshot-id", snapshot.parent_id ? std::to_string(*snapshot.parent_id) : "null"},
      {"format-version", std::to_string(format_version)}};
  if (HasSequenceNumbers(format_version))
    header["sequence-number"] = std::to_string(snapshot.sequence_number);
  if (first_row_id) header["first-row-id"] = std::to_string(*first_row_id);
  return std::move(writer).Finish(AvroSchemaOf("manifest_file", fields), std::move(header));
}

}  // namespace bergy
