// Relocate.
#include "base/text.h"
#include "base/world.h"
#include "catalog/metadata_file.h"
#include "commit/territory.h"
#include "maintain/rehome.h"
#include "metadata/folders.h"
#include "metadata/metadata_json.h"
#include "storage/location.h"

namespace bergy {
namespace {

void SettleProperties(TableMetadata& moved, const Storage& storage) {
  std::vector<std::string> adopted = AdoptedPaths(moved);
  for (std::string& path : adopted) path = storage.Resolve(path);
  if (!adopted.empty()) moved.properties[std::string(kAdoptedPathsKey)] = FormatAdoptedPaths(adopted);
  // A folder that did not come along is the original's.
  std::erase_if(moved.properties, [&](const auto& pair) {
    return IsFolderProperty(pair.first) && storage.Resolve(pair.second) == pair.second;
  });
  for (auto& [key, value] : moved.properties) {
    if (IsFolderProperty(key)) value = storage.Resolve(value);
  }
}

// For a table that has no catalog, whose newest metadata file is the current one.
Result<std::string> CommitInFolder(const Table& table, const TableMetadata& moved, Ledger& ledger) {
  const std::string folder(ParentOf(table.metadata_location()));
  const int64_t version = VersionInName(table.metadata_location()).value_or(0) + 1;
  const bool is_numbered = FileNameOf(table.metadata_location()).starts_with('v');
  const std::string stem =
      is_numbered ? std::format("v{}", version) : std::format("{:05}-{}", version, RandomUuid());
  const std::string location = JoinPath(folder, stem + ".metadata.json");
  TRY(ledger.Write(location, SerializeTableMetadata(moved)));
  TRY(ledger.Sync());
  ledger.Keep();
  const std::string hint = JoinPath(folder, kVersionHintName);
  if (ledger.storage().Open(hint)) TRY(PutWhole(ledger.storage(), hint, is_numbered ? stem.substr(1) : stem));
  return location;
}

Result<Copied> RelocateCopy(const Table& table) {
  const LoadedTable& loaded = table.state().loaded;
  Storage& storage = *loaded.storage;
  if (loaded.is_shared) TRY(CheckChangeable(table));
  Copied counts{table.metadata_location()};
  if (!loaded.is_copy()) return counts;
  const std::string home = storage.Resolve(table.location());
  // The new files have names of their own, so the old metadata stays whole until the commit.
  Ledger ledger(loaded.storage);
  std::atomic<int64_t> outside = 0;
  const Move move{.place_of = [&](const std::string& recorded) { return storage.Resolve(recorded); },
                  .carry = [&](const std::string&, const std::string& place, const auto&) -> Status {
                    outside += PathWithin(place, home) ? 0 : 1;
                    return storage.Open(place).transform([](const auto&) {});
                  },
                  .put = [&](const std::string& place, std::string_view bytes) -> Status {
                    if (!PathWithin(place, home))
                      return Invalid(
                          "{} is outside the copy, and only the original may write there; use bergy copy",
                          ParentOf(place));
                    // Only a position delete file can be there already, and its name is its checksum.
                    return storage.Open(place) ? PutWhole(storage, place, bytes) : ledger.Write(place, bytes);
                  },
                  .finished_size = [](const std::string&) { return std::nullopt; },
                  .name_suffix = "-" + ToHex(RandomBytes(4))};
  TableMetadata moved = TRY(Rehome(table, move, counts));
  moved.location = home;
  moved.last_updated_ms = std::max(NowMillis(), moved.last_updated_ms);
  SettleProperties(moved, storage);
  // Other engines would delete the shared files on PURGE and expiry.
  if (outside > 0) moved.properties["gc.enabled"] = "false";
  TRY(ledger.Sync());
  if (table.state().name) {
    counts.metadata_location = TRY(WriteMetadataFile(ledger, moved, table.metadata_location()));
    TRY(ledger.Sync());
    ledger.Keep();  // Also if another run wins, since its delete files have the same names.
    TRY(table.state().warehouse->catalog->RegisterTable(*table.state().name, counts.metadata_location,
                                                        table.metadata_location()));
  } else {
    counts.metadata_location = TRY(CommitInFolder(table, moved, ledger));
  }
  if (outside > 0)
    ContextOf(table).Warn(
        std::format("{} still shares {} outside its folder with the original, which may delete them, so it "
                    "now has gc.enabled=false; bergy copy makes a table that stands alone",
                    table.name(), Counted(outside, "file")));
  return counts;
}

}  // namespace

Result<Copied> Relocate(const Table& table) { return RunJob(table, /*only_reads=*/true, RelocateCopy); }

}  // namespace bergy
