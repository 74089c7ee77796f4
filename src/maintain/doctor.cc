// Diagnose.
#include "base/text.h"
#include "base/tokens.h"
#include "base/world.h"
#include "maintain/file_survey.h"
#include "maintain/retention.h"
#include "maintain/rewrite_manifests.h"
#include "metadata/properties.h"

namespace bergy {
namespace {

// The next coarser field, or nothing if there is none.
std::optional<PartitionField> Coarser(PartitionField field, int64_t factor) {
  using enum Transform::Kind;
  Transform& transform = field.transform;
  if (transform.kind == kBucket && transform.width / factor > 1) {
    transform.width = static_cast<int>(transform.width / factor);
  } else if (transform.is_temporal() && transform.kind != kYear) {
    transform.kind = static_cast<Transform::Kind>(static_cast<int>(transform.kind) - 1);
  } else {
    return std::nullopt;
  }
  return field;
}

class Doctor {
 public:
  explicit Doctor(const Table& table)
      : table_(table), metadata_(MetadataIn(table)), name_(table.state().name ? table.name() : "db.name") {}

  Result<std::vector<Ailment>> Run() && {
    rules_ = TRY(ParseRewriteRules(metadata_, TRY(UsualRewriteOptions(metadata_)), /*for_data=*/true));
    files_ = TRY(SurveyFiles(CurrentScan(table_), rules_));
    if (files_.small_files > 0)
      Add("small-files",
          std::format("{} of {} average {}, for a target of {}", WithThousands(files_.small_files),
                      Counted(files_.files, "data file"),
                      FormatByteSize(files_.small_bytes / files_.small_files),
                      FormatByteSize(rules_.target_bytes)),
          Call("rewrite_data_files"));
    CheckPartitioning();
    TRY(CheckManifests());
    TRY(CheckDeletes());
    TRY(CheckHistory());
    CheckSortOrder();
    TRY(CheckStatistics());
    return std::move(ailments_);
  }

 private:
  void Add(const char* kind, std::string evidence, const std::string& sql) {
    ailments_.push_back({kind, std::move(evidence), "bergy sql -c " + QuoteForShell(sql)});
  }

  std::string Call(std::string_view procedure, std::string_view more = "") const {
    return std::format("CALL system.{}({}{}{})", procedure, Quote(name_, '\''), more.empty() ? "" : ", ",
                       more);
  }
  std::string RewriteAll() const {
    return Call("rewrite_data_files", "options => map('rewrite-all', 'true')");
  }

  void CheckPartitioning() {
    constexpr int64_t kManyPartitions = 100;
    constexpr int64_t kTinyShare = 50;
    if (files_.partitions < kManyPartitions ||
        files_.median_partition_bytes >= rules_.target_bytes / kTinyShare)
      return;
    const PartitionField& field = metadata_.spec().fields.at(files_.busiest_field);
    std::optional<PartitionField> coarser = Coarser(
        field, rules_.target_bytes / kTinyShare / std::max<int64_t>(files_.median_partition_bytes, 1) * 2);
    if (coarser)
      coarser->name = DefaultPartitionName(
          coarser->transform, FindField(metadata_.schema().fields, field.source_id).value_or({}).name);
    const std::string old_field = DottedName(std::vector{field.name});
    const std::string change = coarser ? std::format("REPLACE PARTITION FIELD {} WITH {}", old_field,
                                                     FormatPartitioning({&*coarser, 1}, metadata_.schema()))
                                       : "DROP PARTITION FIELD " + old_field;
    Add("over-partitioning",
        std::format("half of {} by {} hold at most {}", Counted(files_.partitions, "partition"),
                    table_.partitioning(), FormatByteSize(files_.median_partition_bytes)),
        std::format("ALTER TABLE {} {}; {}", name_, change, RewriteAll()));
  }

  Status CheckManifests() {
    for (const auto& [spec_id, trouble] : TRY(FindManifestTrouble(metadata_, StorageOf(table_)))) {
      const std::string fix =
          Call("rewrite_manifests",
               spec_id == metadata_.default_spec_id ? "" : std::format("spec_id => {}", spec_id));
      if (trouble.are_too_many)
        Add("tiny-manifests",
            std::format("{} average {}, and every scan opens those that it cannot skip",
                        Counted(trouble.manifests, "manifest"),
                        FormatByteSize(trouble.bytes / trouble.manifests)),
            fix);
      if (trouble.largest_bytes > 0)
        Add("huge-manifests",
            std::format("a manifest has {}, and is read whole or not at all",
                        FormatByteSize(trouble.largest_bytes)),
            fix);
    }
    return {};
  }

  Status CheckDeletes() {
    std::array<int64_t, 3> files{};
    std::array<int64_t, 3> rows{};
    TRY(VisitLiveFiles(CurrentScan(table_), /*of_deletes=*/true, [&](const EntryView& view) {
      ++files.at(static_cast<size_t>(view.entry.file.content));
      rows.at(static_cast<size_t>(view.entry.file.content)) += view.entry.file.record_count;
      return Status();
    }));
    if (files[2] > 0)
      Add("equality-deletes",
          std::format("every row is looked up among {} in {}, which some engines cannot read",
                      Counted(rows[2], "key"), Counted(files[2], "file")),
          Call("convert_equality_deletes"));
    const std::string evidence = std::format("{} in {}, for {}", Counted(rows[1], "position delete"),
                                             Counted(files[1], "file"), Counted(files_.rows, "row"));
    if (rows[1] > files_.rows / 10) {
      Add("piled-up-deletes", evidence,
          Call("rewrite_data_files",
               "options => map('delete-file-threshold', '1', 'remove-dangling-deletes', 'true')"));
    } else if (files[1] > files_.files + 4) {
      Add("piled-up-deletes", evidence,
          Call("rewrite_position_delete_files", "options => map('rewrite-all', 'true')"));
    }
    return {};
  }

