#include <set>
#include <unordered_map>

#include "manifest/manifest_list.h"
#include "metadata/metadata_json.h"
#include "scan/table_of_rows.h"

namespace bergy {
namespace {

// These tables are small, so each row is worked out whole. `rows` returns a Result of them.
template <typename Rows>
MetadataTable TableOfTuples(const std::vector<Field>& fields, Rows rows) {
  std::vector<Column<std::vector<Datum>>> columns;
  for (size_t i = 0; i < fields.size(); ++i)
    columns.push_back({fields[i], [i](const auto& row) { return row[i]; }});
  return TableOfRows(std::move(columns), std::move(rows));
}

using Tuples = std::vector<std::vector<Datum>>;
using TuplePages = Result<Pages<std::vector<Datum>>>;

std::unordered_map<int64_t, const Snapshot*> SnapshotsById(const TableMetadata& table) {
  std::unordered_map<int64_t, const Snapshot*> by_id;
  for (const auto& snapshot : table.snapshots) by_id[snapshot->id] = snapshot.get();
  return by_id;
}

Datum PartitionSummaries(const TableMetadata& table, const ManifestFile& manifest) {
  Datum list = Datum::Nested();
  const PartitionSpec* spec = table.FindSpec(manifest.spec_id);
  if (spec == nullptr || spec->fields.size() != manifest.partitions.size()) return list;
  const std::vector<Field> fields = PartitionFields(table, *spec);
  for (size_t i = 0; i < fields.size(); ++i) {
    const auto text = [&](const std::optional<std::string>& bytes) {
      const std::optional<Value> bound = bytes ? ValueFromBytes(*bytes, fields[i].type) : Value();
      return FormatTransformed(spec->fields[i].transform, bound.value_or(Value()), fields[i].type);
    };
    const FieldSummary& summary = manifest.partitions[i];
    list.children.push_back(Datum::Nested(
        {summary.contains_null, summary.contains_nan, text(summary.lower), text(summary.upper)}));
  }
  return list;
}

std::vector<Datum> ManifestTuple(const TableMetadata& table, const ManifestFile& manifest,
                                 int64_t snapshot_id) {
  std::vector<Datum> row = {manifest.holds_deletes ? 1 : 0, manifest.path, manifest.length, manifest.spec_id,
                            manifest.added_snapshot_id};
  for (const bool of_deletes : {false, true}) {
    for (const EntryCounts& counts : {manifest.added, manifest.existing, manifest.deleted}) {
      row.emplace_back(of_deletes == manifest.holds_deletes ? counts.files : 0);
    }
  }
  row.insert(row.end(), {PartitionSummaries(table, manifest), snapshot_id, manifest.key_metadata});
  return row;
}

}  // namespace

MetadataTable SnapshotsTable(const ScanSpec& spec) {
  using enum TypeId;
  const std::vector<Field> fields = {
      Named("committed_at", kTimestampTz), Named("snapshot_id", kLong),
      Named("parent_id", kLong),           Named("operation", kString),
      Named("manifest_list", kString),     Named("summary", MapType({kString}, {kString}))};
  return TableOfTuples(fields, [table = spec.table]() -> TuplePages {
    Tuples rows;
    for (const auto& snapshot : table->snapshots) {
      const SnapshotDetails details = TRY(DetailsOf(*snapshot));
      Datum operation;
      Datum summary = Datum::Nested();
      for (const auto& [key, value] : details.summary) {
        if (key == "operation") {
          operation = value;
        } else {
          summary.children.insert(summary.children.end(), {key, value});
        }
      }
      const Datum list = details.manifest_list.empty() ? Datum() : details.manifest_list;
      rows.push_back({MillisAsTimestamp(snapshot->timestamp_ms), snapshot->id, snapshot->parent_id, operation,
                      list, summary});
    }
    return OnePage(std::move(rows));
  });
}

MetadataTable HistoryTable(const ScanSpec& spec) {
  using enum TypeId;
  const std::vector<Field> fields = {Named("made_current_at", kTimestampTz), Named("snapshot_id", kLong),
                                     Named("parent_id", kLong), Named("is_current_ancestor", kBoolean)};
  return TableOfTuples(fields, [table = spec.table]() -> TuplePages {
    auto by_id = SnapshotsById(*table);
    const std::set<const Snapshot*> ancestors(std::from_range, Ancestors(*table, table->Head()));
    Tuples rows;
    for (const SnapshotLogEntry& entry : table->snapshot_log) {
      const Snapshot* snapshot = by_id[entry.snapshot_id];
      rows.push_back({MillisAsTimestamp(entry.timestamp_ms), entry.snapshot_id,
                      snapshot != nullptr ? snapshot->parent_id : std::nullopt,
                      ancestors.contains(snapshot)});
    }
    return OnePage(std::move(rows));
  });
}

MetadataTable RefsTable(const ScanSpec& spec) {
  using enum TypeId;
  const std::vector<Field> fields = {Named("name", kString),
                                     Named("type", kString),
                                     Named("snapshot_id", kLong),
                                     Named("max_reference_age_in_ms", kLong),
                                     Named("min_snapshots_to_keep", kInt),
                                     Named("max_snapshot_age_in_ms", kLong)};
  return TableOfTuples(fields, [table = spec.table]() -> TuplePages {
    Tuples rows;
    for (const auto& [name, ref] : table->refs) {
      rows.push_back({name, ref.is_branch ? "BRANCH" : "TAG", ref.snapshot_id, ref.max_ref_age_ms,
                      ref.min_snapshots_to_keep, ref.max_snapshot_age_ms});
    }
    return OnePage(std::move(rows));
  });
}

MetadataTable MetadataLogTable(const ScanSpec& spec) {
  using enum TypeId;
  const std::vector<Field> fields = {Named("timestamp", kTimestampTz), Named("file", kString),
                                     Named("latest_snapshot_id", kLong), Named("latest_schema_id", kInt),
                                     Named("latest_sequence_number", kLong)};
  return TableOfTuples(fields, [table = spec.table, location = spec.metadata_location]() -> TuplePages {
    std::vector<MetadataLogEntry> log = table->metadata_log;
    log.push_back({table->last_updated_ms, location});
    Tuples rows;
    for (const MetadataLogEntry& entry : log) {
      std::vector<Datum>& row =
          rows.emplace_back(std::vector<Datum>{MillisAsTimestamp(entry.timestamp_ms), entry.file});
      if (const Result<TableVersion> then = VersionAtTime(*table, entry.timestamp_ms, {})) {
        row.insert(row.end(),
                   {then->snapshot->id, then->snapshot->schema_id, then->snapshot->sequence_number});
      }
      row.resize(5);
    }
    return OnePage(std::move(rows));
  });
}

MetadataTable ManifestsTable(const ScanSpec& spec, bool all_snapshots) {
  using enum TypeId;
  std::vector<Field> fields = {Named("content", kInt), Named("path", kString), Named("length", kLong),
                               Named("partition_spec_id", kInt), Named("added_snapshot_id", kLong)};
  for (const char* content : {"data", "delete"}) {
    for (const char* status : {"added", "existing", "deleted"})
      fields.push_back(Named(std::format("{}_{}_files_count", status, content), kInt));
  }
  fields.push_back(
      Named("partition_summaries",
            ListType(StructType({Named("contains_null", kBoolean), Named("contains_nan", kBoolean),
                                 Named("lower_bound", kString), Named("upper_bound", kString)}))));
  if (all_snapshots)
    fields.insert(fields.end(), {Named("reference_snapshot_id", kLong), Named("key_metadata", kBinary)});
  return TableOfTuples(fields, [spec, all_snapshots]() -> TuplePages {
    return [spec, snapshots = SnapshotsToList(spec, all_snapshots),
            next = size_t{0}]() mutable -> Result<std::optional<Tuples>> {
      if (next == snapshots.size()) return std::nullopt;
      const Snapshot* snapshot = snapshots[next++];
      Tuples rows;
      for (const ManifestFile& manifest : TRY(ReadManifestList(*spec.storage, snapshot))) {
        rows.push_back(ManifestTuple(*spec.table, manifest, snapshot->id));
      }
      return rows;
    };
  });
}

std::vector<const Snapshot*> SnapshotsToList(const ScanSpec& spec, bool all_snapshots) {
  std::vector<const Snapshot*> snapshots;
  for (const auto& snapshot : spec.table->snapshots) {
    if (all_snapshots || snapshot.get() == spec.version.snapshot) snapshots.push_back(snapshot.get());
  }
  return snapshots;
}

}  // namespace bergy
