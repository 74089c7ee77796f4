#include "sql/row_query.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include "columns/cells.h"
#include "columns/conform.h"
#include "columns/gather.h"
#include "columns/hidden_columns.h"
#include "sql/filter_probe.h"
#include "sql/query.h"

namespace bergy {
namespace {

bool HasEngineForm(const Field& field) {
  return HasType(field.type, TypeId::kVariant) || HasType(field.type, TypeId::kTimestampTzNs);
}

// Whether such a column is made from one of the target's, as in SET v2 = v1.
bool StoresEngineForm(const RowQuery& query, std::span<const Field> fields) {
  for (const RowAction& action : query.actions) {
    for (const auto& [column, value] : action.values) {
      const auto is_source = [&](const Token& token) {
        const std::optional<size_t> named =
            token.is_name() ? FindByName(fields, token.value()) : std::nullopt;
        return named && HasEngineForm(fields[*named]);
      };
      if (action.kind == RowAction::Kind::kUpdate && HasEngineForm(fields[column]) &&
          std::ranges::any_of(Tokenize(value), is_source))
        return true;
    }
  }
  return false;
}

// Whether the column's own name would give its engine form, or another of the table's `fields`.
bool NeedsStoredName(std::span<const Field> fields, const Field& column) {
  const auto is_namesake = [&](const Field& other) {
    return other.id != column.id && EqualsIgnoreCase(other.name, column.name);
  };
  return HasEngineForm(column) || std::ranges::any_of(fields, is_namesake);
}
std::string StoredName(const Field& field) { return std::format("{}{}", kStoredPrefix, field.id); }

// The query's columns are the action, _file, _pos and _row_id; then the old values that some update keeps;
// then a column for each value of each action. Each thus keeps its own type until it meets the table's.
class RowSplitter {
 public:
  RowSplitter(const QueryTarget& target, const RowQuery& query, RowChange& change, const TimeZone& zone,
              std::map<RowAction::Kind, int64_t>& counts)
      : fields_(change.scan().version.schema->fields),
        query_(query),
        change_(change),
        rules_{.conversion = {Rounding::kNearest, zone}},
        counts_(counts) {
    const std::vector<Field> address = AddressColumns();
    const bool has_updates = std::ranges::contains(query.actions, RowAction::Kind::kUpdate, &RowAction::kind);
    select_ = {query.choice + " AS bergy_action", AsStored(target, fields_, address[0]),
               AsStored(target, fields_, address[1]),
               has_updates && change.has_lineage() ? AsStored(target, fields_, LineageColumns()[0])
                                                   : "CAST(NULL AS BIGINT)"};
    for (size_t column = 0; column < fields_.size(); ++column) {
      const auto keeps = [&](const RowAction& action) {
        return action.kind == RowAction::Kind::kUpdate && !action.values.contains(column);
      };
      if (std::ranges::any_of(query.actions, keeps))
        old_[column] = Select(AsStored(target, fields_, fields_[column]));
    }
    for (const RowAction& action : query.actions) {
      std::map<size_t, int>& places = new_.emplace_back();
      for (const auto& [column, value] : action.values) {
        if (EqualsIgnoreCase(value, "DEFAULT")) continue;
        places[column] = Select(query.choice == "1" ? "(" + value + ")"
                                                    : std::format("CASE WHEN bergy_action = {} THEN ({}) END",
                                                                  new_.size(), value));
      }
    }
  }

  std::string sql() const { return std::format("SELECT {} FROM {}", Join(select_, ", "), query_.from); }
  int width() const { return static_cast<int>(select_.size()); }

