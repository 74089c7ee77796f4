#include <arrow/record_batch.h>
#include "columns/cells.h"
#include "columns/conform.h"
#include "columns/hidden_columns.h"
#include "columns/key_columns.h"
#include "sql/merge_syntax.h"
#include "sql/query.h"
#include "sql/rewrite.h"

namespace bergy {
namespace {

using When = MergeClause::When;

// Some of the conditions that are joined by AND at the top; none if an OR could loosen them.
std::vector<std::span<const Token>> Conjuncts(std::span<const Token> condition, int depth = 0) {
  constexpr int kMostDepth = 64;
  if (depth > kMostDepth) return {};
  TokenCursor whole(condition);
  if (const auto inner = whole.Parenthesized(); inner && whole.AtEnd()) {
    if (SeesQuery(TokenCursor(*inner))) return {};  // A subquery's conditions are about its own rows.
    return Conjuncts(*inner, depth + 1);
  }
  if (TokenCursor(condition).TakeUntil({"OR"}).size() < condition.size()) return {};
  std::vector<std::span<const Token>> parts;
  TokenCursor cursor(condition);
  for (bool more = true; more; more = cursor.Accept("AND")) {
    const size_t start = cursor.position();
    cursor.TakeUntil({"AND", "BETWEEN"});
    if (cursor.Accept("BETWEEN")) {
      cursor.TakeUntil({"AND"});
      cursor.Accept("AND");
      cursor.TakeUntil({"AND"});
    }
    const std::span<const Token> part = cursor.Since(start);
    parts.append_range(!part.empty() && part.size() < condition.size() && part[0].Is("(")
                           ? Conjuncts(part, depth + 1)
                           : std::vector{part});
  }
  return parts;
}

// Whether a column may be named here, with no table before it.
bool IsBareName(const Rewrite& text, size_t at) {
  return text[at].is_name() && !text[at - 1].IsAnyOf({".", "::", "AS"}) &&
         !text[at + 1].IsAnyOf({".", "(", ":=", "FROM"}) && text[at + 1].kind != Token::Kind::kString &&
         text[at - 1].kind != Token::Kind::kNumber && text[at - 1].kind != Token::Kind::kString;
}

// One run of a MERGE. The source is kept in a table first, since its keys bound what is read of the target,
// and it is needed again to test the rows that others append.
class MergePlanner {
 public:
  MergePlanner(Session& session, const MergeStatement& merge, const RowChange& change)
      : session_(session),
        merge_(merge),
        change_(change),
        table_(*change.scan().table),
        fields_(table_.schema().fields),
        source_(Quote(merge.source_alias, '"')) {}

  Result<RowQuery> Plan() {
    const KeptRows kept = TRY(KeepQueryRows(
        session_,
        Tokenize(std::format("SELECT *, true AS bergy_in_source FROM {}", SourceOf(merge_.source)))));
    kept_ = kept.table;
    source_columns_ = TRY(RunQuery(session_, Tokenize("SELECT * FROM " + kept_ + " LIMIT 0"))).rows->schema();
    const std::string in_source = source_ + ".bergy_in_source IS NOT NULL";
    const std::string in_target = AsStored(merge_.target, fields_, AddressColumns()[1]) + " IS NOT NULL";
    std::map<When, std::string> cases;
    RowQuery query;
    bool can_test = CanTestLater(session_, merge_.on);
    for (const MergeClause& clause : merge_.clauses) {
      TRY(CheckOneSided(clause));
      query.actions.push_back({clause.kind, TRY(ValuesOf(clause))});
      cases[clause.when] += std::format(
          "WHEN {} THEN {} ", clause.condition.empty() ? "true" : Qualified(clause.condition, clause.when),
          query.actions.size());
      can_test &= CanTestLater(session_, clause.condition);
    }
    const auto choice = [&](When when, int otherwise) {
      return cases[when].empty() ? std::to_string(otherwise)
                                 : std::format("CASE {}ELSE {} END", cases[when], otherwise);
    };
    const auto joined = [&](std::string_view kind) {
      return std::format("{} {} JOIN {} AS {} ON ({})", merge_.target.from(), kind, kept_, source_,
                         SourceOf(merge_.on));
    };
    const bool keeps_target = merge_.has(When::kNotMatchedBySource);
    const bool keeps_source = merge_.has(When::kNotMatched);
    // As in Spark, a row may match twice if all that can happen to it is to be deleted.
    const auto first_matched = std::ranges::find(merge_.clauses, When::kMatched, &MergeClause::when);
    query.refuses_second_match =
        first_matched != merge_.clauses.end() &&
        (first_matched->kind != RowAction::Kind::kDelete || !first_matched->condition.empty());
    query.choice =
        std::format("CAST(CASE WHEN NOT {} THEN {} WHEN NOT {} THEN {} ELSE {} END AS INTEGER)", in_target,
                    choice(When::kNotMatched, 0), in_source, choice(When::kNotMatchedBySource, 0),
                    choice(When::kMatched, query.refuses_second_match ? kMatchedOnly : 0));
    constexpr std::array kJoins = {"INNER", "RIGHT", "LEFT", "FULL"};
    query.from =
        joined(kJoins.at((keeps_target ? 2 : 0) + (keeps_source ? 1 : 0))) + " WHERE bergy_action <> 0";
    if (can_test)
      query.test =
          std::format("SELECT 1 FROM {} WHERE {} OR {} <> 0 LIMIT 1", joined(keeps_target ? "LEFT" : "INNER"),
                      in_source, choice(When::kNotMatchedBySource, 0));
    // Under a collation, values that differ may be equal.
    if (session_.push_filters && !kept.may_be_collated)
      query.bounds = Connect<Filter>(Op::kOr, {TRY(Bounds()), TRY(UnmatchedBounds())});
    return query;
  }

