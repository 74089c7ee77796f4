#include "commit/snapshot_edit.h"

#include <algorithm>

#include "base/world.h"
#include "commit/manifest_filter.h"
#include "commit/manifest_merge.h"
#include "commit/stream_marks.h"
#include "manifest/manifest_list.h"
#include "manifest/manifest_reader.h"
#include "metadata/folders.h"
#include "metadata/metadata_json.h"
#include "schema/format_versions.h"
#include "storage/location.h"

namespace bergy {
namespace {

// Lists of format 2 and later must have the counts that format 1 could leave out.
Status CountEntries(ManifestFile& manifest, const TableMetadata& table, Storage& storage) {
  ManifestFile counted{.added = {0, 0}, .existing = {0, 0}, .deleted = {0, 0}};
  TRY(ReadManifest(storage, manifest, table, [&](const EntryView& view) {
    counted.Count(view.entry);
    return Status();
  }));
  std::tie(manifest.added, manifest.existing, manifest.deleted) =
      std::tie(counted.added, counted.existing, counted.deleted);
  return {};
}

Result<std::vector<ManifestFile>> ManifestsAfter(const TableMetadata& table, const SnapshotEdit& edit,
                                                 ChangeCounter& changes, Attempt& attempt,
                                                 const Context& context) {
  std::vector<ManifestFile> manifests;
  std::set<std::string> unseen = edit.replaced_manifests;
  for (ManifestFile& manifest : TRY(ReadManifestList(attempt.files.storage(), table.Head(edit.branch)))) {
    unseen.erase(manifest.path);
    if (edit.replaced_manifests.contains(manifest.path)) continue;
    if (!manifest.has_counts()) TRY(CountEntries(manifest, table, attempt.files.storage()));
    if (manifest.may_have_live_files()) manifests.push_back(std::move(manifest));
  }
  if (!unseen.empty()) return Conflict("another writer rewrote {}", *unseen.begin());
  TRY(FilterManifests(manifests, table, edit, changes, attempt.files, context));
  manifests.insert_range(manifests.begin(), edit.added_manifests);
  std::set<std::string> unlisted;
  for (const ManifestFile& manifest : manifests) {
    if (manifest.sequence_number == kUnassignedSequence) unlisted.insert(manifest.path);
  }
  // Merging would undo the order that the edit gave them.
  if (edit.replaced_manifests.empty())
    manifests = TRY(MergeManifests(table, std::move(manifests), edit.snapshot_id, attempt.files, context));
  for (const ManifestFile& manifest : manifests) unlisted.erase(manifest.path);
  attempt.superseded.append_range(unlisted);
  return manifests;
}

std::string OperationFor(const SnapshotEdit& edit, const ChangeCounter& changes) {
  if (!edit.operation.empty()) return edit.operation;
  if (!changes.removes_rows()) return "append";
  return changes.adds_data() ? "overwrite" : "delete";
}

// Expiry may remove a spec that no committed file has, and a new one may then take its id.
Status CheckSpecsRemain(const TableMetadata& table, const SnapshotEdit& edit) {
  for (const PartitionSpec& written : edit.specs) {
    const PartitionSpec* now = table.FindSpec(written.id);
    if (now == nullptr || now->fields != written.fields)
      return Conflict("another writer removed partition spec {}", written.id);
  }
  return {};
}

// Returns how many row ids were given out.
int64_t AssignRowIds(std::vector<ManifestFile>& manifests, int64_t first_row_id) {
  int64_t next = first_row_id;
  for (ManifestFile& manifest : manifests) {
    if (manifest.holds_deletes || manifest.first_row_id) continue;
    manifest.first_row_id = next;
    next += manifest.added.rows.value_or(0) + manifest.existing.rows.value_or(0);
  }
  return next - first_row_id;
}

}  // namespace

bool IsNewlyRequired(const FieldPath& column, const Schema& written) {
  if (!column.field->required) return false;
  const std::optional<FieldPath> then = FindField(written.fields, column.field->id);
  return then ? !then->field->required
              : column.positions.size() == 1 && column.field->initial_default.empty();
}

Status CheckNothingNewlyRequired(const TableMetadata& table, int schema_id) {
  if (schema_id == table.current_schema_id) return {};
  const Schema* written = table.FindSchema(schema_id);
  if (written == nullptr) return Conflict("another writer removed schema {}", schema_id);
  for (const FieldPath& now : AllFields(table.schema().fields)) {
    if (IsNewlyRequired(now, *written)) return Conflict("another writer made column {} required", now.name);
  }
  return {};
}

Result<std::vector<Update>> BuildSnapshot(const TableMetadata& table, const SnapshotEdit& edit,
                                          Attempt& attempt, const Context& context) {
  if (table.format_version != edit.format_version)
    return Conflict("another writer changed the format version");
  TRY(CheckNothingNewlyRequired(table, edit.schema_id));
  TRY(CheckSpecsRemain(table, edit));
  const auto found = table.refs.find(edit.branch);
  if (found == table.refs.end() && edit.branch != kMainBranch && !edit.may_create_branch)
    return NotFound("no branch {}", edit.branch);
  SnapshotRef ref = found == table.refs.end() ? SnapshotRef() : found->second;
  if (!ref.is_branch) return Invalid("{} is a tag, and only a branch can be written to", edit.branch);
  const Snapshot* parent = table.Head(edit.branch);
  const Snapshot snapshot{
      .id = edit.snapshot_id,
      .parent_id = parent != nullptr ? std::optional(parent->id) : std::nullopt,
      .sequence_number = HasSequenceNumbers(table.format_version) ? table.last_sequence_number + 1 : 0,
      // Time travel cannot tell apart two snapshots of one millisecond.
      .timestamp_ms = std::max(NowMillis(), table.last_updated_ms + 1),
      .schema_id = table.current_schema_id};

  ChangeCounter changes = edit.added;
  std::vector<ManifestFile> manifests = TRY(ManifestsAfter(table, edit, changes, attempt, context));
  for (ManifestFile& manifest : manifests) {
    if (manifest.sequence_number == kUnassignedSequence) manifest.sequence_number = snapshot.sequence_number;
    if (manifest.min_sequence_number == kUnassignedSequence)
      manifest.min_sequence_number = snapshot.sequence_number;
  }

  SnapshotDetails details{
      .manifest_list = attempt.files.storage().Resolve(
          JoinPath(MetadataFolder(table), std::format("snap-{}-{}.avro", snapshot.id, RandomUuid()))),
      .summary = TRY(changes.Summary(table))};
  details.summary = TRY(WholeSummary(OperationFor(edit, changes), std::move(details.summary), parent));
  details.summary.merge(TRY(CarriedMarks(table, parent)));
  for (const auto& [key, value] : edit.summary) details.summary[key] = value;
  if (HasRowLineage(table.format_version)) {
    details.first_row_id = table.next_row_id;
    details.added_rows = AssignRowIds(manifests, table.next_row_id);
  }
  TRY(attempt.files.Write(details.manifest_list,
                          TRY(EncodeManifestList(details.manifest_list, manifests, snapshot,
                                                 details.first_row_id, table.format_version))));
  std::vector<Update> updates = {update::AddSnapshot{
      std::make_shared<const Snapshot>(MakeSnapshot(snapshot, details, table.format_version))}};
  ref.snapshot_id = snapshot.id;
  if (edit.moves_branch) updates.emplace_back(update::SetSnapshotRef{edit.branch, ref});
  return updates;
}

}  // namespace bergy
