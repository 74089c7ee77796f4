#include "manifest/manifest_writer.h"

#include <algorithm>

#include "avro/binary.h"
#include "base/world.h"
#include "manifest/avro_file.h"
#include "manifest/field_values.h"
#include "manifest/fields.h"
#include "metadata/folders.h"
#include "schema/format_versions.h"
#include "schema/schema_json.h"
#include "storage/location.h"

namespace bergy {

namespace {

// Other engines bind the spec in a manifest's header to the schema beside it. Null if none would do.
const Schema* SchemaFor(const TableMetadata& table, const PartitionSpec& spec) {
  const auto has_sources = [&](const Schema& schema) {
    return std::ranges::all_of(spec.fields, [&](const PartitionField& field) {
      return field.transform.kind == Transform::Kind::kVoid ||
             (field.transform.kind != Transform::Kind::kUnknown && FindField(schema.fields, field.source_id));
    });
  };
  if (has_sources(table.schema())) return &table.schema();
  const auto older = std::ranges::find_last_if(table.schemas, has_sources);
  return older.empty() ? nullptr : &older.front();
}

}  // namespace

ManifestWriter::ManifestWriter(const Target& target, Ledger& ledger)
    : target_(target),
      ledger_(ledger),
      partition_fields_(PartitionFields(target.table, target.spec)),
      entry_fields_(ManifestEntryFields(target.table.format_version,
                                        DataFileFields(target.table.format_version, partition_fields_))) {}

void ManifestWriter::StartManifest() {
  avro_.emplace(kManifestCodec);
  open_ = {.spec_id = target_.spec.id,
           .holds_deletes = target_.holds_deletes,
           .sequence_number = kUnassignedSequence,
           .min_sequence_number = kUnassignedSequence,
           .added_snapshot_id = target_.snapshot_id,
           .added = {0, 0},
           .existing = {0, 0},
           .deleted = {0, 0}};
  open_.partitions.assign(partition_fields_.size(), {.contains_nan = false});
  extremes_.assign(partition_fields_.size(), {});
  file_seals_.clear();
}

Status ManifestWriter::Add(const ManifestEntry& entry) {
  if (!avro_) StartManifest();
  std::string record;
  TRY(PutRecord(record, RecordOf(entry, entry_fields_), entry_fields_));
  TRY(avro_->Add(record));
  Summarize(entry);
  const std::optional<FileSeal>& seal = entry.file.seal;
  file_seals_ +=
      seal ? std::format("{:016x}{:016x}", seal->whole, seal->footer) : std::string(kFileSealDigits, '-');
  return avro_->size() + std::ssize(file_seals_) < target_.roll_at_bytes ? Status() : EndManifest();
}

void ManifestWriter::Summarize(const ManifestEntry& entry) {
  open_.Count(entry);
  if (entry.status != EntryStatus::kDeleted && entry.sequence_number) {
    int64_t& least = open_.min_sequence_number;
    least = least == kUnassignedSequence ? *entry.sequence_number : std::min(least, *entry.sequence_number);
  }
  for (size_t i = 0; i < extremes_.size(); ++i) {
    const Value& value = entry.file.partition[i];
    auto& [least, greatest] = extremes_[i];
    if (IsNull(value)) {
      open_.partitions[i].contains_null = true;
    } else if (IsNan(value)) {
      open_.partitions[i].contains_nan = true;
    } else {
      if (!least || IsBelowInBounds(value, *least)) least = value;
      if (!greatest || IsBelowInBounds(*greatest, value)) greatest = value;
    }
  }
}

Status ManifestWriter::EndManifest() {
  if (!avro_) return {};
  const TableMetadata& table = target_.table;
  for (size_t i = 0; i < extremes_.size(); ++i) {
    const auto to_bytes = [&](const Value& value) { return ValueToBytes(value, partition_fields_[i].type); };
    open_.partitions[i].lower = extremes_[i].least.transform(to_bytes);
    open_.partitions[i].upper = extremes_[i].greatest.transform(to_bytes);
  }
  const Schema* schema = SchemaFor(table, target_.spec);
  if (schema == nullptr)
    return Unsupported(
        "cannot change the files of partition spec {}, which has an unknown transform or column",
        target_.spec.id);
  Properties header = {{"schema", ToString(ToJson(*schema))},
                       {"schema-id", std::to_string(schema->id)},
                       {"partition-spec", ToString(ToJson(target_.spec)["fields"])},
                       {"partition-spec-id", std::to_string(target_.spec.id)},
                       {"format-version", std::to_string(table.format_version)}};
  open_.path = !target_.path.empty()
                   ? target_.path
                   : ledger_.storage().Resolve(JoinPath(MetadataFolder(table), RandomUuid() + "-m0.avro"));
  header[std::string(kOwnNameKey)] = FileNameOf(open_.path);
  if (HasDeleteFiles(table.format_version)) header["content"] = target_.holds_deletes ? "deletes" : "data";
  if (file_seals_.find_first_not_of('-') != std::string::npos)
    header[std::string(kFileSealsKey)] = file_seals_;

  const std::string bytes =
      TRY(std::move(*avro_).Finish(AvroSchemaOf("manifest_entry", entry_fields_), std::move(header)));
  avro_.reset();

  open_.length = std::ssize(bytes);
  TRY(ledger_.Write(open_.path, bytes));
  finished_.push_back(open_);
  return {};
}

Result<std::vector<ManifestFile>> ManifestWriter::Finish() && {
  TRY(EndManifest());
  return std::move(finished_);
}

bool CanWriteManifests(const TableMetadata& table, const PartitionSpec& spec) {
  return SchemaFor(table, spec) != nullptr;
}

}  // namespace bergy
