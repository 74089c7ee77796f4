#include "scan/served_tasks.h"

#include "base/hash.h"
#include "base/json_members.h"
#include "schema/schema_json.h"

namespace bergy {
namespace {

// The server has said which deletes apply, so they all count as newer than a task, whose number stays 0.
constexpr int64_t kServedDeleteSequence = 1;

Json Typed(std::string_view type) { return Json::Object().Set("type", type); }

// Servers differ in which schema they look a name up in, so it must mean the same in all. Empty if not.
std::string AgreedName(const ScanSpec& spec, int field_id) {
  const std::optional<FieldPath> own = FindField(spec.version.schema->fields, field_id);
  for (const Schema* schema :
       {&spec.table->schema(), spec.table->FindSchema(spec.version.snapshot->schema_id.value_or(-1))}) {
    const std::optional<FieldPath> other = schema != nullptr ? FindField(schema->fields, field_id) : own;
    if (!own || !other || other->name != own->name || other->field->type != own->field->type) return "";
  }
  return own->name;
}

// It keeps at least the rows that the filter keeps. Types whose order or JSON differs between engines are
// left out, and so are negations, which prune little.
Json FilterJson(const Filter& filter, const ScanSpec& spec);

// As a balanced tree, since servers limit nesting.
Json JoinedJson(Op op, std::span<const Filter> parts, const ScanSpec& spec) {
  if (parts.size() == 1) return FilterJson(parts[0], spec);
  return Typed(op == Op::kAnd ? "and" : "or")
      .Set("left", JoinedJson(op, parts.first(parts.size() / 2), spec))
      .Set("right", JoinedJson(op, parts.subspan(parts.size() / 2), spec));
}

Json FilterJson(const Filter& filter, const ScanSpec& spec) {
  if (!filter.children.empty()) return JoinedJson(filter.op, filter.children, spec);
  if (!filter.is_predicate()) return Json::Boolean(filter.op == Op::kTrue);
  // Java's server fails on starts-with where a partition value is null.
  static const std::map<Op, std::string_view> kNames = {
      {Op::kIsNull, "is-null"}, {Op::kNotNull, "not-null"},
      {Op::kLess, "lt"},        {Op::kLessOrEqual, "lt-eq"},
      {Op::kGreater, "gt"},     {Op::kGreaterOrEqual, "gt-eq"},
      {Op::kIn, "in"},          {Op::kStartsWith, "gt-eq"}};
  constexpr std::array kPlainTypes = {TypeId::kBoolean, TypeId::kInt,        TypeId::kLong,
                                      TypeId::kDecimal, TypeId::kDate,       TypeId::kTimestamp,
                                      TypeId::kString,  TypeId::kTimestampTz};
  const std::string column = AgreedName(spec, filter.field_id);
  if (column.empty() || !kNames.contains(filter.op) || !std::ranges::contains(kPlainTypes, filter.type.id))
    return Json::Boolean(true);
  Json values = Json::Array();
  for (const Value& value : filter.values) values.Push(ValueToJson(value, filter.type));
  Json predicate = Typed(kNames.at(filter.op)).Set("term", column);
  if (filter.op == Op::kIn) return predicate.Set("values", std::move(values));
  return values.items.empty() ? predicate : predicate.Set("value", values.items[0]);
}

}  // namespace

bool IsPlannedByServer(const ScanSpec& spec) {
  return spec.plan_server && spec.version.snapshot != nullptr && spec.filter.op != Op::kFalse &&
         !std::ranges::contains(spec.columns, kLastUpdatedColumnId, &Field::id);
}

Result<std::unique_ptr<ServedTasks>> ServedTasks::Open(const ScanSpec& spec) {
  Json request = Json::Object().Set("snapshot-id", spec.version.snapshot->id);
  if (spec.filter.op != Op::kTrue) request.Set("filter", FilterJson(spec.filter, spec));
  return std::unique_ptr<ServedTasks>(new ServedTasks(spec, TRY(spec.plan_server(request))));
}

Result<std::vector<ScanTask>> ServedTasks::Next() {
  std::erase_if(positions_, [](const auto& pair) { return pair.second.expired(); });
  std::erase_if(equalities_, [](const auto& pair) { return pair.second.expired(); });
  std::vector<ScanTask> tasks;
  while (tasks.empty()) {
    const std::optional<Json> page = TRY(pages_());
    if (!page) break;
    JsonMembers members(*page, "the catalog's plan");
    std::vector<DataFile> deletes;
    for (const Json& file : members.OptionalArray("delete-files"))
      deletes.push_back(TRY(At("the catalog's plan", DataFileFromJson(file, *spec_.table))));
    for (const DataFile& file : deletes) {
      if (counted_.insert(Checksum(file.path, KeyOf(file).second)).second)
        delete_files_ = {delete_files_.count + 1, delete_files_.bytes + ContentBytes(file)};
    }
    for (const Json& task : members.OptionalArray("file-scan-tasks"))
      tasks.push_back(TRY(At("the catalog's plan", TaskOf(task, deletes))));
    TRY(members.status());
  }
  return tasks;
}

Result<ScanTask> ServedTasks::TaskOf(const Json& json, std::span<const DataFile> deletes) {
  JsonMembers members(json, "a task");
  const std::vector<int> references = members.Ints("delete-file-references");
  TRY(members.status());
  ScanTask task{TRY(DataFileFromJson(json["data-file"], *spec_.table))};
  if (task.file.content != FileContent::kData) return Corrupt("{} is no data file", task.file.path);
  task.all_match =
      EvaluateWith(spec_.filter, [&](const Filter& predicate) {
        return EvaluateOnFilePartition(predicate, *spec_.table->FindSpec(task.file.spec_id), task.file);
      }) == Match::kAll;
  std::map<std::vector<int64_t>, std::vector<const DataFile*>> by_keys;
  for (const int index : references) {
    if (index < 0 || index >= std::ssize(deletes) || deletes[index].content == FileContent::kData)
      return Corrupt("{} needs delete file {}, which is not given", task.file.path, index);
    const DataFile& file = deletes[index];
    if (file.content == FileContent::kEqualityDeletes) {
      by_keys[file.equality_ids].push_back(&file);
    } else {
      task.deletes.positions.push_back(PositionsOf(file));
    }
  }
  for (const auto& [ids, files] : by_keys) task.deletes.equalities.push_back(TRY(EqualitiesOf(files)));
  return task;
}

std::shared_ptr<const PositionDeletes> ServedTasks::PositionsOf(const DataFile& file) {
  std::weak_ptr<const PositionDeletes>& known = positions_[KeyOf(file)];
  std::shared_ptr<const PositionDeletes> deletes = known.lock();
  if (!deletes) known = deletes = std::make_shared<const PositionDeletes>(file, kServedDeleteSequence);
  return deletes;
}

Result<std::shared_ptr<const EqualityDeletes>> ServedTasks::EqualitiesOf(
    std::span<const DataFile* const> files) {
  std::set<std::string> paths;
  for (const DataFile* file : files) paths.insert(file->path);
  std::weak_ptr<const EqualityDeletes>& known = equalities_[std::move(paths)];
  if (auto alive = known.lock()) return alive;
  const std::shared_ptr<EqualityDeletes> deletes =
      TRY(At(files[0]->path, EqualityDeletes::Make(files[0]->equality_ids, spec_, space_)));
  for (const DataFile* file : files) deletes->Add(*file, kServedDeleteSequence);
  known = deletes;
  return deletes;
}

}  // namespace bergy
