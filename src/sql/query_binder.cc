#include "sql/query_binder.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/text.h"
#include "sql/column_names.h"
#include "sql/dialect.h"
#include "sql/file_reads.h"
#include "sql/from_clauses.h"
#include "sql/table_reference.h"
#include "sql/timestamp_literals.h"
#include "sql/view_text.h"

namespace bergy {
namespace {

class QueryBinder {
 public:
  QueryBinder(Session& session, std::span<const Token> tokens) : session_(session), query_(tokens) {
    for (size_t at = 0; at < tokens.size(); ++at) {
      if (tokens[at].is_name()) names_.insert(Lower(tokens[at].value()));
      // As in t(a, b) after a table or a subquery, and in WITH t(a, b) AS.
      const Token& before = query_[at - 1];
      renames_columns_ |= tokens[at].is_name() && query_[at + 1].Is("(") &&
                          !tokens[at].IsAnyOf({"AND", "OR", "IN", "WHERE", "OVER", "FILTER"}) &&
                          (before.IsAnyOf({"AS", ")"}) || query_[at - 2].IsAnyOf({".", "FROM", "JOIN"}) ||
                           query_[query_.CloserOf(at + 1) + 2].Is("("));
      // RANGE also begins a window's frame.
      has_range_column_ |=
          tokens[at].Is("range") && !query_[at + 1].IsAnyOf({"(", ".", "BETWEEN", "UNBOUNDED", "CURRENT"});
    }
  }

  Result<BoundQuery> Bind() && {
    std::vector<SelectScope> scopes = FindSelectScopes(query_);
    // Outer scopes first: one may hold, in its time travel, a query that is then no part of this one.
    std::ranges::sort(scopes, {}, [](const SelectScope& scope) { return scope.tables[0]; });
    for (const SelectScope& scope : scopes) TRY(BindScope(scope));
    DropNamespacesFromColumns();
    TRY(BridgeTimestampLiterals(query_, TRY(RulesForTimestamps())));
    TRY(BridgeDialect(query_, TRY(ZoneOf(session_))));
    NameRewrittenColumns(query_);
    return BoundQuery{query_.Text(), std::move(unknown_), has_views_};
  }

 private:
  // A hidden column that a table in a scope was made to offer.
  struct Offered {
    std::string alias;
    std::string column;
  };

  Status BindScope(const SelectScope& scope) {
    std::vector<Offered> offered;
    for (const size_t at : scope.tables) {
      if (!query_.IsReplaced(at)) TRY(BindTable(at, offered));
    }
    if (scope.has_natural_join && !offered.empty())
      return Unsupported("{} cannot be used beside a NATURAL JOIN; use USING", offered[0].column);
    for (const size_t star : scope.stars) KeepOutOfStar(star, offered);
    if (scope.bare_from && !offered.empty())
      query_.Replace(*scope.bare_from,
                     std::format("SELECT * EXCLUDE ({}) FROM", Join(NamesOf(offered), ", ")));
    return {};
  }

  Status BindTable(size_t at, std::vector<Offered>& offered) {
    if (query_[at].kind == Token::Kind::kString) return BindFile(at, at + 1, query_[at].value());
    if (query_[at].Is("explode") && query_[at + 1].Is("("))
      return Unsupported("explode goes in the select list; in FROM, write unnest(list) AS t(x)");
    TokenCursor cursor(query_.tokens());
    cursor.Rewind(at);
    std::optional<Error> unknown;
    std::optional<TableReference> table = TRY(ParseTableReference(session_, cursor, unknown));
    if (unknown && !TRY(BindView(at, cursor.position()))) {
      // To DuckDB, "a.csv" and a.csv are files too.
      TokenCursor name(query_.tokens().subspan(at));
      TRY(BindFile(at, cursor.position(), Join(TRY(name.Dotted("")), ".")));
      if (!unknown_ && !query_.IsReplaced(at)) unknown_ = unknown;
    }
    if (!table) {
      if (!query_[at + 1].Is("(")) return {};
      if (query_[at].Is("range")) NameRangeColumn(query_.CloserOf(at + 1));
      TRY(RefusePipes(at, query_.CloserOf(at + 1)));
      return CheckJsonCall(session_, query_, at);
    }
    const std::optional<std::string> alias = AliasAt(query_, cursor.position());
    std::vector<Field>& columns = table->source.spec.columns;
    for (const Field& column : HiddenColumns(*table->source.spec.table)) {
      if (table->source.metadata_table || !Names(column) || FindByName(columns, column.name)) continue;
      columns.push_back(column);
      offered.push_back({alias.value_or(table->name.back()), column.name});
    }
    std::deque<ScanSource>& sources = TRY(EngineOf(session_))->scans().sources;
    PutSubquery(
        at, cursor.position(), table->name,
        std::format("(SELECT * EXCLUDE ({}) FROM {}({}))", kRowColumn, kScanFunction, sources.size()));
    sources.push_back(std::move(table->source));
    return {};
  }