  Status CheckHistory() {
    constexpr size_t kManySnapshots = 1000;
    const int64_t bytes = TRY(StorageOf(table_).SizeOf(table_.metadata_location()));
    const std::string evidence =
        std::format("every commit rewrites {} of metadata, with {}", FormatByteSize(bytes),
                    Counted(std::ssize(metadata_.snapshots), "snapshot"));
    const size_t expirable =
        TRY(ChooseExpiry(metadata_, TRY(UsualExpiry(metadata_, {}, NowMillis())), NowMillis()))
            .snapshots.size();
    if (metadata_.snapshots.size() - expirable > kManySnapshots) {
      Add("snapshot-bloat", evidence, Call("expire_snapshots", "older_than => now(), retain_last => 100"));
    } else if (expirable > metadata_.snapshots.size() / 4) {
      ailments_.push_back({"snapshot-bloat",
                           std::format("{}, of which {} are past their time", evidence, expirable),
                           "bergy maintain " + QuoteForShell(name_)});
    }
    if (std::ssize(metadata_.metadata_log) >=
            TRY(LongProperty(metadata_.properties, "write.metadata.previous-versions-max")) &&
        !TRY(BoolProperty(metadata_.properties, "write.metadata.delete-after-commit.enabled")))
      Add("metadata-bloat",
          std::format("the log of {} is full, and each commit leaves {} behind",
                      Counted(std::ssize(metadata_.metadata_log), "metadata file"), FormatByteSize(bytes)),
          std::format(
              "ALTER TABLE {} SET TBLPROPERTIES ('write.metadata.delete-after-commit.enabled' = 'true')",
              name_));
    return {};
  }

  // At most how many values the sort column has, if its bounds show that they are few.
  std::optional<int64_t> FewSortValues() const {
    constexpr int64_t kFew = 10;
    if (!files_.extremes || files_.rows < kFew * kFew) return std::nullopt;
    const auto& [least, greatest] = *files_.extremes;
    if (std::holds_alternative<bool>(least)) return 2;
    if (const auto* first = std::get_if<int64_t>(&least)) {
      const Int128 span = static_cast<Int128>(std::get<int64_t>(greatest)) - *first + 1;
      return span <= kFew ? std::optional(static_cast<int64_t>(span)) : std::nullopt;
    }
    const int64_t distinct = std::ssize(files_.some_bounds);
    return distinct <= kFew && files_.files_with_bounds >= 2 * distinct ? std::optional(distinct)
                                                                        : std::nullopt;
  }

  void CheckSortOrder() {
    constexpr double kDeepOverlap = 3;
    const std::vector<SortField>& order = metadata_.sort_order().fields;
    if (const std::optional<int64_t> values = order.size() == 1 ? FewSortValues() : std::nullopt) {
      const std::vector<Field>& columns = metadata_.schema().fields;
      const auto is_other = [&](const Field& column) {
        return column.id != order[0].source_id && column.type.id < TypeId::kUnknown;
      };
      auto next = std::ranges::find_if(columns, [&](const Field& column) {
        return is_other(column) && IsDateOrTimestamp(column.type.id);
      });
      if (next == columns.end()) next = std::ranges::find_if(columns, is_other);
      if (next != columns.end())
        Add("few-sort-values",
            std::format("the bounds of {} show only {} of the sort key {}, so the order skips little",
                        Counted(files_.files_with_bounds, "file"), Counted(*values, "value"),
                        table_.sort_order()),
            std::format("ALTER TABLE {} WRITE ORDERED BY {}, {}; {}", name_, table_.sort_order(),
                        DottedName(std::vector{next->name}), RewriteAll()));
    } else if (files_.overlap >= kDeepOverlap) {
      Add("overlapping-files",
          std::format("a lookup by the sort key {} opens {:.1f} files of a partition, where one would do",
                      table_.sort_order(), files_.overlap),
          RewriteAll());
    }
  }

  Status CheckStatistics() {
    constexpr int64_t kRowsWorthSketches = 1'000'000;
    const bool is_off = TRY(WordProperty(metadata_.properties, "write.metadata.metrics.default")) == "none";
    if (files_.files_without_metrics > 0)
      Add("missing-statistics",
          std::format("{} of {} have no column statistics, so no filter can skip them",
                      WithThousands(files_.files_without_metrics), Counted(files_.files, "data file")),
          (is_off
               ? std::format("ALTER TABLE {} UNSET TBLPROPERTIES ('write.metadata.metrics.default'); ", name_)
               : "") +
              RewriteAll());
    if (files_.rows >= kRowsWorthSketches &&
        !std::ranges::contains(TRY(StatisticsFiles(metadata_)), false, &StatisticsFile::is_of_partitions))
      Add("missing-statistics",
          std::format("{} have no counts of distinct values, by which Spark and Trino order joins",
                      Counted(files_.rows, "row")),
          Call("compute_table_stats"));
    return {};
  }

  const Table& table_;
  const TableMetadata& metadata_;
  std::string name_;
  RewriteRules rules_;
  FileSurvey files_;
  std::vector<Ailment> ailments_;
};

}  // namespace

Result<std::vector<Ailment>> Diagnose(const Table& table) {
  return RunJob(table, /*only_reads=*/true, [](const Table& now) { return Doctor(now).Run(); });
}

}  // namespace bergy
