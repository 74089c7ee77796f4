#include "maintain/moved_deletes.h"

#include "base/hash.h"
#include "datafile/block_checksums.h"
#include "scan/position_deletes.h"
#include "storage/location.h"
#include "write/delete_writer.h"

namespace bergy {

void MovedDeletes::AddDataFile(const std::string& recorded) { data_files_.insert(Checksum(recorded)); }

// A delete that spells its path otherwise than the manifest hits nothing, and must not begin to.
Result<std::string> MovedDeletes::PlaceOfData(const std::string& recorded) const {
  return data_files_.contains(Checksum(recorded)) ? move_.place_of(recorded) : recorded + "#gone";
}

Result<bool> MovedDeletes::Rewrite(DataFile& file, bool is_live) {
  if (is_live && !files_.contains(file.path)) {
    if (file.seal && TRY(ChecksumOfFile(*TRY(spec_.storage->Open(file.path)))) != file.seal->whole)
      return Corrupt("{} fails its checksum", file.path);
    if (std::optional<NewFile> made =
            TRY(At(file.path, IsDeletionVector(file) ? RewritePuffin(file) : RewriteRows(file))))
      files_.emplace(file.path, *std::move(made));
  }
  if (file.referenced_data_file) file.referenced_data_file = TRY(PlaceOfData(*file.referenced_data_file));
  const auto found = files_.find(file.path);
  if (found == files_.end()) return false;
  const DataFile& made = found->second.file;
  if (!IsDeletionVector(file)) {
    std::tie(file.format, file.record_count, file.metrics, file.split_offsets, file.seal) =
        std::tie(made.format, made.record_count, made.metrics, made.split_offsets, made.seal);
  } else if (file.content_offset) {
    const auto offset = found->second.offsets.find(*file.content_offset);
    if (offset == found->second.offsets.end())
      return Corrupt("{}: its footer lists no deletion vector at byte {}", file.path, *file.content_offset);
    file.content_offset = offset->second;
  }
  if (file.seal) file.seal->whole = made.seal.value_or(FileSeal()).whole;
  std::tie(file.path, file.size) = std::tie(made.path, made.size);
  return true;
}

Result<std::optional<MovedDeletes::NewFile>> MovedDeletes::RewriteRows(const DataFile& file) const {
  std::map<std::string, Positions> by_place;
  for (const auto& [path, positions] : TRY(PositionDeletes(file, 0).Load(spec_)))
    by_place[TRY(PlaceOfData(path))].AddAll(positions);
  if (by_place.empty()) return std::nullopt;
  // One file for one, and in Parquet, which comes out the same each time.
  TableMetadata output = WithColumns(*spec_.table, spec_.table->schema().fields);
  output.format_version = 2;
  output.properties = {{"write.delete.granularity", "partition"},
                       {"write.delete.target-file-size-bytes", std::to_string(INT64_MAX)},
                       {"write.parquet.compression-codec", "zstd"}};
  Ledger scratch(MakeMemoryStorage());
  DeleteWriter writer = TRY(DeleteWriter::Make(output, scratch));
  for (auto& [place, positions] : by_place)
    TRY(writer.Add({.path = place, .spec_id = file.spec_id}, std::move(positions)));
  NewFile made{TRY(std::move(writer).Finish()).front()};
  TRY(Put(made.file, file.path, "parquet", TRY(ReadWhole(scratch.storage(), made.file.path))));
  return made;
}

Result<std::optional<MovedDeletes::NewFile>> MovedDeletes::RewritePuffin(const DataFile& file) const {
  const std::shared_ptr<InputFile> input = TRY(spec_.storage->Open(file.path));
  // A bare vector has no footer, and so no path.
  if (file.content_offset == 0) return std::nullopt;
  NewFile made;
  PuffinWriter writer;
  for (PuffinBlob& blob : TRY(ReadPuffinFooter(*input))) {
    if (blob.type != kVectorBlobType) continue;
    std::string& data_file = blob.properties[kVectorDataFileKey];
    data_file = TRY(PlaceOfData(data_file));
    blob.field_ids = {kPositionColumnId};
    made.offsets[blob.offset] = writer.Add(blob, TRY(ReadRange(*input, blob.offset, blob.length)));
  }
  const std::string bytes = std::move(writer).Finish();
  made.file = {.size = std::ssize(bytes), .seal = FileSeal{Checksum(bytes)}};
  TRY(Put(made.file, file.path, "puffin", bytes));
  return made;
}

Status MovedDeletes::Put(DataFile& file, const std::string& old_path, std::string_view extension,
                         std::string_view bytes) const {
  const std::string name =
      std::format("{:016x}-deletes.{}", Checksum(bytes, Checksum(FileNameOf(old_path))), extension);
  file.path = JoinPath(ParentOf(TRY(move_.place_of(old_path))), name);
  return move_.put(file.path, bytes);
}

}  // namespace bergy
