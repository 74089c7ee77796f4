// Reading manifests, in pieces that threads can share.
#pragma once

#include <functional>

#include "avro/binary.h"
#include "avro/container.h"
#include "manifest/entry_view.h"
#include "metadata/table_metadata.h"
#include "storage/storage.h"

namespace bergy {

using EntryVisitor = std::function<Status(const EntryView&)>;

// Entries come with their snapshot id and sequence numbers inherited. Errors name the manifest.
class ManifestReader {
 public:
  // The table must outlive the reader.
  static Result<ManifestReader> Open(Storage& storage, const ManifestFile& manifest,
                                     const TableMetadata& table);

  const ManifestFile& manifest() const { return manifest_; }
  const PartitionSpec& spec() const { return *spec_; }

  // These three are for one thread at a time.
  bool AtEnd() const { return avro_.AtEnd(); }
  // Takes the next chunk and decodes it, with row ids inherited. Not to be mixed with NextChunk.
  Status VisitNextChunk(const EntryVisitor& visit);
  Result<AvroChunk> NextChunk();
  // For any number of threads. Row ids are not inherited, since they depend on earlier chunks.
  Status Decode(const AvroChunk& chunk, const std::function<Status(EntryView&)>& visit) const;

 private:
  ManifestReader(AvroReader avro, ManifestFile manifest, const PartitionSpec& spec,
                 std::vector<Field> partition);

  Status CheckEntryCount() const;
  void ReadEntry(AvroDecoder& decoder, EntryView& view) const;
  void ReadDataFile(AvroDecoder& decoder, const AvroType& record, EntryView& view) const;
  void ReadPartition(AvroDecoder& decoder, const AvroType& record, PartitionValues& values) const;
  std::optional<FileSeal> SealAt(int64_t position) const;

  AvroReader avro_;
  ManifestFile manifest_;
  const PartitionSpec* spec_;
  std::vector<Field> partition_fields_;
  std::string file_seals_;
  std::optional<int64_t> next_row_id_;
};

// Visits every entry in order, deleted ones too, with row ids inherited.
Status ReadManifest(Storage& storage, const ManifestFile& manifest, const TableMetadata& table,
                    const EntryVisitor& visit);

}  // namespace bergy
