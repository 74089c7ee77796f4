#include <algorithm>

#include "base/limits.h"
#include "base/secrets.h"
#include "metadata/commit.h"
#include "metadata/folders.h"
#include "metadata/metadata_json.h"
#include "metadata/next_id.h"
#include "metadata/properties.h"
#include "metadata/requirements.h"
#include "schema/format_versions.h"

namespace bergy {
namespace {

template <typename Item>
int AddOrReuse(std::vector<Item>& items, Item item, int first_id) {
  for (const Item& other : items) {
    if (DefinesTheSame(other, item)) return other.id;
  }
  item.id = NextIdAmong(items, first_id);
  return items.emplace_back(std::move(item)).id;
}

template <typename LayoutField>
Status CheckSources(const std::vector<LayoutField>& fields, const Schema& schema, std::string_view what) {
  for (const LayoutField& field : fields) {
    const Transform::Kind kind = field.transform.kind;
    if (kind == Transform::Kind::kVoid) continue;
    const std::optional<FieldPath> source = FindField(schema.fields, field.source_id);
    if (!source) return Invalid("the {} needs column {}, which is not in the schema", what, field.source_id);
    if (source->repeated ||
        (kind != Transform::Kind::kUnknown && !AppliesTo(field.transform, source->field->type))) {
      return Invalid("the {} cannot apply {} to column {}", what, ToString(field.transform), source->name);
    }
  }
  return {};
}

// Applies updates one by one to a copy.
class Editor {
 public:
  Editor(const TableMetadata* base, int64_t now_ms) : is_new_(base == nullptr), now_ms_(now_ms) {
    if (base != nullptr) table_ = *base;
    // Time travel needs the logs in order, whatever the writers' clocks say.
    now_ms_ = std::max(now_ms_, table_.last_updated_ms);
  }

  Status operator()(const update::AssignUuid& u) {
    if (!table_.uuid.empty() && table_.uuid != u.uuid) return Invalid("a table's uuid cannot change");
    table_.uuid = u.uuid;
    return {};
  }

  Status operator()(const update::UpgradeFormatVersion& u) {
    if (u.version < 1 || u.version > kNewestFormatVersion) {
      return Unsupported("format version {} is not supported", u.version);
    }
    if (u.version < table_.format_version && !is_new_) {
      return Invalid("cannot downgrade a table from format {} to {}", table_.format_version, u.version);
    }
    table_.format_version = u.version;
    return {};
  }

  Status operator()(const update::AddSchema& u) {
    added_schema_ = AddOrReuse(table_.schemas, u.schema, 0);
    table_.last_column_id = std::max(table_.last_column_id, HighestFieldId(u.schema.fields));
    return {};
  }

  Status operator()(const update::AddSpec& u) {
    std::set<int> ids;
    for (const PartitionField& field : u.spec.fields) {
      if (field.field_id > kMaxFieldId)
        return Invalid("partition field {} would have an id above {}, the last there is", field.name,
                       kMaxFieldId);
      if (!ids.insert(field.field_id).second)
        return Invalid("two partition fields have the id {}", field.field_id);
    }
    added_spec_ = AddOrReuse(table_.specs, u.spec, 0);
    for (const PartitionField& field : u.spec.fields) {
      table_.last_partition_id = std::max(table_.last_partition_id, field.field_id);
    }
    return {};
  }

  Status operator()(const update::AddSortOrder& u) {
    if (!u.order.fields.empty()) {
      added_order_ = AddOrReuse(table_.sort_orders, u.order, 1);
      return {};
    }
    if (table_.FindSortOrder(0) == nullptr) table_.sort_orders.emplace_back();
    added_order_ = 0;
    return {};
  }

  Status operator()(const update::SetCurrentSchema& u) {
    return Choose(table_.current_schema_id, u.id, added_schema_);
  }
  Status operator()(const update::SetDefaultSpec& u) {
    return Choose(table_.default_spec_id, u.id, added_spec_);
  }
  Status operator()(const update::SetDefaultSortOrder& u) {
    return Choose(table_.default_sort_order_id, u.id, added_order_);
  }