  Status BindFile(size_t at, size_t end, const std::string& path) {
    TRY(RefusePipe(path));
    std::string call = TRY(CheckedFileRead(session_, path));
    if (!call.empty()) PutSubquery(at, end, {AliasOfFile(path)}, std::move(call));
    return {};
  }

  // A query is planned more than once, and each time opens its files, so a pipe would be read as empty.
  static Status RefusePipe(const std::string& path) {
    std::error_code ignored;
    if (!std::filesystem::is_fifo(path, ignored)) return {};
    return Unsupported("{} is a pipe, which SQL cannot read; save it to a file, or use bergy load", path);
  }

  Status RefusePipes(size_t begin, size_t end) const {
    for (const Token& token : query_.tokens().subspan(begin, end - begin)) {
      if (token.kind == Token::Kind::kString) TRY(RefusePipe(token.value()));
    }
    return {};
  }

  // False if the name is no view's.
  Result<bool> BindView(size_t at, size_t end) {
    const std::vector<std::string> parts = TRY(TokenCursor(query_.tokens().subspan(at, end - at)).Dotted(""));
    const std::string name = FullTableName(session_, parts);
    const Result<View> view = session_.warehouse.LoadView(name);
    if (FailedWith(view, ErrorKind::kNotFound)) return false;
    if (!view) return At("view " + name, view.transform([](const View&) { return false; }));
    constexpr size_t kMostNestedViews = 64;
    if (std::ranges::contains(session_.open_views, name)) return Invalid("view {} refers to itself", name);
    if (session_.open_views.size() > kMostNestedViews)
      return Invalid("views nest deeper than {} levels at {}", kMostNestedViews, name);
    const std::vector<Token> tokens = Tokenize(view->sql);
    session_.open_views.push_back(name);
    const std::string outer_namespace = std::exchange(session_.current_namespace, view->default_namespace);
    const Result<BoundQuery> inner = At("view " + name, QueryBinder(session_, QueryOfView(tokens)).Bind());
    session_.current_namespace = outer_namespace;
    session_.open_views.pop_back();
    TRY(At("view " + name, CheckReadable(*view, TRY(EngineOf(session_))->scans())));
    if (!unknown_) unknown_ = TRY(inner).unknown;
    has_views_ = true;
    PutSubquery(at, end, parts, WithViewColumns(*view, TRY(inner).sql));
    return true;
  }

  void PutSubquery(size_t at, size_t end, const std::vector<std::string>& name, std::string text) {
    if (!AliasAt(query_, end)) {
      text += " AS " + Quote(name.back(), '"');
      unaliased_.insert(Lower(DottedName(name)));
    }
    // These take a bare name, or else a whole query.
    if (query_[at - 1].Is("TABLE")) query_.Replace(at - 1, "");
    if (query_[at - 1].IsAnyOf({"TABLE", "SUMMARIZE", "DESCRIBE"})) text.insert(0, "FROM ");
    query_.Replace(at, end, std::move(text));
  }

  bool Names(const Field& column) const { return names_.contains(Lower(column.name)); }

