#include "manifest/manifest_list.h"
#include "manifest/manifest_reader.h"
#include "manifest/manifest_writer.h"
#include "manifest/packed_entries.h"
#include "metadata/metadata_json.h"
#include "support.h"

namespace bergy {

class ManifestTest : public testing::TestWithParam<int> {
 protected:
  static ManifestEntry Entry(EntryStatus status, int64_t rows) {
    const DataFile file{
        .path = std::format("/data/{}", rows),
        .format = "PARQUET",
        .partition = {int64_t{rows}, rows % 2 == 0 ? Value() : Value(Int128{-128})},
        .record_count = rows,
        .size = 99,
        .metrics = {{1, 5, rows, 0, std::nullopt, "", "z"}, {3, std::nullopt, std::nullopt, 2}},
        .split_offsets = {4, 50},
        .seal = rows % 2 == 0 ? std::nullopt : std::optional<FileSeal>({UINT64_MAX, 1})};
    const std::optional<int64_t> sequence = status == EntryStatus::kAdded ? std::nullopt : std::optional(0);
    return {status, 7, sequence, sequence, file};
  }

  ManifestFile Write(const std::vector<ManifestEntry>& entries) {
    ManifestWriter writer({table_, table_.spec(), 7}, ledger_);
    for (const ManifestEntry& entry : entries) Must(writer.Add(entry));
    ManifestFile manifest = Must(std::move(writer).Finish()).at(0);
    manifest.sequence_number = GetParam() > 1 ? 5 : 0;
    manifest.min_sequence_number = 0;
    return manifest;
  }

  Result<std::vector<ManifestEntry>> Read(const ManifestFile& manifest) {
    std::vector<ManifestEntry> entries;
    TRY(ReadManifest(ledger_.storage(), manifest, table_, [&](const EntryView& view) {
      return view.Materialize().transform([&](const ManifestEntry& entry) { entries.push_back(entry); });
    }));
    return entries;
  }

  TemporaryFolder folder_;
  Ledger ledger_{MakeLocalStorage(false)};
  TableMetadata table_ =
      Must(Apply(nullptr, "",
                 CreationOf("s: STRING, ts: TIMESTAMP, `1 m`: DECIMAL(20,2)", "day(ts), `1 m`",
                            {{"format-version", std::to_string(GetParam())}}, folder_.path()),
                 0));
};

INSTANTIATE_TEST_SUITE_P(FormatVersions, ManifestTest, testing::Values(1, 2, 3));

TEST_P(ManifestTest, PackedEntriesAreTheSameButForOtherColumnsMetrics) {
  Dice dice(GetParam());
  std::vector<ManifestEntry> entries;
  for (int i = 0; i < 200; ++i) {
    ManifestEntry& entry =
        entries.emplace_back(Entry(static_cast<EntryStatus>(dice.Below(3)), dice.Below(300)));
    if (dice.Below(3) == 0) entry.file.key_metadata = std::string(dice.Below(3), 'k');
    if (dice.Below(3) == 0) entry.file.sort_order_id = dice.Below(2);
    if (dice.Below(3) == 0) entry.file.split_offsets.clear();
    if (dice.Below(3) == 0) entry.file.metrics.clear();
  }
  const ManifestFile manifest = Write(entries);
  for (const std::vector<int>& columns : std::vector<std::vector<int>>{{}, {1}, {2, 3}, {1, 3}}) {
    EntryPacker packer(columns);
    std::vector<ManifestEntry> expected;
    Must(ReadManifest(ledger_.storage(), manifest, table_, [&](const EntryView& view) {
      packer.Add(view);
      expected.push_back(Must(view.Materialize(columns)));
      return Status();
    }));
    std::vector<ManifestEntry> unpacked;
    Must(VisitPacked(std::move(packer).Finish().value_or(""), [&](const EntryView& view) {
      unpacked.push_back(Must(view.Materialize()));
      return Status();
    }));
    EXPECT_TRUE(unpacked == expected);
  }
}

TEST_P(ManifestTest, EntriesReadBackAndOnlyAddedOnesInherit) {
  std::vector<ManifestEntry> entries = {Entry(EntryStatus::kAdded, 1), Entry(EntryStatus::kExisting, 2),
                                        Entry(EntryStatus::kDeleted, 3)};
  const ManifestFile manifest = Write(entries);
  entries[0].sequence_number = entries[0].file_sequence_number = manifest.sequence_number;
  EXPECT_TRUE(Must(Read(manifest)) == entries);
  EXPECT_EQ(manifest.existing.rows, 2);
  EXPECT_TRUE(manifest.partitions[1].contains_null);
  EXPECT_EQ(manifest.partitions[1].lower, "\x80");
}

TEST_P(ManifestTest, RowIdsGoToLiveFilesInOrder) {
  ManifestFile manifest = Write(
      {Entry(EntryStatus::kAdded, 10), Entry(EntryStatus::kDeleted, 20), Entry(EntryStatus::kExisting, 30)});
  manifest.first_row_id = 100;
  std::vector<std::optional<int64_t>> ids;
  for (const ManifestEntry& entry : Must(Read(manifest))) ids.push_back(entry.file.first_row_id);
  EXPECT_THAT(ids, ElementsAre(100, std::nullopt, 110));
}

TEST_P(ManifestTest, RowsThatAColumnsCountsLeaveOutMayBeNull) {
  std::vector<ManifestEntry> entries(2, Entry(EntryStatus::kAdded, 10));
  entries[1].file.metrics[0].values = 9;
  std::vector<bool> may_have_null;
  Must(ReadManifest(ledger_.storage(), Write(entries), table_, [&](const EntryView& view) {
    may_have_null.push_back(view.Range(1, {TypeId::kString}).may_have_null);
    return Status();
  }));
  EXPECT_THAT(may_have_null, ElementsAre(false, true));
}

TEST_P(ManifestTest, FewerEntriesThanPromisedIsAnError) {
  ManifestFile manifest = Write({Entry(EntryStatus::kAdded, 1)});
  manifest.added.files = 2;
  EXPECT_EQ(MessageOf(Read(manifest)),
            manifest.path + ": it has 1 entries, but its list promises 2; was it cut short?");
}

TEST_P(ManifestTest, AListReadsBack) {
  std::vector<ManifestFile> manifests = {Write({Entry(EntryStatus::kAdded, 1)}),
                                         Write({Entry(EntryStatus::kExisting, 2)})};
  if (GetParam() == 3) manifests[0].first_row_id = 0;
  const Snapshot snapshot = MakeSnapshot({.id = 7}, {.manifest_list = folder_ / "list.avro"}, GetParam());
  Must(ledger_.Write(folder_ / "list.avro",
                     Must(EncodeManifestList("list.avro", manifests, snapshot, {}, GetParam()))));
  EXPECT_TRUE(Must(ReadManifestList(ledger_.storage(), &snapshot)) == manifests);
}

}  // namespace bergy