  Status operator()(const update::AddSnapshot& u) {
    const Snapshot& snapshot = *u.snapshot;
    if (snapshot.id == -1) return Invalid("-1 stands for no snapshot, and cannot be the id of one");
    if (table_.FindSnapshot(snapshot.id) != nullptr)
      return Invalid("snapshot {} exists already", snapshot.id);
    if (HasSequenceNumbers(table_.format_version)) {
      // One that replaces the table has no parent, and so no deletes or data to be ordered against.
      if (snapshot.sequence_number <= table_.last_sequence_number && snapshot.parent_id) {
        return Conflict("another writer took sequence number {}", snapshot.sequence_number);
      }
      table_.last_sequence_number = std::max(table_.last_sequence_number, snapshot.sequence_number);
    }
    if (HasRowLineage(table_.format_version)) {
      const SnapshotDetails details = TRY(DetailsOf(snapshot));
      if (!details.first_row_id || !details.added_rows)
        return Conflict("the snapshot has no row ids, which format 3 needs");
      if (*details.first_row_id < table_.next_row_id) return Conflict("another writer took the same row ids");
      if (*details.added_rows < 0 ||
          __builtin_add_overflow(*details.first_row_id, *details.added_rows, &table_.next_row_id))
        return Invalid("snapshot {} has impossible row ids", snapshot.id);
    }
    table_.snapshots.push_back(u.snapshot);
    // Only a snapshot that is named as a parent can close a cycle.
    if (std::ranges::contains(table_.snapshots, std::optional(snapshot.id), &Snapshot::parent_id) &&
        !CheckAncestry(table_))
      return Invalid("snapshot {} would be its own ancestor", snapshot.id);
    added_snapshots_.push_back(snapshot.id);
    return {};
  }

  Status operator()(const update::SetSnapshotRef& u) {
    if (table_.FindSnapshot(u.ref.snapshot_id) == nullptr)
      return NotFound("no snapshot {}", u.ref.snapshot_id);
    if (u.name == kMainBranch && !u.ref.is_branch) return Invalid("main must be a branch");
    table_.refs[u.name] = u.ref;
    return {};
  }

  Status operator()(const update::RemoveSnapshotRef& u) {
    table_.refs.erase(u.name);
    return {};
  }

  Status operator()(const update::RemoveSnapshots& u) {
    for (const auto& [name, ref] : table_.refs) {
      if (u.ids.contains(ref.snapshot_id))
        return Conflict("{} points at snapshot {}, which was to be removed", name, ref.snapshot_id);
    }
    std::erase_if(table_.snapshots, [&](const auto& snapshot) { return u.ids.contains(snapshot->id); });
    // Time travel into a gap would give an older state than the true one, so the log starts after the last.
    std::vector<SnapshotLogEntry>& log = table_.snapshot_log;
    const auto gap = std::ranges::find_last_if(
        log, [&](const SnapshotLogEntry& entry) { return u.ids.contains(entry.snapshot_id); });
    if (!gap.empty()) log.erase(log.begin(), gap.begin() + 1);
    std::vector<StatisticsFile> files = TRY(StatisticsFiles(table_));
    std::erase_if(files, [&](const StatisticsFile& file) { return u.ids.contains(file.snapshot_id); });
    SetStatisticsFiles(table_, files);
    return {};
  }

  Status operator()(const update::RemoveSchemas& u) {
    std::erase_if(table_.schemas, [&](const Schema& schema) { return u.ids.contains(schema.id); });
    return {};
  }

  Status operator()(const update::RemoveSpecs& u) {
    std::erase_if(table_.specs, [&](const PartitionSpec& spec) { return u.ids.contains(spec.id); });
    return {};
  }

