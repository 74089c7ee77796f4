#include "metadata/table_metadata.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/limits.h"

namespace bergy {
namespace {

template <typename Item>
const Item* FindById(const std::vector<Item>& items, int id) {
  const auto found = std::ranges::find(items, id, &Item::id);
  return found == items.end() ? nullptr : &*found;
}

// The next of each must be a number too.
Status CheckCounters(const TableMetadata& table) {
  for (const auto& [name, number] : {std::pair("last-sequence-number", table.last_sequence_number),
                                     {"next-row-id", table.next_row_id},
                                     {"last-updated-ms", table.last_updated_ms}}) {
    if (!IsWithinLimit(number, kMaxCounter)) return Corrupt("{} is {}, which no table reaches", name, number);
  }
  return {};
}

}  // namespace

const Schema* TableMetadata::FindSchema(int id) const { return FindById(schemas, id); }
const PartitionSpec* TableMetadata::FindSpec(int id) const { return FindById(specs, id); }
const SortOrder* TableMetadata::FindSortOrder(int id) const { return FindById(sort_orders, id); }

const Snapshot* TableMetadata::FindSnapshot(int64_t id) const {
  // Most lookups are for recent ones.
  for (const auto& snapshot : std::views::reverse(snapshots)) {
    if (snapshot->id == id) return snapshot.get();
  }
  return nullptr;
}

const Snapshot* TableMetadata::Head(std::string_view ref) const {
  const auto found = refs.find(ref);
  return found == refs.end() ? nullptr : FindSnapshot(found->second.snapshot_id);
}

Status CheckConsistency(const TableMetadata& table) {
  if (table.FindSchema(table.current_schema_id) == nullptr) {
    return Corrupt("the current schema, {}, is not among the schemas", table.current_schema_id);
  }
  if (table.FindSpec(table.default_spec_id) == nullptr) {
    return Corrupt("the default partition spec, {}, is not among the specs", table.default_spec_id);
  }
  if (table.FindSortOrder(table.default_sort_order_id) == nullptr) {
    return Corrupt("the default sort order, {}, is not among the orders", table.default_sort_order_id);
  }
  for (const auto& [name, ref] : table.refs) {
    if (table.FindSnapshot(ref.snapshot_id) == nullptr) {
      return Corrupt("{} points at snapshot {}, which is not among the snapshots", name, ref.snapshot_id);
    }
  }
  return CheckCounters(table);
}

Status CheckAncestry(const TableMetadata& table) {
  struct Link {
    int64_t id = 0;
    std::optional<int64_t> parent_id;
    const Link* walk = nullptr;  // The start of the first walk that came by.
  };
  std::vector<Link> links;
  links.reserve(table.snapshots.size());
  // Of two with one id, FindSnapshot gives the later.
  for (const auto& snapshot : std::views::reverse(table.snapshots))
    links.push_back({snapshot->id, snapshot->parent_id});
  std::ranges::stable_sort(links, {}, &Link::id);
  for (Link& start : links) {
    for (Link* link = &start; link->walk == nullptr && link->parent_id;) {
      link->walk = &start;
      const auto parent = std::ranges::lower_bound(links, *link->parent_id, {}, &Link::id);
      if (parent == links.end() || parent->id != link->parent_id) break;
      link = &*parent;
      if (link->walk == &start) return Corrupt("snapshot {} is its own ancestor", link->id);
    }
  }
  return {};
}

const Schema* SchemaWithField(const TableMetadata& table, int field_id) {
  if (FindField(table.schema().fields, field_id)) return &table.schema();
  for (const Schema& schema : std::views::reverse(table.schemas)) {
    if (FindField(schema.fields, field_id)) return &schema;
  }
  return nullptr;
}

TableMetadata WithColumns(const TableMetadata& table, std::vector<Field> columns) {
  return {.format_version = table.format_version,
          .location = table.location,
          .schemas = {{.fields = std::move(columns)}},
          .current_schema_id = 0,
          .specs = table.specs,
          .default_spec_id = table.default_spec_id,
          .sort_orders = table.sort_orders,
          .default_sort_order_id = table.default_sort_order_id,
          .properties = table.properties};
}

std::vector<Field> PartitionFields(const TableMetadata& table, const PartitionSpec& spec) {
  std::vector<Field> fields;
  for (const PartitionField& field : spec.fields) {
    const Schema* owner = SchemaWithField(table, field.source_id);
    const Type source = owner != nullptr ? FindField(owner->fields, field.source_id)->field->type : Type();
    fields.push_back({field.field_id, field.name, ResultType(field.transform, source)});
  }
  return fields;
}

std::vector<Field> AllPartitionFields(const TableMetadata& table) {
  std::map<int, Field> by_id;
  for (const PartitionSpec& spec : table.specs) {
    const std::vector<Field> fields = PartitionFields(table, spec);
    for (size_t i = 0; i < fields.size(); ++i) {
      // Format 1 drops a field by making it void, which says nothing of the values that it had.
      const bool is_void = spec.fields[i].transform.kind == Transform::Kind::kVoid;
      if (!is_void || !by_id.contains(fields[i].id)) by_id[fields[i].id] = fields[i];
    }
  }
  // A name may have passed from one field to another. The newest keeps it.
  std::set<std::string> names;
  for (auto& [id, field] : std::views::reverse(by_id)) {
    if (!names.insert(field.name).second) field.name += std::format("_{}", id);
  }
  return std::ranges::to<std::vector>(std::views::values(by_id));
}

Result<NameMapping> NameMappingOf(const TableMetadata& table) {
  if (const auto json = table.properties.find(kNameMappingKey); json != table.properties.end()) {
    NameMapping own = TRY(ParseNameMapping(json->second));
    // Hive has migrated tables with a mapping that numbers nested fields in another order than the schema.
    if (!Contradicts(own, table.schema().fields)) return own;
  }
  NameMapping mapping;
  for (const Schema& schema : table.schemas) ExtendMapping(mapping, schema.fields);
  return mapping;
}

}  // namespace bergy
