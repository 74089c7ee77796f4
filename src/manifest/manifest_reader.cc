#include "manifest/manifest_reader.h"

#include <algorithm>
#include <charconv>

#include "base/limits.h"
#include "base/text.h"
#include "manifest/avro_file.h"
#include "manifest/fields.h"

namespace bergy {
namespace {

EncodedArray TakeEncoded(AvroDecoder& decoder, const AvroType& type) {
  const std::string_view start = decoder.rest();
  decoder.Skip(type);
  return {&type, start.substr(0, start.size() - decoder.remaining())};
}

// Forgets what the next entry may leave out, and keeps the strings' memory.
void ClearOptionalFields(EntryView& view) {
  view.sizes = view.values = view.nulls = view.nans = view.lower = view.upper = view.split_offsets = {};
  view.entry.sequence_number = view.entry.file_sequence_number = std::nullopt;
  DataFile& file = view.entry.file;
  file.content = FileContent::kData;
  file.key_metadata = file.referenced_data_file = std::nullopt;
  file.sort_order_id = file.first_row_id = file.content_offset = file.content_size = std::nullopt;
  file.equality_ids.clear();
}

bool IsPossible(const DataFile& file) {
  return IsWithinLimit(file.record_count, kMaxFileRows) && IsWithinLimit(file.size, kMaxFileBytes) &&
         IsWithinLimit(file.content_size.value_or(0), kMaxFileBytes) &&
         IsWithinLimit(file.first_row_id.value_or(0), kMaxCounter);
}

template <typename Enum>
Enum ReadOneOfThree(AvroDecoder& decoder, const AvroType& type) {
  const int64_t number = decoder.Integer(type);
  if (number < 0 || number > 2) decoder.Fail();
  return static_cast<Enum>(decoder.ok() ? number : 0);
}

// The values of an unknown transform could be of any type. They are kept as text, to tell partitions apart.
Value ReadOpaque(AvroDecoder& decoder, const AvroType& type) {
  if (type.kind == AvroType::Kind::kNull) return {};
  if (type.kind == AvroType::Kind::kInt || type.kind == AvroType::Kind::kLong)
    return std::to_string(decoder.Long());
  if (type.kind != AvroType::Kind::kString) return ToHex(TakeEncoded(decoder, type).bytes);
  const std::string_view text = decoder.Bytes();
  return IsValidUtf8(text) ? std::string(text) : ToHex(text);
}

}  // namespace

ManifestReader::ManifestReader(AvroReader avro, ManifestFile manifest, const PartitionSpec& spec,
                               std::vector<Field> partition)
    : avro_(std::move(avro)),
      manifest_(std::move(manifest)),
      spec_(&spec),
      partition_fields_(std::move(partition)),
      next_row_id_(manifest_.first_row_id) {
  const auto seals = avro_.header().find(kFileSealsKey);
  if (avro_.is_sealed() && seals != avro_.header().end()) file_seals_ = seals->second;
}

Result<ManifestReader> ManifestReader::Open(Storage& storage, const ManifestFile& manifest,
                                            const TableMetadata& table) {
  const PartitionSpec* spec = table.FindSpec(manifest.spec_id);
  if (spec == nullptr)
    return Corrupt("{}: the table has no partition spec {}", manifest.path, manifest.spec_id);
  static const std::vector<Field> kRequired = {{field_id::kStatus, "status"},
                                               {field_id::kFilePath, "file_path"},
                                               {field_id::kFileFormat, "file_format"},
                                               {field_id::kPartition, "partition"},
                                               {field_id::kRecordCount, "record_count"}};
  AvroReader avro = TRY(At(manifest.path, OpenAvro(storage, manifest.path, kRequired)));
  ManifestReader reader(std::move(avro), manifest, *spec, PartitionFields(table, *spec));
  TRY(reader.CheckEntryCount());
  return reader;
}

// A manifest cut at the end of a block is valid Avro, and only its list can tell.
Status ManifestReader::CheckEntryCount() const {
  const int64_t promised = manifest_.live_files() + manifest_.deleted.files.value_or(0);
  if (!AtEnd() || avro_.records_seen() >= promised) return {};
  return Corrupt("{}: it has {} entries, but its list promises {}; was it cut short?", manifest_.path,
                 avro_.records_seen(), promised);
}

Result<AvroChunk> ManifestReader::NextChunk() {
  AvroChunk chunk = TRY(At(manifest_.path, avro_.NextChunk()));
  TRY(CheckEntryCount());
  return chunk;
}

Status ManifestReader::VisitNextChunk(const EntryVisitor& visit) {
  return Decode(TRY(NextChunk()), [&](EntryView& view) {
    DataFile& file = view.entry.file;
    if (next_row_id_ && view.is_live() && !file.first_row_id) {
      file.first_row_id = std::exchange(next_row_id_, *next_row_id_ + file.record_count);
    }
    return visit(view);
  });
}

Status ManifestReader::Decode(const AvroChunk& chunk, const std::function<Status(EntryView&)>& visit) const {
  EntryView view;
  view.entry.file.spec_id = manifest_.spec_id;
  view.entry.file.partition.resize(partition_fields_.size());
  bool visitor_failed = false;
  Status status = ReadRecords(avro_, chunk, [&](AvroDecoder& decoder, int64_t position) -> Status {
    ReadEntry(decoder, view);
    if (!decoder.ok()) return {};
    if (!IsPossible(view.entry.file)) {
      return Corrupt("entry {} claims more rows, bytes or row ids than any file has", position + 1);
    }
    view.entry.file.seal = SealAt(position);
    Status visited = visit(view);
    visitor_failed = !visited;
    return visited;
  });
  return visitor_failed ? status : At(manifest_.path, std::move(status));
}

void ManifestReader::ReadEntry(AvroDecoder& decoder, EntryView& view) const {
  ClearOptionalFields(view);
  ManifestEntry& entry = view.entry;
  entry.snapshot_id = manifest_.added_snapshot_id;
  ReadFields(decoder, avro_.schema(), [&](int id, const AvroType& type) {
    switch (id) {
      case field_id::kStatus: entry.status = ReadOneOfThree<EntryStatus>(decoder, type); return true;
      case field_id::kSnapshotId: entry.snapshot_id = decoder.Integer(type); return true;
      case field_id::kSequenceNumber: entry.sequence_number = decoder.Integer(type); return true;
      case field_id::kFileSequenceNumber: entry.file_sequence_number = decoder.Integer(type); return true;
      case field_id::kDataFile: ReadDataFile(decoder, type, view); return true;
      default: return false;
    }
  });
  // Only an added entry inherits, except from format 1, where every number is 0.
  if (entry.status == EntryStatus::kAdded || manifest_.sequence_number == 0) {
    if (!entry.sequence_number) entry.sequence_number = manifest_.sequence_number;
    if (!entry.file_sequence_number) entry.file_sequence_number = manifest_.sequence_number;
  }
  if (!entry.sequence_number && entry.status == EntryStatus::kExisting) decoder.Fail();
}

void ManifestReader::ReadDataFile(AvroDecoder& decoder, const AvroType& record, EntryView& view) const {
  DataFile& file = view.entry.file;
  ReadFields(decoder, record, [&](int id, const AvroType& type) {
    switch (id) {
      case field_id::kContent: file.content = ReadOneOfThree<FileContent>(decoder, type); return true;
      case field_id::kFilePath: file.path = decoder.Text(type); return true;
      case field_id::kFileFormat: file.format = decoder.Text(type); return true;
      case field_id::kPartition: ReadPartition(decoder, type, file.partition); return true;
      case field_id::kRecordCount: file.record_count = decoder.Integer(type); return true;
      case field_id::kFileSize: file.size = decoder.Integer(type); return true;
      case field_id::kColumnSizes: view.sizes = TakeEncoded(decoder, type); return true;
      case field_id::kValueCounts: view.values = TakeEncoded(decoder, type); return true;
      case field_id::kNullCounts: view.nulls = TakeEncoded(decoder, type); return true;
      case field_id::kNanCounts: view.nans = TakeEncoded(decoder, type); return true;
      case field_id::kLowerBounds: view.lower = TakeEncoded(decoder, type); return true;
      case field_id::kUpperBounds: view.upper = TakeEncoded(decoder, type); return true;
      case field_id::kSplitOffsets: view.split_offsets = TakeEncoded(decoder, type); return true;
      case field_id::kKeyMetadata: file.key_metadata = decoder.Text(type); return true;
      case field_id::kSortOrderId: file.sort_order_id = decoder.Integer(type); return true;
      case field_id::kFirstRowId: file.first_row_id = decoder.Integer(type); return true;
      case field_id::kReferencedDataFile: file.referenced_data_file = decoder.Text(type); return true;
      case field_id::kContentOffset: file.content_offset = decoder.Integer(type); return true;
      case field_id::kContentSize: file.content_size = decoder.Integer(type); return true;
      case field_id::kEqualityIds:
        ReadItems(decoder, type,
                  [&](const AvroType& item) { file.equality_ids.push_back(decoder.Integer(item)); });
        return true;
      default: return false;
    }
  });
}

void ManifestReader::ReadPartition(AvroDecoder& decoder, const AvroType& record,
                                   PartitionValues& values) const {
  if (record.kind != AvroType::Kind::kRecord || record.children.size() < values.size()) return decoder.Fail();
  for (size_t position = 0; position < record.children.size(); ++position) {
    const AvroType& stored = record.children[position];
    size_t slot =
        std::ranges::find(partition_fields_, stored.field_id, &Field::id) - partition_fields_.begin();
    // Early writers of format 1 numbered the fields as they pleased.
    if (slot == values.size() && record.children.size() == values.size()) slot = position;
    const Transform::Kind kind =
        slot < values.size() ? spec_->fields[slot].transform.kind : Transform::Kind::kVoid;
    if (kind == Transform::Kind::kVoid) {
      decoder.Skip(stored);
    } else if (kind == Transform::Kind::kUnknown || partition_fields_[slot].type.id == TypeId::kUnknown) {
      values[slot] = ReadOpaque(decoder, decoder.Branch(stored));
    } else {
      values[slot] = decoder.ValueAs(decoder.Branch(stored), partition_fields_[slot].type);
    }
  }
}

std::optional<FileSeal> ManifestReader::SealAt(int64_t position) const {
  const size_t at = position * kFileSealDigits;
  if (at + kFileSealDigits > file_seals_.size() || file_seals_[at] == '-') return std::nullopt;
  const char* const digits = &file_seals_[at];
  FileSeal seal;
  std::from_chars(digits, digits + (kFileSealDigits / 2), seal.whole, 16);
  std::from_chars(digits + (kFileSealDigits / 2), digits + kFileSealDigits, seal.footer, 16);
  return seal;
}

Status ReadManifest(Storage& storage, const ManifestFile& manifest, const TableMetadata& table,
                    const EntryVisitor& visit) {
  ManifestReader reader = TRY(ManifestReader::Open(storage, manifest, table));
  while (!reader.AtEnd()) TRY(reader.VisitNextChunk(visit));
  return {};
}

}  // namespace bergy
