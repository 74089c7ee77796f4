// RewriteTablePath.
#include <mutex>

#include "base/compression.h"
#include "base/text.h"
#include "base/world.h"
#include "catalog/metadata_file.h"
#include "maintain/reach.h"
#include "maintain/rehome.h"
#include "metadata/folders.h"
#include "metadata/metadata_json.h"
#include "storage/location.h"

namespace bergy {
namespace {

Result<Table> TableAtVersion(const Table& table, const std::string& version) {
  if (version.empty() || FileNameOf(version) == FileNameOf(table.metadata_location())) return table;
  for (const MetadataLogEntry& entry : MetadataIn(table).metadata_log) {
    if (FileNameOf(entry.file) != FileNameOf(version)) continue;
    TableState state = table.state();
    state.loaded = TRY(ReadMetadataFile(state.loaded.storage, entry.file));
    return Table(std::make_shared<const TableState>(std::move(state)));
  }
  return NotFound("the metadata log has no version {}", version);
}

// Writes the new files to a staging folder, and lists what is to be copied.
class PathRewriter {
 public:
  PathRewriter(const Table& table, const PathRewriteOptions& options)
      : table_(table),
        options_(options),
        staging_(options.staging_location.empty()
                     ? JoinPath(MetadataFolder(MetadataIn(table)), "copy-table-staging-" + RandomUuid())
                     : CanonicalLocation(options.staging_location)),
        ledger_(table.state().loaded.storage),
        territory_(table.state().loaded),
        copied_before_(territory_) {}

  Result<RewrittenPaths> Run() {
    if (!options_.start_version.empty()) TRY(FindCopiedBefore());
    if (options_.create_file_list && !options_.dry_run)
      list_ = TRY(ledger_.Create(JoinPath(staging_, "file-list")));
    const Table end = TRY(TableAtVersion(table_, options_.end_version));
    RewrittenPaths result{.latest_version = std::string(FileNameOf(end.metadata_location())),
                          .file_list = options_.create_file_list ? JoinPath(staging_, "file-list") : "N/A"};
    const Move move{.place_of = std::bind_front(&PathRewriter::PlaceOf, this),
                    .carry = [&](const std::string& recorded, const std::string& place,
                                 const auto&) { return List(StorageOf(table_).Resolve(recorded), place); },
                    .put = std::bind_front(&PathRewriter::Stage, this),
                    .finished_size = [](const std::string&) { return std::nullopt; }};
    TableMetadata moved = TRY(Rehome(end, move, result.counts));
    moved.location = TRY(PlaceOf(moved.location));
    for (auto& [key, value] : moved.properties) {
      if (IsFolderProperty(key)) value = TRY(PlaceOf(value));
    }
    result.counts.metadata_location = TRY(PlaceOf(end.metadata_location()));
    const std::string json = SerializeTableMetadata(moved);
    TRY(Stage(result.counts.metadata_location,
              result.latest_version.contains(".gz") ? TRY(Compress(Codec::kGzip, json)) : json));
    if (list_) TRY(list_->Close());
    TRY(ledger_.Sync());
    ledger_.Keep();
    return result;
  }

 private:
  // A rewritten delete file's name is known only by rewriting it.
  Status FindCopiedBefore() {
    const auto add = [&](const std::string& place) {
      const std::scoped_lock lock(mutex_);
      copied_before_.Add(place);
      return Status();
    };
    const Move move{
        .place_of = std::bind_front(&PathRewriter::PlaceOf, this),
        .carry = [&](const std::string&, const std::string& place, const auto&) { return add(place); },
        .put = [&](const std::string& place, std::string_view) { return add(place); },
        .finished_size = [](const std::string&) { return std::nullopt; }};
    Copied unused;
    TRY(Rehome(TRY(TableAtVersion(table_, options_.start_version)), move, unused));
    return {};
  }

  Result<std::string> PlaceOf(const std::string& recorded) const {
    const std::optional<std::string> rest = PathWithin(recorded, options_.source_prefix);
    if (!rest || rest->contains("/../"))
      return Invalid("{} does not start with {}", recorded, options_.source_prefix);
    return rest->empty() ? options_.target_prefix : JoinPath(options_.target_prefix, rest->substr(1));
  }

  Status List(const std::string& source, const std::string& place) {
    const auto cell = [](const std::string& path) {
      return path.find_first_of(",\"\r\n") == std::string::npos ? path : Quote(path, '"');
    };
    const std::scoped_lock lock(mutex_);
    return list_ && !copied_before_.Contains(place) ? list_->Write(cell(source) + "," + cell(place) + "\n")
                                                    : Status();
  }

  Status Stage(const std::string& place, std::string_view bytes) {
    if (options_.dry_run || copied_before_.Contains(place)) return {};
    const std::string staged = staging_ + PathWithin(place, options_.target_prefix).value_or("");
    TRY(ledger_.Write(staged, bytes));
    return List(staged, place);
  }

  const Table& table_;
  const PathRewriteOptions& options_;
  std::string staging_;
  Ledger ledger_;
  Territory territory_;
  std::mutex mutex_;
  FileSet copied_before_;
  std::unique_ptr<OutputFile> list_;
};

}  // namespace

Result<RewrittenPaths> RewriteTablePath(const Table& table, const PathRewriteOptions& options) {
  if (options.source_prefix.empty() || options.target_prefix.empty() ||
      PathWithin(options.source_prefix, options.target_prefix) == "")
    return Invalid("source_prefix and target_prefix must be two different places");
  return RunJob(table, options.dry_run, [&](const Table& now) { return PathRewriter(now, options).Run(); });
}

}  // namespace bergy
