#include "catalog/metadata_file.h"

#include <algorithm>
#include <set>

#include "base/compression.h"
#include "base/text.h"
#include "base/world.h"
#include "metadata/folders.h"
#include "metadata/metadata_json.h"
#include "metadata/properties.h"
#include "storage/location.h"

namespace bergy {
namespace {

Result<std::string> TextOfMetadata(std::string bytes) {
  if (bytes.starts_with(kEncryptedMagic)) return Unsupported("the file is encrypted, which is not supported");
  const bool is_gzip = bytes.starts_with("\x1F\x8B");
  if (!is_gzip && !bytes.starts_with("\x28\xB5\x2F\xFD")) return bytes;
  std::string scratch;
  return std::string(TRY(Decompress(is_gzip ? Codec::kGzip : Codec::kZstd, bytes, scratch)));
}

std::string NextFileName(std::string_view previous_location, bool gzip) {
  return std::format("{:05}-{}{}.metadata.json", VersionInName(previous_location).value_or(-1) + 1,
                     RandomUuid(), gzip ? ".gz" : "");
}

// The folder that the table's metadata file was found in, standing for each other place that the table has
// files recorded under. Empty for a table that has not moved.
std::vector<Relocation> MovesOf(const LoadedTable& table) {
  const std::string_view folder = ParentOf(table.metadata_location);
  // A metadata file kept apart from its table says nothing of where the table is now.
  const std::optional<std::string> below =
      PathWithin(MetadataFolder(*table.metadata), table.metadata->location);
  if (!below || !folder.ends_with(*below)) return {};
  const std::string home(folder.substr(0, folder.size() - below->size()));
  // A table that was copied and then written to has files recorded under each of its places.
  std::set<std::string> places = {table.metadata->location};
  for (const MetadataLogEntry& entry : table.metadata->metadata_log) {
    const std::string_view old_folder = ParentOf(entry.file);
    if (!old_folder.ends_with(*below)) continue;
    const std::string place(old_folder.substr(0, old_folder.size() - below->size()));
    if (!places.contains(place) && table.storage->Open(JoinPath(folder, FileNameOf(entry.file))))
      places.insert(place);
  }
  std::vector<Relocation> moves;
  for (const std::string& place : places) {
    if (PathWithin(home, place) != "" && CanonicalLocation(home) != CanonicalLocation(place))
      moves.push_back({place, home});
  }
  return moves;
}

// Has its files read from where it was found.
LoadedTable WhereFound(LoadedTable table) {
  std::vector<Relocation> moves = MovesOf(table);
  table.storage = MakeRelocatedStorage(table.storage, std::move(moves));
  return table;
}

}  // namespace

bool IsMetadataFileName(std::string_view name) {
  return !FileNameOf(name).starts_with('.') &&
         (name.ends_with(".metadata.json") || name.ends_with(".metadata.json.gz"));
}

std::optional<int64_t> VersionInName(std::string_view location) {
  const std::string_view name = FileNameOf(location);
  const size_t start = name.starts_with('v') ? 1 : 0;
  return ParseNumber<uint32_t>(name.substr(start, name.find_first_of("-.") - start));
}

Result<std::string> FindCurrentMetadata(Storage& storage, const std::string& table_folder) {
  const std::string folder =
      FileNameOf(table_folder) == "metadata" ? table_folder : JoinPath(table_folder, "metadata");
  std::vector<std::string> files;
  std::optional<std::string> hint;
  for (ListedFile& file : TRY(storage.List(folder))) {
    if (ParentOf(file.location) != folder) continue;
    if (FileNameOf(file.location) == kVersionHintName) hint = Trim(TRY(ReadWhole(storage, file.location)));
    if (IsMetadataFileName(file.location)) files.push_back(std::move(file.location));
  }
  if (files.empty())
    return NotFound("no table at {}: there is no *.metadata.json in {}", table_folder, folder);
  std::ranges::sort(files);
  // A hint that is a number may lag behind the files, so Java reads on from it to the highest, as here.
  for (const std::string& file : files) {
    const std::string_view name = FileNameOf(file);
    if (hint && !ParseNumber<int64_t>(*hint) && (name == *hint || name == *hint + ".metadata.json"))
      return file;
  }
  const auto highest = VersionInName(std::ranges::max(files, {}, VersionInName));
  std::erase_if(files, [&](const std::string& file) { return VersionInName(file) != highest; });
  if (files.size() == 1) return files[0];
  return Invalid(
      "{} is ambiguous without its catalog: {} and {} both claim to be the newest; name one of them",
      table_folder, files[0], FileNameOf(files[1]));
}

Result<LoadedTable> ReadMetadataFile(const std::shared_ptr<Storage>& storage, const std::string& location) {
  TableMetadata table =
      TRY(At(location, TextOfMetadata(TRY(ReadWhole(*storage, location))).and_then(ParseTableMetadata)));
  return LoadedTable{location, std::make_shared<const TableMetadata>(std::move(table)), storage};
}

Result<std::string> WriteMetadataFile(Ledger& ledger, const TableMetadata& table,
                                      std::string_view previous_location) {
  const bool gzip = TRY(WordProperty(table.properties, "write.metadata.compression-codec")) == "gzip";
  const std::string location =
      ledger.storage().Resolve(JoinPath(MetadataFolder(table), NextFileName(previous_location, gzip)));
  std::string bytes = SerializeTableMetadata(table);
  if (gzip) bytes = TRY(Compress(Codec::kGzip, bytes));
  TRY(ledger.Write(location, bytes));
  return location;
}

Result<ViewMetadata> ReadViewFile(Storage& storage, const std::string& location) {
  return At(location, TextOfMetadata(TRY(ReadWhole(storage, location))).and_then(ParseViewMetadata));
}

Result<std::string> WriteViewFile(Ledger& ledger, const ViewMetadata& view,
                                  std::string_view previous_location) {
  const std::string location =
      ledger.storage().Resolve(JoinPath(MetadataFolder(view), NextFileName(previous_location, false)));
  TRY(ledger.Write(location, SerializeViewMetadata(view)));
  return location;
}

Result<LoadedTable> LoadTableAt(const std::shared_ptr<Storage>& storage, const std::string& path) {
  const bool is_file = path.ends_with(".json") || path.ends_with(".json.gz");
  const std::string given = CanonicalLocation(path);
  return WhereFound(
      TRY(ReadMetadataFile(storage, is_file ? given : TRY(FindCurrentMetadata(*storage, given)))));
}

LoadedTable WhereRegistered(LoadedTable table) {
  if (table.metadata_location.empty() || PathWithin(table.metadata_location, table.metadata->location))
    return table;
  return WhereFound(std::move(table));
}

}  // namespace bergy
