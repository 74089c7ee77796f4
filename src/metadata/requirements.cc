#include "metadata/requirements.h"

#include <set>

#include "base/overloaded.h"
#include "base/text.h"

namespace bergy {
namespace {

std::optional<int64_t> SnapshotIdOf(const TableMetadata& table, std::string_view ref) {
  const auto found = table.refs.find(ref);
  return found == table.refs.end() ? std::nullopt : std::optional(found->second.snapshot_id);
}

Status StillHolds(bool holds, std::string_view what) {
  if (!holds) return Conflict("another writer changed {}", what);
  return {};
}

Status CheckRequirement(const TableMetadata& table, const Requirement& wanted) {
  using namespace requirement;  // NOLINT(google-build-using-namespace)
  return std::visit(
      Overloaded{
          [&](const Create&) -> Status { return AlreadyExists("the table already exists"); },
          [&](const Uuid& r) {
            return StillHolds(EqualsIgnoreCase(r.uuid, table.uuid), "the table for another");
          },
          [&](const Ref& r) {
            return StillHolds(r.snapshot_id == SnapshotIdOf(table, r.name), "ref " + r.name);
          },
          [&](const LastColumnId& r) { return StillHolds(r.id == table.last_column_id, "the columns"); },
          [&](const CurrentSchema& r) { return StillHolds(r.id == table.current_schema_id, "the schema"); },
          [&](const LastPartitionId& r) {
            return StillHolds(r.id == table.last_partition_id, "the partition fields");
          },
          [&](const DefaultSpec& r) { return StillHolds(r.id == table.default_spec_id, "the partitioning"); },
          [&](const DefaultSortOrder& r) {
            return StillHolds(r.id == table.default_sort_order_id, "the sort order");
          },
      },
      wanted);
}

}  // namespace

Status CheckRequirements(const TableMetadata* table, std::span<const Requirement> requirements) {
  for (const Requirement& wanted : requirements) {
    if (table != nullptr) {
      TRY(CheckRequirement(*table, wanted));
    } else if (!std::holds_alternative<requirement::Create>(wanted)) {
      return NotFound("the table does not exist");
    }
  }
  return {};
}

Commit MakeCommit(const TableMetadata* base, std::vector<Update> updates,
                  const std::set<std::string>& read_refs) {
  if (base == nullptr) return {{requirement::Create{}}, std::move(updates)};
  std::vector<Requirement> requirements;
  if (!base->uuid.empty()) requirements.emplace_back(requirement::Uuid{base->uuid});
  std::set<size_t> kinds;
  const auto once = [&](Requirement wanted) {
    if (kinds.insert(wanted.index()).second) requirements.push_back(std::move(wanted));
  };
  std::set<std::string> refs;
  const auto pin_ref = [&](const std::string& name) {
    if (refs.insert(name).second)
      requirements.emplace_back(requirement::Ref{name, SnapshotIdOf(*base, name)});
  };
  std::ranges::for_each(read_refs, pin_ref);
  const Overloaded require{
      [&](const update::SetSnapshotRef& u) { pin_ref(u.name); },
      [&](const update::RemoveSnapshotRef& u) { pin_ref(u.name); },
      [&](const update::AddSchema&) { once(requirement::LastColumnId{base->last_column_id}); },
      [&](const update::SetCurrentSchema&) { once(requirement::CurrentSchema{base->current_schema_id}); },
      [&](const update::AddSpec&) { once(requirement::LastPartitionId{base->last_partition_id}); },
      [&](const update::SetDefaultSpec&) { once(requirement::DefaultSpec{base->default_spec_id}); },
      [&](const update::SetDefaultSortOrder&) {
        once(requirement::DefaultSortOrder{base->default_sort_order_id});
      },
      [&](const update::RemoveSchemas&) { once(requirement::CurrentSchema{base->current_schema_id}); },
      [&](const update::RemoveSpecs&) { once(requirement::DefaultSpec{base->default_spec_id}); },
      [](const auto&) {},
  };
  for (const Update& each : updates) std::visit(require, each);
  return {std::move(requirements), std::move(updates)};
}

}  // namespace bergy