  // Gives the rows that come, in a batch for each action.
  Result<std::vector<BatchPtr>> Split(const arrow::RecordBatch& batch, const arrow::Schema& source) {
    const auto& choices = static_cast<const arrow::Int32Array&>(*batch.columns()[0]);
    const auto& files = static_cast<const arrow::StringArray&>(*batch.columns()[1]);
    const auto& positions = static_cast<const arrow::Int64Array&>(*batch.columns()[2]);
    std::vector<std::vector<RowRef>> chosen(query_.actions.size());
    for (uint32_t row = 0; row < batch.num_rows(); ++row) {
      const int choice = choices.Value(row);
      if (query_.refuses_second_match && files.IsValid(row) &&
          !matched_[files.GetString(row)].Add(positions.Value(row)))
        return Invalid(
            "a row of the table matches more than one row of the source, so it is not clear which should "
            "change it; remove the source's duplicates");
      if (choice < 1) continue;
      const RowAction::Kind kind = query_.actions[choice - 1].kind;
      if (kind != RowAction::Kind::kInsert && !change_.RemoveRow(files.GetView(row), positions.Value(row)))
        continue;
      ++counts_[kind];
      if (kind != RowAction::Kind::kDelete) chosen[choice - 1].push_back({0, row});
    }
    std::vector<BatchPtr> batches;
    for (size_t action = 0; action < chosen.size(); ++action) {
      if (!chosen[action].empty()) batches.push_back(TRY(NewRows(batch, source, action, chosen[action])));
    }
    return batches;
  }

 private:
  int Select(const std::string& expression) {
    select_.push_back(std::format("{} AS bergy_{}", expression, select_.size()));
    return static_cast<int>(select_.size()) - 1;
  }

  Result<BatchPtr> NewRows(const arrow::RecordBatch& batch, const arrow::Schema& source, size_t index,
                           std::span<const RowRef> rows) const {
    const RowAction& action = query_.actions[index];
    const auto picked = [&](const ArrayPtr& all) {
      return std::ssize(rows) == all->length() ? all : ArrayGatherer({all}).Gather(rows);
    };
    std::vector<ArrayPtr> columns;
    for (size_t column = 0; column < fields_.size(); ++column) {
      // The rows of other actions are null here.
      Field optional = fields_[column];
      optional.required = false;
      const bool is_kept = action.kind == RowAction::Kind::kUpdate && !action.values.contains(column);
      if (is_kept || new_[index].contains(column)) {
        const int place = is_kept ? old_.at(column) : new_[index].at(column);
        columns.push_back(TRY(picked(TRY(ConformColumn(batch.column(place), *source.field(place), optional,
                                                       is_kept ? ConformRules() : rules_)))));
      } else {
        columns.push_back(
            TRY(RepeatValue(TRY(ValueOfMissing(optional, rules_)), optional.type, std::ssize(rows))));
      }
      if (fields_[column].required && columns.back()->null_count() > 0)
        return Invalid("column {}: null in a required (NOT NULL) column", optional.name);
    }
    if (change_.has_lineage()) columns.push_back(TRY(picked(batch.column(3))));
    return MakeBatch(std::ssize(rows), std::move(columns));
  }