 private:
  std::optional<std::string> SourceColumn(std::string_view name) const {
    const std::vector<std::string> names = source_columns_->field_names();
    const auto found =
        std::ranges::find_if(names, [&](const std::string& each) { return EqualsIgnoreCase(each, name); });
    return found == names.end() ? std::nullopt : std::optional(*found);
  }

  Status CheckOneSided(const MergeClause& clause) const {
    if (clause.when == When::kMatched) return {};
    const bool lacks_target = clause.when == When::kNotMatched;
    for (const std::span<const Token> tokens : {clause.condition, clause.values}) {
      const Rewrite text(tokens);
      for (size_t at = 0; at < tokens.size(); ++at) {
        if (text[at].Is("(") && text[at + 1].IsAnyOf({"SELECT", "WITH", "FROM"})) at = text.CloserOf(at);
        if (!text[at].is_name() || text[at - 1].Is(".")) continue;
        const std::string name = text[at].value();
        const bool is_of_source = SourceColumn(name).has_value();
        const bool is_absent =
            text[at + 1].Is(".")
                ? EqualsIgnoreCase(Quote(name, '"'), lacks_target ? merge_.target.qualifier() : source_)
                : IsBareName(text, at) && is_of_source != FindByName(fields_, name).has_value() &&
                      is_of_source != lacks_target;
        if (is_absent)
          return Invalid("WHEN NOT MATCHED{} has no row of the {}, so it cannot use {}",
                         lacks_target ? "" : " BY SOURCE", lacks_target ? "target" : "source", name);
      }
    }
    return {};
  }

  // A clause about rows of one side sees only that side, so there a name that both have is not ambiguous.
  std::string Qualified(std::span<const Token> tokens, When when) const {
    Rewrite text(tokens);
    for (size_t at = 0; at < tokens.size() && when != When::kMatched; ++at) {
      if (text[at].Is("(") && text[at + 1].IsAnyOf({"SELECT", "WITH", "FROM"})) at = text.CloserOf(at);
      const Token& token = text[at];
      if (IsBareName(text, at) && SourceColumn(token.value()) && FindByName(fields_, token.value()))
        text.Replace(at, (when == When::kNotMatched ? source_ : merge_.target.qualifier()) + "." +
                             std::string(token.text));
    }
    return text.Text();
  }

  Result<std::map<size_t, std::string>> ValuesOf(const MergeClause& clause) const {
    std::map<size_t, std::string> values;
    for (size_t i = 0; clause.is_star && i < fields_.size(); ++i) {
      const std::optional<std::string> name = SourceColumn(fields_[i].name);
      if (!name)
        return Invalid("* needs every column of the table, and the source has no {}", fields_[i].name);
      values[i] = source_ + "." + Quote(*name, '"');
    }
    if (clause.is_star || clause.kind == RowAction::Kind::kDelete) return values;
    if (clause.kind == RowAction::Kind::kUpdate) {
      const TimeZone zone = TRY(ZoneOf(session_));
      values = TRY(ParseAssignments(clause.values, merge_.target, table_.schema(), zone));
      for (auto& [column, value] : values) value = Qualified(Tokenize(value), clause.when);
      return values;
    }
    const std::vector<std::span<const Token>> columns = SplitAtCommas(clause.columns);
    const std::vector<std::span<const Token>> cells = SplitAtCommas(clause.values);
    const int64_t wanted = columns.empty() ? std::ssize(fields_) : std::ssize(columns);
    if (std::ssize(cells) != wanted)
      return Invalid("INSERT has {} for {}", Counted(std::ssize(cells), "value"), Counted(wanted, "column"));
    for (size_t i = 0; i < cells.size(); ++i) {
      const std::string name =
          columns.empty() ? fields_[i].name : TRY(TokenCursor(columns[i]).Dotted("a column")).back();
      if (!values
               .emplace(TRY(ResolveColumn(fields_, {&name, 1})).positions[0],
                        Qualified(cells[i], clause.when))
               .second)
        return Invalid("column {} is given twice", name);
    }
    return values;
  }

