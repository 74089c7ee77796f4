#include "commit/intents.h"

#include <algorithm>

#include "base/world.h"

namespace bergy {
namespace {

using Updates = Result<std::vector<Update>>;

// Equal for two states of a table in which the same updates would get the same ids.
auto LayoutOf(const TableMetadata& table) {
  return std::tuple(table.current_schema_id, table.schemas.size(), table.default_spec_id, table.specs.size(),
                    table.default_sort_order_id, table.sort_orders.size());
}

}  // namespace

Intent LayoutIntent(const TableMetadata& base, std::vector<Update> updates) {
  return [layout = LayoutOf(base), updates = std::move(updates)](const TableMetadata& table,
                                                                 Attempt&) -> Updates {
    if (!updates.empty() && LayoutOf(table) != layout)
      return Conflict("another writer changed the table's schema, partitioning or sort order");
    return updates;
  };
}

Intent SetPropertiesIntent(Properties properties) {
  return [properties = std::move(properties)](const TableMetadata& table, Attempt&) -> Updates {
    Properties changed = properties;
    const int version = TRY(TakeFormatVersion(changed, table.format_version));
    std::erase_if(changed, [&](const auto& pair) { return std::ranges::contains(table.properties, pair); });
    std::vector<Update> updates;
    if (version != table.format_version) updates.emplace_back(update::UpgradeFormatVersion{version});
    if (version != table.format_version && table.uuid.empty())
      updates.emplace_back(update::AssignUuid{RandomUuid()});
    if (!changed.empty()) updates.emplace_back(update::SetProperties{std::move(changed)});
    return updates;
  };
}

Intent RemovePropertiesIntent(std::vector<std::string> keys) {
  return [keys = std::move(keys)](const TableMetadata& table, Attempt&) -> Updates {
    if (std::ranges::none_of(keys, [&](const std::string& key) { return table.properties.contains(key); }))
      return {};
    return std::vector<Update>{update::RemoveProperties{keys}};
  };
}

Intent SnapshotIntent(SnapshotEdit edit, Context context, const ConflictRules& rules) {
  return [edit = std::move(edit), context = std::move(context), rules](const TableMetadata& table,
                                                                       Attempt& attempt) -> Updates {
    TRY(CheckConflicts(table, edit, attempt.files.storage(), rules));
    return BuildSnapshot(table, edit, attempt, context);
  };
}

Intent UnchangedIntent(SnapshotEdit edit, const ConflictRules& rules) {
  return [edit = std::move(edit), rules](const TableMetadata& table, Attempt& attempt) -> Updates {
    TRY(CheckConflicts(table, edit, attempt.files.storage(), rules));
    attempt.read_branches.insert(edit.branch);
    return {};
  };
}

}  // namespace bergy
