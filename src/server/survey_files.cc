// The surveys that read manifests or data.
#include <arrow/record_batch.h>

#include <bit>
#include <ranges>

#include "base/json_members.h"
#include "bergy/maintenance.h"
#include "bergy/rows.h"
#include "manifest/manifest_list.h"
#include "metadata/metadata_json.h"
#include "scan/planner.h"
#include "schema/convert.h"
#include "server/survey.h"
#include "table/state.h"

namespace bergy {
namespace {

constexpr size_t kItemsInPage = 100;

Result<ScanSpec> ScanAt(const Table& table, const Question& question) {
  return WholeScan(table,
                   TRY(ResolveVersion(*table.state().loaded.metadata, question.at, TRY(TimeZone::Local()))));
}

std::string PartitionText(const DataFile& file, const TableMetadata& table) {
  const PartitionSpec& spec = *table.FindSpec(file.spec_id);
  return FormatPartition(spec, PartitionFields(table, spec), file.partition);
}

// "ts_day: 2024-01-01 to 2024-01-31".
std::vector<std::string> RangesText(const ManifestFile& manifest, const TableMetadata& table) {
  const PartitionSpec* spec = table.FindSpec(manifest.spec_id);
  std::vector<std::string> ranges;
  if (spec == nullptr || spec->fields.size() != manifest.partitions.size()) return ranges;
  const std::vector<Field> fields = PartitionFields(table, *spec);
  for (size_t i = 0; i < fields.size(); ++i) {
    const ColumnRange range = RangeOf(manifest.partitions[i], fields[i].type);
    if (!range.lower || !range.upper) continue;
    const std::string lower = FormatTransformed(spec->fields[i].transform, *range.lower, fields[i].type);
    const std::string upper = FormatTransformed(spec->fields[i].transform, *range.upper, fields[i].type);
    ranges.push_back(std::format("{}: {}", fields[i].name,
                                 lower == upper ? lower : std::format("{} to {}", lower, upper)));
  }
  return ranges;
}

Json EntryJson(const ManifestEntry& entry, const TableMetadata& table) {
  constexpr std::array kStatuses = {"existing", "added", "deleted"};
  constexpr std::array kContents = {"data", "position deletes", "equality deletes"};
  const DataFile& file = entry.file;
  return Json::Object()
      .Set("path", file.path)
      .Set("status", kStatuses.at(static_cast<size_t>(entry.status)))
      .Set("content",
           IsDeletionVector(file) ? "deletion vector" : kContents.at(static_cast<size_t>(file.content)))
      .Set("partition", PartitionText(file, table))
      .Set("rows", file.record_count)
      .Set("bytes", ContentBytes(file));
}

class Shape {
 public:
  // Safe to call from several threads at once.
  void Add(const DataFile& file) {
    constexpr size_t kMostPartitions = 50'000;
    std::string key = PartitionKey(file.spec_id, file.partition);
    const std::scoped_lock lock(mutex_);
    // Up to 16 KiB, and then each class twice as large.
    ++by_size_.at(
        std::min<size_t>(std::bit_width(static_cast<uint64_t>(std::max<int64_t>(file.size - 1, 0)) >> 14U),
                         by_size_.size() - 1));
    auto found = partitions_.find(key);
    is_cut_ |= found == partitions_.end() && partitions_.size() == kMostPartitions;
    if (found == partitions_.end() && is_cut_) return;
    if (found == partitions_.end())
      found = partitions_.emplace(std::move(key), Part{file.spec_id, file.partition}).first;
    ++found->second.files;
    found->second.bytes += file.size;
  }

  Json ToJson(const TableMetadata& table) const {
    constexpr size_t kLargest = 12;
    std::vector<const Part*> parts;
    for (const auto& [key, part] : partitions_) parts.push_back(&part);
    std::ranges::sort(parts, std::greater(), &Part::bytes);
    Json largest = Json::Array();
    for (const Part* part : parts | std::views::take(kLargest)) {
      largest.Push(
          Json::Object()
              .Set("name", PartitionText({.spec_id = part->spec_id, .partition = part->values}, table))
              .Set("files", part->files)
              .Set("bytes", part->bytes));
    }
    Json sizes = Json::Array();
    for (size_t i = 0; i < by_size_.size(); ++i)
      sizes.Push(Json::Object().Set("upTo", int64_t{16 << 10} << i).Set("files", by_size_.at(i)));
    return Json::Object()
        .Set("sizes", std::move(sizes))
        .Set("largest", std::move(largest))
        .Set("partitions", std::ssize(parts))
        .Set("cut", Json::Boolean(is_cut_));
  }

 private:
  struct Part {
    int spec_id = 0;
    PartitionValues values;
    int64_t files = 0;
    int64_t bytes = 0;
  };

