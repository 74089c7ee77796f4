#include "metadata/history.h"
#include "metadata/metadata_json.h"
#include "metadata/properties.h"
#include "support.h"

namespace bergy {
namespace {

TableMetadata NewMetadata(const Properties& properties = {}) {
  return Must(Apply(nullptr, "",
                    CreationOf("id: BIGINT NOT NULL, ts: TIMESTAMP, m: MAP<STRING, ARRAY<DECIMAL(9,2)>>",
                               "day(ts)", properties, "/t"),
                    1000));
}

Commit AddingSnapshot(const TableMetadata& table, int64_t id, int64_t timestamp_ms) {
  const Snapshot* head = table.Head();
  const Snapshot snapshot{id, head != nullptr ? std::optional(head->id) : std::nullopt,
                          table.last_sequence_number + 1, timestamp_ms};
  const SnapshotDetails details{
      .manifest_list = "/t/list.avro", .first_row_id = table.next_row_id, .added_rows = 10};
  return MakeCommit(
      &table,
      {update::AddSnapshot{std::make_shared<Snapshot>(MakeSnapshot(snapshot, details, table.format_version))},
       update::SetSnapshotRef{"main", {id}}});
}

TableMetadata WithSnapshot(const TableMetadata& table, int64_t id, int64_t timestamp_ms) {
  return Must(Apply(&table, std::format("/t/before-{}.json", id), AddingSnapshot(table, id, timestamp_ms),
                    timestamp_ms));
}

}  // namespace

TEST(Metadata, EveryVersionReadsBackAsItWasWritten) {
  for (const char* version : {"1", "2", "3"}) {
    const std::string text =
        SerializeTableMetadata(WithSnapshot(NewMetadata({{"format-version", version}}), 7, 2000));
    const TableMetadata table = Must(ParseTableMetadata(text));
    EXPECT_EQ(SerializeTableMetadata(table), text);
    EXPECT_EQ(table.Head()->id, 7);
    EXPECT_EQ(table.next_row_id, version[0] == '3' ? 10 : 0);
  }
  EXPECT_THAT(SerializeTableMetadata(NewMetadata({{"format-version", "3"}})),
              HasSubstr(R"("current-snapshot-id":null)"));
}

TEST(Metadata, ReadsFormatOneAsItBeganAndKeepsUnknownKeys) {
  const TableMetadata table =
      Must(ParseTableMetadata(R"({"format-version":1,"location":"/t","last-updated-ms":5,"last-column-id":1,
    "schema":{"type":"struct","fields":[{"id":1,"name":"x","required":true,"type":"long"}]},
    "partition-spec":[{"name":"x_bucket","transform":"bucket[4]","source-id":1}],"current-snapshot-id":-1,
    "snapshots":[{"snapshot-id":3,"timestamp-ms":4,"manifests":["/m.avro"],"theirs":[1]}],"ours":{"a":[{"b":1}]}})"));
  EXPECT_EQ(table.spec().fields[0].field_id, 1000);
  EXPECT_EQ(table.Head(), nullptr);
  EXPECT_THAT(Must(DetailsOf(*table.snapshots[0])).manifests, ElementsAre("/m.avro"));
  EXPECT_THAT(SerializeTableMetadata(table),
              testing::AllOf(HasSubstr(R"("theirs":[1])"), HasSubstr(R"("ours":{"a":[{"b":1}]})")));
}

TEST(Metadata, HistoryIsFoundHoweverItIsSpelt) {
  const auto table_with = [](const std::string& history) {
    return ParseTableMetadata(R"({"format-version":1,"location":"/t","last-updated-ms":5,"last-column-id":0,
      "schema":{"type":"struct","fields":[]},"partition-spec":[],"other":{"snapshots":[1]},)" +
                              history + "}");
  };
  const std::string plain = R"({"snapshot-id":3,"timestamp-ms":4,"manifests":["],{"]})";
  const std::string escaped = R"({"snapshot-id":5,"timestamp-ms":6,"manifests":["\"],\\","\u00e9"]})";
  for (const std::string key : {R"("snapshots")", R"("snapsh\u006fts")"}) {
    const TableMetadata table = Must(table_with(std::format("{} :\n[ {} ,\n{} ]", key, plain, escaped)));
    ASSERT_EQ(table.snapshots.size(), 2);
    EXPECT_EQ(table.snapshots[0]->json, plain);
    EXPECT_THAT(Must(DetailsOf(*table.snapshots[1])).manifests, ElementsAre("\"],\\", "é"));
    EXPECT_THAT(std::string(table.snapshots[1]->json), HasSubstr("é"));
  }
  EXPECT_THAT(Must(table_with(R"("snapshots":[ ])")).snapshots, IsEmpty());
  for (const std::string& items : {plain + ",]", "," + plain + "]", plain + plain + "]", plain + "}", plain})
    EXPECT_THAT(MessageOf(table_with(R"("snapshots":[)" + items)), HasSubstr("malformed JSON")) << items;
}