  const std::vector<Field>& fields_;
  RowQuery query_;
  RowChange& change_;
  ConformRules rules_;
  std::map<RowAction::Kind, int64_t>& counts_;
  std::vector<std::string> select_;
  std::map<size_t, int> old_;               // By the table's column, its place among the query's.
  std::vector<std::map<size_t, int>> new_;  // The same for each action.
  std::map<std::string, Positions> matched_;
};

Result<bool> TestNewFiles(Session& session, TableReference target, const std::string& test,
                          const TableMetadata& table, std::vector<ManifestEntry> added) {
  target.source.spec = OnNewerTable(target.source.spec, table);
  target.source.files = {TasksOfEntries(std::move(added))};
  session.target = std::move(target);
  const ReaderPtr rows = TRY(RunQuery(session, Tokenize(test))).rows;
  return TRY(FromArrow(rows->Next())) != nullptr;
}

bool IsAtOrBelow(const std::vector<int>& path, const std::vector<int>& ancestor) {
  return std::ranges::mismatch(path, ancestor).in2 == ancestor.end();
}

// `stored` with each timestamptz_ns in it as text with an offset, lest it be read on the session's clock.
std::string WithOffsets(const Type& type, const std::string& stored) {
  if (!HasType(type, TypeId::kTimestampTzNs)) return stored;
  if (type.id == TypeId::kTimestampTzNs) return std::format("CAST({} AS VARCHAR) || 'Z'", stored);
  if (type.id == TypeId::kList)
    return std::format("list_transform({}, lambda bergy_item: {})", stored,
                       WithOffsets(type.fields[0].type, "bergy_item"));
  if (type.id == TypeId::kMap) {
    const Type entry = StructType({{0, "key", type.fields[0].type}, {0, "value", type.fields[1].type}});
    return std::format("map_from_entries({})", WithOffsets(ListType(entry), "map_entries(" + stored + ")"));
  }
  std::vector<std::string> members;
  for (const Field& member : type.fields) {
    const std::string value = std::format("struct_extract({}, {})", stored, Quote(member.name, '\''));
    members.push_back(std::format("{} := ({})", Quote(member.name, '"'), WithOffsets(member.type, value)));
  }
  return std::format("if({} IS NULL, NULL, struct_pack({}))", stored, Join(members, ", "));
}

// The struct with one member, at any depth, given a new value. `old` is SQL for it as it is stored.
std::string WithMember(const Type& type, const std::string& old, const TimeZone& zone,
                       const std::map<std::vector<int>, std::string>& assigned, std::vector<int> path) {
  if (const auto own = assigned.find(path); own != assigned.end()) return own->second;
  const auto below = assigned.upper_bound(path);
  if (below == assigned.end() || !IsAtOrBelow(below->first, path))
    return zone.name() == "UTC" ? old : WithOffsets(type, old);
  std::vector<std::string> members;
  path.push_back(0);
  for (const Field& member : type.fields) {
    const std::string value =
        WithMember(member.type, std::format("struct_extract({}, {})", old, Quote(member.name, '\'')), zone,
                   assigned, path);
    members.push_back(std::format("{} := ({})", Quote(member.name, '"'), value));
    ++path.back();
  }
  return "struct_pack(" + Join(members, ", ") + ")";
}

}  // namespace

Result<QueryTarget> ParseQueryTarget(Session& session, TokenCursor& cursor) {
  QueryTarget target{TRY(ParseWriteTarget(session, cursor))};
  if (cursor.Accept("AS") || (cursor.Peek().is_name() && !cursor.Peek().IsAnyOf({"WHERE", "SET", "USING"})))
    target.alias = TRY(cursor.Name("an alias"));
  return target;
}

std::string AsStored(const QueryTarget& target, std::span<const Field> fields, const Field& column) {
  return target.qualifier() + "." +
         Quote(NeedsStoredName(fields, column) ? StoredName(column) : column.name, '"');
}

void AimAt(Session& session, const QueryTarget& target, const RowChange& change, const Filter& bounds) {
  ScanSource source{.label = target.named.table.name(),
                    .spec = change.scan(),
                    .is_target = true,
                    .files = change.WithoutRemovedFiles()};
  source.spec.raw = true;
  source.spec.filter = bounds;
  const std::vector<Field>& fields = source.spec.version.schema->fields;
  source.spec.columns = fields;
  for (const std::vector<Field>& columns : {fields, AddressColumns(), LineageColumns()}) {
    for (const Field& column : columns) {
      if (NeedsStoredName(fields, column)) source.spec.columns.emplace_back(column).name = StoredName(column);
    }
  }
  session.target = {std::move(source), target.named.parts};
}

Result<BatchStream> RunRowQuery(Session& session, const QueryTarget& target, const RowQuery& query,
                                RowChange& change, std::map<RowAction::Kind, int64_t>& counts) {
  AimAt(session, target, change, query.bounds);
  session.target->source.is_stored_again = StoresEngineForm(query, change.scan().version.schema->fields);
  RowSplitter splitter(target, query, change, TRY(ZoneOf(session)), counts);
  const std::string sql = splitter.sql();
  const ReaderPtr rows = TRY(RunQueryToStore(session, Tokenize(sql))).rows;
  if (rows->schema()->num_fields() != splitter.width())
    return Invalid("a column's new value must be one value, and COLUMNS or unnest gives several here");
  change.read().region =
      std::ranges::find_last_if(session.engine->scans().sources, &ScanSource::is_target).front().spec.filter;
  if (!query.test.empty()) {
    change.read().is_affected = [&session, aimed = *session.target, test = query.test](
                                    const TableMetadata& table, std::vector<ManifestEntry> added) {
      return TestNewFiles(session, aimed, test, table, std::move(added));
    };
  }
  return Concatenated([rows, splitter = std::move(splitter),
                       name = target.named.table.name()]() mutable -> Result<BatchStream> {
    const BatchPtr batch = TRY(FromArrow(rows->Next()));
    return batch ? StreamOf(TRY(At(name, splitter.Split(*batch, *rows->schema())))) : BatchStream();
  });
}

Result<std::map<size_t, std::string>> ParseAssignments(std::span<const Token> tokens,
                                                       const QueryTarget& target, const Schema& schema,
                                                       const TimeZone& zone) {
  std::map<std::vector<int>, std::string> assigned;
  if (tokens.empty()) return TokenCursor(tokens).Unexpected("a column and its new value");
  for (const std::span<const Token> assignment : SplitAtCommas(tokens)) {
    TokenCursor cursor(assignment);
    std::vector<std::string> path = TRY(cursor.Dotted("a column"));
    TRY(cursor.Expect("="));
    if (cursor.AtEnd()) return cursor.Unexpected("a value");
    if (path.size() > 1 && EqualsIgnoreCase(Quote(path[0], '"'), target.qualifier()))
      path.erase(path.begin());
    const FieldPath column = TRY(At(target.named.table.name(), ResolveColumn(schema.fields, path)));
    for (const auto& [other, value] : assigned) {
      if (IsAtOrBelow(other, column.positions) || IsAtOrBelow(column.positions, other))
        return Invalid("column {} is set twice", column.name);
    }
    assigned[column.positions] = SourceOf(cursor.TakeRest());
  }
  std::map<size_t, std::string> values;
  for (const auto& [path, value] : assigned) {
    const Field& top = schema.fields[path[0]];
    values[path[0]] = WithMember(top.type, AsStored(target, schema.fields, top), zone, assigned, {path[0]});
  }
  return values;
}

bool CanTestLater(const Session& session, std::span<const Token> tokens) {
  return !session.open ||
         std::ranges::none_of(tokens, [](const Token& token) { return token.IsAnyOf({"SELECT", "FROM"}); });
}

Status DeleteWhere(Session& session, const QueryTarget& target, std::span<const Token> condition,
                   RowChange& change) {
  RowQuery query{.actions = {{}}, .from = std::format("{} WHERE ({})", target.from(), SourceOf(condition))};
  const std::string matching = "SELECT 1 FROM " + query.from;
  if (CanTestLater(session, condition)) query.test = matching + " LIMIT 1";
  AimAt(session, target, change);
  const BoundQuery bound = TRY(BindQuery(session, Tokenize(matching)));
  const Filter sure = session.push_filters
                          ? TRY(SurelyKeptBy(*session.engine, bound.sql, TRY(ZoneOf(session))))
                          : Filter{Op::kFalse};
  if (sure.op != Op::kFalse)
    TRY(change.RemoveFiles(sure, [](const ScanTask& task) { return task.all_match; }));
  std::map<RowAction::Kind, int64_t> counts;
  TRY(TRY(RunRowQuery(session, target, query, change, counts))());
  return {};
}

}  // namespace bergy