  Status operator()(const update::SetStatistics& u) {
    if (table_.FindSnapshot(u.file.snapshot_id) == nullptr)
      return NotFound("no snapshot {}", u.file.snapshot_id);
    TRY((*this)(update::RemoveStatistics{u.file.snapshot_id, u.file.is_of_partitions}));
    std::vector<StatisticsFile> files = TRY(StatisticsFiles(table_));
    files.push_back(u.file);
    SetStatisticsFiles(table_, files);
    return {};
  }

  Status operator()(const update::RemoveStatistics& u) {
    std::vector<StatisticsFile> files = TRY(StatisticsFiles(table_));
    std::erase_if(files, [&](const StatisticsFile& file) {
      return file.snapshot_id == u.snapshot_id && file.is_of_partitions == u.is_of_partitions;
    });
    SetStatisticsFiles(table_, files);
    return {};
  }

  Status operator()(const update::SetLocation& u) {
    TRY(RefuseSecretIn(u.location));
    table_.location = u.location;
    return {};
  }

  Status operator()(const update::SetProperties& u) {
    for (const auto& [key, value] : u.properties) {
      TRY(ValidateProperty(key, value));
      if (IsFolderProperty(key)) TRY(RefuseSecretIn(value));
      table_.properties[key] = value;
    }
    return {};
  }

  Status operator()(const update::RemoveProperties& u) {
    for (const std::string& key : u.keys) table_.properties.erase(key);
    return {};
  }

  Result<TableMetadata> Finish(const TableMetadata* base, std::string_view base_location) && {
    if (const Status consistent = CheckConsistency(table_); !consistent) {
      return Invalid("{}", consistent.error().message);
    }
    for (const Schema& schema : table_.schemas) {
      if (base == nullptr || base->FindSchema(schema.id) == nullptr)
        TRY(ValidateSchema(schema, table_.format_version));
    }
    if (layout_changed_) {
      TRY(CheckSources(table_.spec().fields, table_.schema(), "partitioning"));
      TRY(CheckSources(table_.sort_order().fields, table_.schema(), "sort order"));
    }
    LogHead(base == nullptr ? nullptr : base->Head());
    if (base != nullptr && !base_location.empty())
      TRY(LogMetadata({base->last_updated_ms, std::string(base_location)}));
    return std::move(table_);
  }

 private:
  Status Choose(int& current, int id, int last_added) {
    current = id == update::kLastAdded ? last_added : id;
    layout_changed_ = true;
    return {};
  }

  // Only the last of a commit's snapshots was ever current.
  void LogHead(const Snapshot* before) {
    const Snapshot* head = table_.Head();
    const bool is_added = head != nullptr && std::ranges::contains(added_snapshots_, head->id);
    table_.last_updated_ms = is_added ? std::max(head->timestamp_ms, table_.last_updated_ms) : now_ms_;
    if (head != nullptr && head != before) table_.snapshot_log.push_back({table_.last_updated_ms, head->id});
  }

  Status LogMetadata(MetadataLogEntry entry) {
    const int64_t most =
        std::max<int64_t>(1, TRY(LongProperty(table_.properties, "write.metadata.previous-versions-max")));
    std::vector<MetadataLogEntry>& log = table_.metadata_log;
    log.push_back(std::move(entry));
    if (std::ssize(log) > most) log.erase(log.begin(), log.end() - most);
    return {};
  }

  TableMetadata table_;
  bool is_new_;
  int64_t now_ms_;
  bool layout_changed_ = false;
  int added_schema_ = update::kLastAdded;
  int added_spec_ = update::kLastAdded;
  int added_order_ = update::kLastAdded;
  std::vector<int64_t> added_snapshots_;
};

}  // namespace

Result<TableMetadata> Apply(const TableMetadata* base, std::string_view base_location, const Commit& commit,
                            int64_t now_ms) {
  TRY(CheckRequirements(base, commit.requirements));
  Editor editor(base, now_ms);
  for (const Update& each : commit.updates) TRY(std::visit(editor, each));
  return std::move(editor).Finish(base, base_location);
}

}  // namespace bergy