  std::mutex mutex_;
  std::array<int64_t, 18> by_size_{};
  std::unordered_map<std::string, Part> partitions_;
  bool is_cut_ = false;
};

}  // namespace

Result<Json> SurveyManifests(const Table& table, const Question& question) {
  const ScanSpec spec = TRY(ScanAt(table, question));
  const std::vector<ManifestFile> manifests = TRY(ReadManifestList(*spec.storage, spec.version.snapshot));
  Json page = Json::Array();
  for (size_t i = question.offset; i < manifests.size() && page.items.size() < kItemsInPage; ++i) {
    const ManifestFile& manifest = manifests[i];
    page.Push(Json::Object()
                  .Set("path", manifest.path)
                  .Set("bytes", manifest.length)
                  .Set("deletes", Json::Boolean(manifest.holds_deletes))
                  .Set("files", manifest.live_files())
                  .Set("ranges", ToJson(RangesText(manifest, *spec.table)))
                  .Set("fresh", Json::Boolean(manifest.added_snapshot_id == spec.version.snapshot->id)));
  }
  Json answer = Json::Object().Set("total", std::ssize(manifests)).Set("items", std::move(page));
  if (spec.version.snapshot == nullptr) return answer;
  return answer.Set("snapshot", std::to_string(spec.version.snapshot->id))
      .Set("list", TRY(DetailsOf(*spec.version.snapshot)).manifest_list);
}

Result<Json> SurveyFiles(const Table& table, const Question& question) {
  const ScanSpec spec = TRY(ScanAt(table, question));
  const std::vector<ManifestFile> manifests = TRY(ReadManifestList(*spec.storage, spec.version.snapshot));
  if (question.manifest >= manifests.size())
    return Invalid("the snapshot has no manifest {}", question.manifest);
  const ManifestFile& manifest = manifests[question.manifest];
  ManifestReader reader = TRY(ManifestReader::Open(*spec.storage, manifest, *spec.table));
  Json page = Json::Array();
  size_t seen = 0;
  while (!reader.AtEnd() && page.items.size() < kItemsInPage) {
    TRY(reader.VisitNextChunk([&](const EntryView& view) {
      if (seen++ >= question.offset && page.items.size() < kItemsInPage)
        page.Push(EntryJson(view.entry, *spec.table));
      return Status();
    }));
  }
  const int64_t listed = manifest.live_files() + manifest.deleted.files.value_or(0);
  return Json::Object()
      .Set("total", std::max(listed, static_cast<int64_t>(seen) + (reader.AtEnd() ? 0 : 1)))
      .Set("items", std::move(page));
}

Result<Json> SurveyShape(const Table& table, const Question& question) {
  const ScanSpec spec = TRY(ScanAt(table, question));
  Shape shape;
  TRY(TRY(Planner::Open(spec))->VisitAll([&](const DataFile& file, bool /*all_match*/) {
    shape.Add(file);
    return Status();
  }));
  return shape.ToJson(*spec.table);
}

Result<Json> SurveyFindings(const Table& table, const Question& /*question*/) {
  Json findings = Json::Array();
  for (const Ailment& ailment : TRY(Diagnose(table)))
    findings.Push(
        Json::Object().Set("kind", ailment.kind).Set("evidence", ailment.evidence).Set("fix", ailment.fix));
  return findings;
}

Result<Json> SurveyPruning(const Table& table, const Question& question) {
  constexpr int64_t kMostFilesToOpen = 200;
  const ScanOptions options{.filter = question.filter, .at = question.at};
  PlanSummary plan = TRY(table.Plan(options));
  // A file that cannot be opened leaves the upper levels true.
  if (plan.files <= kMostFilesToOpen) plan = table.Plan(options, {.row_groups = true}).value_or(plan);
  Json levels = Json::Array();
  const auto add = [&](std::string_view name, std::string_view unit, int64_t of, int64_t skipped) {
    levels.Push(Json::Object().Set("name", name).Set("unit", unit).Set("of", of).Set("skipped", skipped));
    return of - skipped;
  };
  add("Manifest summaries", "manifest", plan.total_manifests, plan.manifests_by_partition.count);
  const int64_t with_bounds =
      add("Partition values", "file", plan.files + plan.files_by_bounds.count + plan.files_by_partition.count,
          plan.files_by_partition.count);
  add("Column bounds", "file", with_bounds, plan.files_by_bounds.count);
  if (plan.total_row_groups > 0) {
    const int64_t left =
        add("Row group bounds", "row group", plan.total_row_groups, plan.row_groups_by_bounds.count);
    add("Bloom filters", "row group", left, plan.row_groups_by_bloom_filter.count);
  }
  return Json::Object()
      .Set("levels", std::move(levels))
      .Set("files", plan.files)
      .Set("rows", plan.records)
      .Set("bytes", plan.bytes)
      .Set("deletes", plan.delete_files.count);
}

Result<Json> SurveyRows(const Table& table, const Question& question) {
  constexpr size_t kMostBytes = 4 << 20;
  const ReaderPtr rows =
      TRY(table.Scan({.filter = question.filter, .at = question.at, .limit = kItemsInPage}));
  std::string text;
  TRY(WriteText(*rows, TextFormat::kJsonLines, [&](std::string_view piece) {
    text += piece.substr(0, kMostBytes - text.size());
    return Status();
  }));
  std::vector<std::string> lines = Split(text, '\n');
  if (!lines.empty()) lines.pop_back();
  // Each cell as its JSON text, which keeps every digit.
  Json cells = Json::Array();
  for (const std::string& line : lines) {
    Json& row = cells.Push(Json::Array()).items.back();
    for (const Json& cell : TRY(ParseJson(line)).items) row.Push(Json::String(ToString(cell)));
  }
  return Json::Object()
      .Set("columns", ToJson(rows->schema()->field_names()))
      .Set("rows", std::move(cells))
      .Set("cut", Json::Boolean(text.size() == kMostBytes));
}

}  // namespace bergy
