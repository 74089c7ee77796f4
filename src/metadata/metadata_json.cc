#include "metadata/metadata_json.h"

#include <algorithm>

#include "base/json_arrays.h"
#include "base/json_members.h"
#include "base/limits.h"
#include "base/settings.h"
#include "base/text.h"
#include "schema/format_versions.h"
#include "schema/schema_json.h"

namespace bergy {
namespace {

// Objects in the top level's arrays stay raw at first, so many schemas are never one large tree.
constexpr int kRawDepth = 2;
// These are most of a large file, and are not even copied.
constexpr auto kLongArrays = std::to_array<std::string_view>({"snapshots", "snapshot-log"});

// `read` takes the parsed form of an element that may still be raw.
template <typename Read>
auto WithParsed(const Json& json, const Read& read) -> decltype(read(json)) {
  return read(TRY(ParseJson(json.kind == Json::Kind::kRaw ? json.text : ToString(json))));
}

template <typename Item, typename Read>
Status ReadEach(std::span<const Json> array, std::vector<Item>& items, const Read& read) {
  for (const Json& json : array) items.push_back(TRY(WithParsed(json, read)));
  return {};
}

Result<SnapshotLogEntry> SnapshotLogEntryFromJson(const Json& json) {
  JsonMembers members(json, "an entry of the snapshot log");
  const SnapshotLogEntry entry{members.Long("timestamp-ms"), members.Id("snapshot-id")};
  return members.status().transform([&] { return entry; });
}

Result<MetadataLogEntry> MetadataLogEntryFromJson(const Json& json) {
  JsonMembers members(json, "an entry of the metadata log");
  MetadataLogEntry entry{members.Long("timestamp-ms"), members.String("metadata-file")};
  return members.status().transform([&] { return std::move(entry); });
}

// Format 1 began with one schema and one spec, and no sort order. Its lists came later, and the ids that
// choose from them later still.
Status ReadLayouts(JsonMembers& members, TableMetadata& table) {
  const bool is_v1 = table.format_version == 1;
  const auto list = [&](std::string_view key) {
    return is_v1 ? members.OptionalArray(key) : members.Array(key);
  };
  const auto id = [&](std::string_view key) { return is_v1 ? members.OptionalInt(key) : members.Int(key); };
  const Json& only_schema = members.Any("schema");
  const Json& only_spec = members.Any("partition-spec");
  TRY(ReadEach(list("schemas"), table.schemas, SchemaFromJson));
  TRY(ReadEach(list("partition-specs"), table.specs, SpecFromJson));
  TRY(ReadEach(list("sort-orders"), table.sort_orders, SortOrderFromJson));
  const std::optional<int> schema_id = id("current-schema-id");
  const std::optional<int> spec_id = id("default-spec-id");
  table.last_partition_id = id("last-partition-id").value_or(table.last_partition_id);
  TRY(members.status());

  if (is_v1 && (table.schemas.empty() || !schema_id)) {
    if (only_schema.is_null()) return Corrupt("the table metadata has neither schema nor current-schema-id");
    const Schema only = TRY(WithParsed(only_schema, SchemaFromJson));
    std::erase_if(table.schemas, [&](const Schema& other) { return other.id == only.id; });
    table.schemas.push_back(only);
  }
  if (is_v1 && table.specs.empty()) table.specs.push_back(TRY(WithParsed(only_spec, SpecFromJson)));
  table.current_schema_id = schema_id ? *schema_id : table.schemas.back().id;
  table.default_spec_id = spec_id ? *spec_id : std::ranges::max(table.specs, {}, &PartitionSpec::id).id;

  for (const PartitionSpec& spec : table.specs) {
    for (const PartitionField& field : spec.fields) {
      table.last_partition_id = std::max(table.last_partition_id, field.field_id);
    }
  }

  if (table.sort_orders.empty()) table.sort_orders.emplace_back();
  table.default_sort_order_id = members.OptionalInt("default-sort-order-id").value_or(0);
  return {};
}

Result<Snapshot> SnapshotMembersOf(const Json& json) {
  JsonMembers members(json, "a snapshot");
  Snapshot snapshot{.id = members.Id("snapshot-id"),
                    .parent_id = members.OptionalId("parent-snapshot-id"),
                    .sequence_number = members.OptionalLong("sequence-number").value_or(0),
                    .timestamp_ms = members.Long("timestamp-ms"),
                    .schema_id = members.OptionalInt("schema-id")};
  TRY(members.status());
  if (!IsWithinLimit(snapshot.sequence_number, kMaxCounter) ||
      !IsWithinLimit(snapshot.timestamp_ms, kMaxCounter))
    return Corrupt("snapshot {} has a sequence number or a time that no table reaches", snapshot.id);
  if (snapshot.parent_id == -1) snapshot.parent_id.reset();
  return snapshot;
}

Result<std::shared_ptr<const Snapshot>> SnapshotIn(const std::shared_ptr<const std::string>& file,
                                                   std::string_view json) {
  // A snapshot's text is searched for keys, and copied into every later file, so it is kept in one spelling.
  if (json.contains('\\') || json.contains('\n')) return SnapshotFromJson(TRY(ParseJson(json)));
  Snapshot snapshot = TRY(SnapshotMembersOf(TRY(ParseJson(json, /*raw_depth=*/1))));
  snapshot.json = json;
  snapshot.text = file;
  return std::make_shared<const Snapshot>(std::move(snapshot));
}

Status ReadLongArrays(const std::shared_ptr<const std::string>& file, CutJson& cut, TableMetadata& table) {
  for (const std::string_view json : cut.items["snapshots"])
    table.snapshots.push_back(TRY(SnapshotIn(file, json)));
  for (const std::string_view json : cut.items["snapshot-log"])
    table.snapshot_log.push_back(TRY(SnapshotLogEntryFromJson(TRY(ParseJson(json)))));
  return {};
}

Status ReadHistory(JsonMembers& members, TableMetadata& table) {
  TRY(ReadEach(members.OptionalArray("snapshots"), table.snapshots, SnapshotFromJson));
  TRY(ReadEach(members.OptionalArray("snapshot-log"), table.snapshot_log, SnapshotLogEntryFromJson));
  TRY(ReadEach(members.OptionalArray("metadata-log"), table.metadata_log, MetadataLogEntryFromJson));
  const Json& refs = members.Any("refs");
  for (size_t i = 0; i < refs.keys.size(); ++i)
    table.refs[refs.keys[i]] = TRY(WithParsed(refs.items[i], RefFromJson));

  const int64_t current = members.OptionalId("current-snapshot-id").value_or(-1);
  if (current == -1) return {};
  const SnapshotRef& main =
      table.refs.try_emplace(std::string(kMainBranch), SnapshotRef{current}).first->second;
  if (main.snapshot_id != current) {
    return Corrupt("the current snapshot is {}, but branch main points at {}", current, main.snapshot_id);
  }
  return {};
}

// Tables from before row lineage became mandatory in format 3 do not say.
Result<int64_t> RowIdsTaken(const TableMetadata& table) {
  int64_t taken = 0;
  for (const auto& snapshot : table.snapshots) {
    const SnapshotDetails details = TRY(DetailsOf(*snapshot));
    int64_t end = 0;
    if (__builtin_add_overflow(details.first_row_id.value_or(0), details.added_rows.value_or(0), &end))
      return Corrupt("snapshot {} has impossible row ids", snapshot->id);
    taken = std::max(taken, end);
  }
  return taken;
}

Result<TableMetadata> ReadTable(const std::shared_ptr<const std::string>& file) {
  CutJson cut = CutOutArrays(*file, kLongArrays);
  const Json json = TRY(ParseJson(cut.rest, kRawDepth));
  JsonMembers members(json, "the table metadata");
  if (members.OptionalString("view-uuid")) return Unsupported("it is the metadata of a view, not of a table");
  TableMetadata table;
  table.format_version = members.Int("format-version");
  TRY(members.status());
  if (table.format_version < 1 || table.format_version > kNewestFormatVersion) {
    return Unsupported("format version {} is not supported; bergy knows 1 to {}", table.format_version,
                       kNewestFormatVersion);
  }
  table.uuid = members.OptionalString("table-uuid").value_or("");
  table.location = members.String("location");
  if (HasSequenceNumbers(table.format_version))
    table.last_sequence_number = members.Long("last-sequence-number");
  table.last_updated_ms = members.Long("last-updated-ms");
  table.last_column_id = members.Int("last-column-id");

  table.properties = members.Strings("properties");
  TRY(ReadLayouts(members, table));
  TRY(ReadLongArrays(file, cut, table));
  TRY(ReadHistory(members, table));
  const std::optional<int64_t> next_row_id = members.OptionalLong("next-row-id");
  TRY(members.status());
  if (HasRowLineage(table.format_version))
    table.next_row_id = next_row_id ? *next_row_id : TRY(RowIdsTaken(table));
  members.Any("last-sequence-number");  // It would appear twice after an upgrade.
  table.other = members.Unread();
  TRY(CheckConsistency(table));
  TRY(CheckAncestry(table));
  return table;
}

template <typename Item, typename Write>
Json ArrayOf(const std::vector<Item>& items, const Write& write) {
  Json array = Json::Array();
  for (const Item& item : items) array.Push(write(item));
  return array;
}

template <typename Number>
void SetIfPresent(Json& json, std::string_view key, const std::optional<Number>& number) {
  if (number) json.Set(key, *number);
}

Json RefsToJson(const TableMetadata& table) {
  Json refs = Json::Object();
  for (const auto& [name, ref] : table.refs) {
    refs.Set(name, ToJson(ref));
  }
  return refs;
}

// Most of the file, and every commit writes it, so it does not go through a tree.
void AppendHistory(std::string& text, const TableMetadata& table) {
  constexpr size_t kLogEntryBytes = 80;
  size_t bytes = text.size() + (kLogEntryBytes * (table.snapshot_log.size() + 1));
  for (const auto& snapshot : table.snapshots) bytes += snapshot->json.size() + 1;
  text.reserve(bytes);
  text += R"(,"snapshots":[)";
  for (const auto& snapshot : table.snapshots)
    text.append(text.back() == '[' ? "" : ",").append(snapshot->json);
  text += R"(],"snapshot-log":[)";
  for (const SnapshotLogEntry& entry : table.snapshot_log) {
    text.append(text.back() == '[' ? "" : ",")
        .append(R"({"timestamp-ms":)")
        .append(std::to_string(entry.timestamp_ms));
    text.append(R"(,"snapshot-id":)").append(std::to_string(entry.snapshot_id)).append("}");
  }
  text += ']';
}

std::optional<int64_t> PossibleCount(std::string_view text) {
  const std::optional<int64_t> count = ParseNumber<int64_t>(text);
  return IsWithinLimit(count.value_or(0), kMaxCounter) ? count : std::nullopt;
}

}  // namespace

Result<std::shared_ptr<const Snapshot>> SnapshotFromJson(const Json& json) {
  Snapshot snapshot = TRY(SnapshotMembersOf(json));
  snapshot.SetJson(ToString(json));
  return std::make_shared<const Snapshot>(std::move(snapshot));
}

Result<SnapshotRef> RefFromJson(const Json& json) {
  JsonMembers members(json, "a ref");
  const SnapshotRef ref{members.Id("snapshot-id"), Lower(members.String("type")) == "branch",
                        members.OptionalInt("min-snapshots-to-keep"),
                        members.OptionalLong("max-snapshot-age-ms"), members.OptionalLong("max-ref-age-ms")};
  TRY(members.status());
  if (ref.max_snapshot_age_ms.value_or(0) < -kMaxCounter)
    return Corrupt("a ref keeps snapshots for an impossible time");
  return ref;
}

Result<TableMetadata> ParseTableMetadata(std::string text) {
  Result<TableMetadata> table = ReadTable(std::make_shared<const std::string>(std::move(text)));
  if (FailedWith(table, ErrorKind::kInvalid)) table.error().kind = ErrorKind::kCorrupt;
  return table;
}

Json ToJson(const SnapshotRef& ref) {
  Json json =
      Json::Object().Set("snapshot-id", ref.snapshot_id).Set("type", ref.is_branch ? "branch" : "tag");
  SetIfPresent(json, "min-snapshots-to-keep", ref.min_snapshots_to_keep);
  SetIfPresent(json, "max-snapshot-age-ms", ref.max_snapshot_age_ms);
  SetIfPresent(json, "max-ref-age-ms", ref.max_ref_age_ms);
  return json;
}

std::string SerializeTableMetadata(const TableMetadata& table) {
  const auto to_json = [](const auto& item) { return ToJson(item); };
  const int version = table.format_version;
  Json json = Json::Object().Set("format-version", version);
  if (!table.uuid.empty()) json.Set("table-uuid", table.uuid);
  json.Set("location", table.location);
  if (HasSequenceNumbers(version)) json.Set("last-sequence-number", table.last_sequence_number);
  json.Set("last-updated-ms", table.last_updated_ms).Set("last-column-id", table.last_column_id);
  if (version == 1)
    json.Set("schema", ToJson(table.schema())).Set("partition-spec", ToJson(table.spec())["fields"]);
  json.Set("current-schema-id", table.current_schema_id).Set("schemas", ArrayOf(table.schemas, to_json));
  json.Set("default-spec-id", table.default_spec_id).Set("partition-specs", ArrayOf(table.specs, to_json));
  json.Set("last-partition-id", table.last_partition_id);
  json.Set("default-sort-order-id", table.default_sort_order_id)
      .Set("sort-orders", ArrayOf(table.sort_orders, to_json));
  json.Set("properties", ToJson(table.properties));
  // Readers from before format 3 expect -1 for no snapshot.
  const Json no_snapshot = version < 3 ? Json::Number(-1) : Json();
  json.Set("current-snapshot-id", table.Head() != nullptr ? Json::Number(table.Head()->id) : no_snapshot);
  if (HasRowLineage(version)) json.Set("next-row-id", table.next_row_id);
  json.Set("refs", RefsToJson(table));
  json.Set("metadata-log", ArrayOf(table.metadata_log, [](const MetadataLogEntry& entry) {
             return Json::Object().Set("timestamp-ms", entry.timestamp_ms).Set("metadata-file", entry.file);
           }));
  for (size_t i = 0; i < table.other.keys.size(); ++i) json.Set(table.other.keys[i], table.other.items[i]);
  std::string text = ToString(json);
  text.pop_back();
  AppendHistory(text, table);
  return std::move(text += '}');
}

Result<SnapshotDetails> DetailsOf(const Snapshot& snapshot) {
  const Json json = TRY(ParseJson(snapshot.json));
  const std::string what = std::format("snapshot {}", snapshot.id);
  JsonMembers members(json, what);
  SnapshotDetails details{.summary = members.Strings("summary"),
                          .first_row_id = members.OptionalLong("first-row-id"),
                          .added_rows = members.OptionalLong("added-rows")};
  for (const Json& manifest : members.OptionalArray("manifests")) details.manifests.push_back(manifest.text);
  if (json["manifests"].is_null() || !json["manifest-list"].is_null()) {
    details.manifest_list = members.String("manifest-list");
  }
  TRY(members.status());
  return details;
}

std::optional<int64_t> SummaryCount(const Properties& summary, std::string_view key) {
  return PossibleCount(FirstOf(summary, {key}));
}

std::optional<int64_t> SummaryCount(const Snapshot& snapshot, std::string_view key) {
  const Result<Json> json = ParseJson(snapshot.json);
  return json ? PossibleCount((*json)["summary"][key].text) : std::nullopt;
}

Snapshot MakeSnapshot(Snapshot snapshot, const SnapshotDetails& details, int format_version) {
  Json json = Json::Object();
  if (HasSequenceNumbers(format_version)) json.Set("sequence-number", snapshot.sequence_number);
  json.Set("snapshot-id", snapshot.id);
  SetIfPresent(json, "parent-snapshot-id", snapshot.parent_id);
  json.Set("timestamp-ms", snapshot.timestamp_ms).Set("summary", ToJson(details.summary));
  json.Set("manifest-list", details.manifest_list);
  SetIfPresent(json, "schema-id", snapshot.schema_id);
  SetIfPresent(json, "first-row-id", details.first_row_id);
  SetIfPresent(json, "added-rows", details.added_rows);
  snapshot.SetJson(ToString(json));
  return snapshot;
}

Result<Snapshot> WithManifestList(Snapshot snapshot, const std::string& location) {
  const Json json = TRY(ParseJson(snapshot.json));
  JsonMembers members(json, "a snapshot");
  members.Any("manifests");
  members.Any("manifest-list");
  snapshot.SetJson(ToString(members.Unread().Set("manifest-list", location)));
  return snapshot;
}

}  // namespace bergy
