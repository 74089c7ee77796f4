#include "maintain/manifest_check.h"

#include <ranges>
#include "base/text.h"
#include "columns/hidden_columns.h"
#include "metadata/metadata_json.h"

namespace bergy {
namespace {

bool IsWithinSummary(const Value& value, const ColumnRange& range) {
  if (IsNull(value)) return range.may_have_null;
  if (IsNan(value)) return range.may_have_nan;
  return range.may_have_value && (!range.lower || Compare(*range.lower, value) <= 0) &&
         (!range.upper || Compare(value, *range.upper) <= 0);
}

}  // namespace

void ManifestFacts::See(const EntryView& view, const ManifestFile& as_listed,
                        std::span<const Field> partition_fields) {
  const DataFile& file = view.entry.file;
  counted.Count(view.entry);
  if (!view.is_live()) return;
  if (view.entry.snapshot_id == as_listed.added_snapshot_id) {
    ++new_files;
    new_rows += file.record_count;
  }
  const int64_t sequence_number = view.entry.sequence_number.value_or(0);
  counted.min_sequence_number = std::min(counted.min_sequence_number, sequence_number);
  newest_sequence_number = std::max(newest_sequence_number, sequence_number);
  AddToTotals(file, totals);
  if (as_listed.holds_deletes == (file.content == FileContent::kData)) stray_file = file.path;
  for (const auto& [summary, field, value] :
       std::views::zip(as_listed.partitions, partition_fields, file.partition)) {
    if (!IsWithinSummary(value, RangeOf(summary, field.type))) stray_file = file.path;
  }
}

std::vector<Fault> CheckListing(const ManifestFile& listed, const ManifestFacts& facts,
                                const Snapshot& snapshot) {
  std::vector<Fault> faults;
  const auto report = [&](const char* kind, std::string message) {
    faults.push_back({kind, listed.path, std::move(message)});
  };
  const ManifestFile& counted = facts.counted;
  if (listed.length != counted.length)
    report("size", std::format("it has {}, but its list says {}", Counted(counted.length, "byte"),
                               WithThousands(listed.length)));
  for (const auto& [status, counts] : {std::pair("added", &ManifestFile::added),
                                       {"existing", &ManifestFile::existing},
                                       {"deleted", &ManifestFile::deleted}}) {
    for (const auto& [noun, count] : {std::pair("file", &EntryCounts::files), {"row", &EntryCounts::rows}}) {
      const int64_t actual = (counted.*counts.*count).value_or(0);
      if (const int64_t claimed = (listed.*counts.*count).value_or(actual); claimed != actual)
        report("summary",
               std::format("it has {}, but its list says {}",
                           Counted(actual, std::format("{} {}", status, noun)), WithThousands(claimed)));
    }
  }
  if (!facts.stray_file.empty())
    report("summary", std::format("what its list says of its partitions or content is not true of {}",
                                  facts.stray_file));
  if (const int64_t newest = std::max(listed.sequence_number, facts.newest_sequence_number);
      newest > snapshot.sequence_number)
    report("sequence",
           std::format("it has sequence number {}, which is later than that of its snapshot", newest));
  if (listed.min_sequence_number > counted.min_sequence_number)
    report("sequence",
           std::format("it has a file of sequence number {}, but its list says that the least is {}",
                       counted.min_sequence_number, listed.min_sequence_number));
  return faults;
}

std::vector<Fault> CheckSnapshot(const TableMetadata& table, const Snapshot& snapshot, const Snapshot* parent,
                                 const SummaryCounts* totals, const std::string& metadata_location) {
  std::vector<Fault> faults;
  const auto report = [&](const char* kind, const std::string& message) {
    faults.push_back({kind, metadata_location, std::format("snapshot {} {}", snapshot.id, message)});
  };
  if (snapshot.sequence_number > table.last_sequence_number)
    report("sequence", std::format("has sequence number {}, beyond the table's last, {}",
                                   snapshot.sequence_number, table.last_sequence_number));
  if (parent != nullptr && parent->sequence_number > 0 && parent->sequence_number >= snapshot.sequence_number)
    report("sequence", "has no higher sequence number than its parent");
  const SnapshotDetails details = DetailsOf(snapshot).value_or({});
  if (static_cast<Int128>(details.first_row_id.value_or(0)) + details.added_rows.value_or(0) >
          table.next_row_id &&
      HasRowLineage(table.format_version))
    report("sequence", "has row ids that the table will give out again");
  const SnapshotDetails before = parent != nullptr ? DetailsOf(*parent).value_or({}) : SnapshotDetails();
  if (details.first_row_id && *details.first_row_id < static_cast<Int128>(before.first_row_id.value_or(0)) +
                                                          before.added_rows.value_or(0))
    report("sequence", "gives out row ids that its parent has");
  for (const char* key :
       {kTotalRecordsKey, kTotalDataFilesKey, kTotalDeleteFilesKey, kTotalPositionDeletesKey,
        kTotalEqualityDeletesKey, kAddedRecordsKey, kAddedDataFilesKey}) {
    const auto claim = details.summary.find(key);
    if (totals == nullptr || claim == details.summary.end()) continue;
    // Some tools round snapshot ids, and then no manifest is known to be this snapshot's.
    if (claim->first.starts_with("added-") && !totals->contains(key)) continue;
    const int64_t actual = totals->contains(key) ? totals->at(key) : 0;
    if (ParseNumber<int64_t>(claim->second) != actual)
      report("summary",
             std::format("says {} is {}, but its manifests add up to {}", key, claim->second, actual));
  }
  return faults;
}

}  // namespace bergy