TEST(Metadata, DamageAndNewerVersionsAreRefused) {
  const std::string text = SerializeTableMetadata(WithSnapshot(NewMetadata(), 7, 2000));
  for (size_t length = 0; length < text.size(); length += 13)
    EXPECT_TRUE(FailedWith(ParseTableMetadata(text.substr(0, length)), ErrorKind::kCorrupt));
  EXPECT_THAT(MessageOf(ParseTableMetadata(R"({"format-version":4})")),
              HasSubstr("format version 4 is not supported"));
}

TEST(Apply, ACommitOnAnOldBaseIsAConflict) {
  const TableMetadata base = NewMetadata();
  const TableMetadata moved = WithSnapshot(base, 1, 2000);
  EXPECT_TRUE(FailedWith(Apply(&moved, "", AddingSnapshot(base, 2, 3000), 3000), ErrorKind::kConflict));
  const TableMetadata another = NewMetadata();
  EXPECT_TRUE(FailedWith(Apply(&another, "", AddingSnapshot(base, 2, 3000), 3000), ErrorKind::kConflict));
}

TEST(Apply, TheMetadataLogIsPruned) {
  TableMetadata table = NewMetadata({{"write.metadata.previous-versions-max", "2"}});
  for (int id = 1; id <= 5; ++id) table = WithSnapshot(table, id, 2000 + id);
  ASSERT_EQ(table.metadata_log.size(), 2U);
  EXPECT_EQ(table.metadata_log[0].file, "/t/before-4.json");
}

TEST(History, TimeTravelFollowsWhatWasCurrent) {
  const TableMetadata two = WithSnapshot(WithSnapshot(NewMetadata(), 1, 2000), 2, 3000);
  const TableMetadata undone =
      Must(Apply(&two, "", MakeCommit(&two, {update::SetSnapshotRef{"main", {1}}}), 4000));
  for (const auto& [time, id] : {std::pair{2000, 1}, {2999, 1}, {3000, 2}, {3999, 2}, {4000, 1}}) {
    EXPECT_EQ(Must(VersionAtTime(undone, time, {})).snapshot->id, id) << time;
  }
  EXPECT_THAT(MessageOf(VersionAtTime(undone, 1999, {})),
              HasSubstr("oldest that has not expired is from 1970-01-01T00:00:02"));
}

TEST(History, ACycleOfParentsIsFound) {
  const auto verdict = [](const std::vector<std::pair<int64_t, std::optional<int64_t>>>& parents) {
    TableMetadata table;
    for (const auto& [id, parent] : parents)
      table.snapshots.push_back(std::make_shared<Snapshot>(id, parent));
    return MessageOf(CheckAncestry(table));
  };
  EXPECT_EQ(verdict({{3, 2}, {1, 9}, {2, 1}, {4, 2}, {5, {}}}), "no error");
  EXPECT_EQ(verdict({{1, 1}}), "snapshot 1 is its own ancestor");
  EXPECT_EQ(verdict({{1, 2}, {2, 3}, {3, 4}, {4, 2}}), "snapshot 2 is its own ancestor");
  EXPECT_EQ(verdict({{1, {}}, {2, 1}, {1, 2}}), "snapshot 1 is its own ancestor");
}

TEST(Properties, AMisspeltValueIsRefused) {
  EXPECT_THAT(MessageOf(ValidateProperty("write.parquet.compression-codec", "ztsd")),
              HasSubstr("did you mean zstd?"));
  EXPECT_FALSE(ValidateProperty("write.target-file-size-bytes", "128MB"));
  EXPECT_FALSE(ValidateProperty("write.metadata.metrics.column.id", "truncate(0)"));
  EXPECT_TRUE(ValidateProperty("owner", "anything"));
}

}  // namespace bergy