  // Keeps the rows that a clause NOT MATCHED BY SOURCE may be about.
  Result<Filter> UnmatchedBounds() const {
    std::vector<Filter> filters;
    for (const MergeClause& clause : merge_.clauses) {
      if (clause.when != When::kNotMatchedBySource) continue;
      if (clause.condition.empty()) return Filter{Op::kTrue};
      AimAt(session_, merge_.target, change_);
      TRY(BindQuery(session_, Tokenize(std::format("SELECT 1 FROM {} WHERE ({})", merge_.target.from(),
                                                   SourceOf(clause.condition)))));
      filters.push_back(std::ranges::find_last_if(session_.engine->scans().sources, &ScanSource::is_target)
                            .front()
                            .spec.filter);
    }
    return Connect(Op::kOr, std::move(filters));
  }

  // From each `t.a = s.b` of the condition.
  Result<Filter> Bounds() const {
    std::vector<KeyBounds> bounds;
    for (const std::span<const Token> conjunct : Conjuncts(merge_.on)) {
      TokenCursor cursor(conjunct);
      std::vector<std::string> own = cursor.Dotted("").value_or({});
      const bool matches_null = cursor.Accept("<=>") || cursor.Accept("IS NOT DISTINCT FROM");
      std::vector<std::string> other =
          matches_null || cursor.Accept("=") ? cursor.Dotted("").value_or({}) : std::vector<std::string>();
      if (!cursor.AtEnd() || own.size() != 2 || other.size() != 2) continue;
      if (EqualsIgnoreCase(own[0], merge_.source_alias)) std::swap(own, other);
      const std::optional<size_t> column = FindByName(fields_, own[1]);
      const std::optional<std::string> key = SourceColumn(other[1]);
      if (!column || !key || !EqualsIgnoreCase(Quote(own[0], '"'), merge_.target.qualifier()) ||
          !EqualsIgnoreCase(other[0], merge_.source_alias))
        continue;
      if (std::optional<KeyBounds> found = TRY(BoundsOf(fields_[*column], *key, matches_null)))
        bounds.push_back(*std::move(found));
    }
    return FilterOfAll(bounds);
  }

  // Nothing unless the two columns are equal exactly when their values are.
  Result<std::optional<KeyBounds>> BoundsOf(Field column, const std::string& key, bool matches_null) const {
    column.required = false;
    const QueryRows keys =
        TRY(RunQuery(session_, Tokenize(std::format("SELECT {0} FROM {1} WHERE {2} OR {0} IS NOT NULL",
                                                    Quote(key, '"'), kept_, matches_null))));
    const Result<Schema> schema = keys.schema();
    if (!schema || column.type.id >= TypeId::kUnknown || column.type.id == TypeId::kTimestampTzNs)
      return std::nullopt;
    if (const Type& type = schema->fields[0].type;
        type != column.type && !(IsExactNumber(type.id) && IsExactNumber(column.type.id)))
      return std::nullopt;
    KeyBounds bounds(column, table_.spec());
    while (const BatchPtr batch = TRY(FromArrow(keys.rows->Next()))) {
      const Result<ArrayPtr> values =
          ConformColumn(batch->column(0), *keys.rows->schema()->field(0), column, {});
      if (!values) return std::nullopt;
      for (int64_t row = 0; row < batch->num_rows(); ++row) bounds.Add(ValueAt(**values, row));
    }
    return bounds;
  }

  Session& session_;
  const MergeStatement& merge_;
  const RowChange& change_;
  const TableMetadata& table_;
  const std::vector<Field>& fields_;
  std::string source_;  // Its alias, quoted.
  std::string kept_;
  std::shared_ptr<arrow::Schema> source_columns_;
};

}  // namespace

Outcome Merge(Session& session, TokenCursor& cursor) {
  const MergeStatement merge = TRY(ParseMerge(session, cursor));
  return Write(session, merge.target.named, WriteKind::kRowChange,
               [&](Transaction& transaction) -> Result<std::string> {
                 const std::unique_ptr<RowChange> change = TRY(RowChange::Start(transaction, "merge"));
                 const RowQuery query = TRY(MergePlanner(session, merge, *change).Plan());
                 // A row that matches and stays keeps its source row from being inserted.
                 change->read().depends_on_kept_rows =
                     merge.has(When::kNotMatched) &&
                     std::ranges::none_of(merge.clauses, [](const MergeClause& clause) {
                       return clause.when == When::kMatched && clause.condition.empty();
                     });
                 std::map<RowAction::Kind, int64_t> counts;
                 BatchStream rows = TRY(RunRowQuery(session, merge.target, query, *change, counts));
                 NoteSelfReads(session, transaction);
                 TRY(change->Finish(std::move(rows)));
                 if (counts.empty()) return "";
                 return std::format("merged into {}: {} inserted, {} updated, {} deleted",
                                    merge.target.named.table.name(),
                                    Counted(counts[RowAction::Kind::kInsert], "row"),
                                    WithThousands(counts[RowAction::Kind::kUpdate]),
                                    WithThousands(counts[RowAction::Kind::kDelete]));
               });
}

}  // namespace bergy