  // By its name, or in one of the ways that need none.
  bool MayUse(const Field& column) const {
    const auto has = [&](const std::string& word) { return session_.words.contains(word); };
    return has(Lower(column.name)) || has_views_ || !session_.open_views.empty() || has("insert") ||
           has("union") || has("except") || has("intersect") || has("columns") || renames_columns_;
  }

  // By all the statement's tables, since the one that it writes need not be in the query.
  Result<TimestampRules> RulesForTimestamps() const {
    TimestampRules rules{TRY(ZoneOf(session_)), session_.names_nanos_type};
    for (const auto& [name, table] : session_.tables) {
      for (const Field& column : table.schema().fields) {
        rules.keeps_nanos |= MayUse(column) && (HasType(column.type, TypeId::kTimestampNs) ||
                                                HasType(column.type, TypeId::kTimestampTzNs));
      }
      for (const FieldPath& column : AllFields(table.schema().fields)) {
        const TypeId type = column.field->type.id;
        if (type == TypeId::kTimestampTzNs && Names(*column.field)) rules.zoned_nanos_column = column.name;
        if (type == TypeId::kTimestampTz) rules.zoned_micros_columns.insert(Lower(column.field->name));
      }
    }
    return rules;
  }

  // Spark calls it id, but the query may call it as DuckDB does.
  void NameRangeColumn(size_t close) {
    if (has_range_column_ || close == query_.tokens().size()) return;
    const size_t alias = close + (query_[close + 1].Is("AS") ? 2 : 1);
    if (!AliasAt(query_, close + 1)) {
      query_.Append(close, " AS range(id)");
    } else if (query_[alias].is_name() && !query_[alias + 1].Is("(")) {
      query_.Append(alias, "(id)");
    }
  }

  // Those of one table, or of all.
  static std::vector<std::string> NamesOf(const std::vector<Offered>& offered,
                                          const std::string& table = "") {
    std::vector<std::string> names;
    for (const auto& [alias, column] : offered) {
      if (table.empty() || EqualsIgnoreCase(table, alias)) names.push_back(Quote(alias, '"') + "." + column);
    }
    return names;
  }

  void KeepOutOfStar(size_t star, const std::vector<Offered>& offered) {
    const std::vector<std::string> names =
        NamesOf(offered, query_[star - 1].Is(".") ? query_[star - 2].value() : "");
    if (names.empty()) return;
    if (!query_[star + 1].Is("EXCLUDE")) {
      query_.Append(star, " EXCLUDE (" + Join(names, ", ") + ")");
    } else if (query_[star + 2].Is("(")) {
      query_.Append(star + 2, Join(names, ", ") + ", ");
    } else if (query_[star + 2].is_name()) {
      query_.Append(star + 1, " (" + Join(names, ", ") + ", ");
      query_.Append(star + 2, ")");
    }
  }

  // db.events.id becomes events.id, since DuckDB knows the table only by that alias.
  void DropNamespacesFromColumns() {
    for (size_t at = 0; at < query_.tokens().size(); ++at) {
      if (query_.IsReplaced(at) || query_[at - 1].Is(".") || !query_[at + 3].Is(".")) continue;
      std::string name;
      for (size_t last = at; query_[last].is_name() && query_[last + 1].Is("."); last += 2) {
        name += (last > at ? "." : "") + Lower(QuoteNameIfNeeded(query_[last].value()));
        if (last == at || !unaliased_.contains(name)) continue;
        query_.Replace(at, last, "");
        break;
      }
    }
  }

  Session& session_;
  Rewrite query_;
  std::set<std::string> names_;  // All that it has, in lower case.
  bool has_range_column_ = false;
  bool renames_columns_ = false;

  std::set<std::string> unaliased_;  // Tables, as dotted names in lower case.
  std::optional<Error> unknown_;
  bool has_views_ = false;
};

}  // namespace

Result<BoundQuery> BindNames(Session& session, std::span<const Token> tokens) {
  return QueryBinder(session, tokens).Bind();
}

}  // namespace bergy
