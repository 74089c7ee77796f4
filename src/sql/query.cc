#include "sql/query.h"

#include <algorithm>

#include "columns/cells.h"

namespace bergy {
namespace {

bool MayPushDown(std::span<const Token> tokens) {
  return std::ranges::any_of(tokens, [](const Token& token) {
    return token.IsAnyOf({"WHERE", "ON", "HAVING", "QUALIFY", "COUNT", "MIN", "MAX"});
  });
}

Result<BoundQuery> BindQueryToStore(Session& session, std::span<const Token> tokens) {
  BoundQuery query = TRY(BindQuery(session, tokens));
  for (ScanSource& source : session.engine->scans().sources) source.is_stored_again |= !source.is_target;
  return query;
}

template <typename T>
Result<T> WithOwnMessage(const BoundQuery& query, Result<T> rows) {
  if (rows || !query.unknown) return rows;
  // DuckDB did not know the name either, and ours is the better message.
  const std::string& message = rows.error().message;
  const bool is_about_names = message.starts_with("Parser Error") || message.contains("Table with name") ||
                              message.starts_with("Binder Error: Catalog") ||
                              message.contains("No files found");
  return is_about_names ? Failure(*query.unknown) : std::move(rows);
}

// The scan has ended by the time that there is a row, which is only given while the source lives.
ReaderPtr WithRowsLeftOut(const ReaderPtr& result, const ScanSource& source, std::vector<int> counts) {
  return MakeReader(result->schema(), [result, &source, counts = std::move(counts)]() -> Result<BatchPtr> {
    const BatchPtr row = TRY(FromArrow(result->Next()));
    if (!row || !source.folded) return row;
    std::vector<ArrayPtr> cells = row->columns();
    for (const int column : counts) {
      const int64_t count = std::get<int64_t>(ValueAt(*cells[column], 0)) + source.folded->rows_left_out();
      cells[column] = TRY(RepeatValue(Value(count), {TypeId::kLong}, 1));
    }
    return MakeBatch(1, std::move(cells));
  });
}

}  // namespace

Result<BoundQuery> BindQuery(Session& session, std::span<const Token> tokens) {
  Engine& engine = *TRY(EngineOf(session));
  BoundQuery query = TRY(BindNames(session, tokens));
  const bool reads_data = std::ranges::any_of(
      engine.scans().sources, [](const ScanSource& source) { return !source.metadata_table; });
  if (session.push_filters && reads_data && (query.has_views || MayPushDown(tokens)))
    query.counted = TRY(PushFiltersDown(engine, query.sql, TRY(ZoneOf(session))));
  return query;
}

Result<QueryRows> RunBoundQuery(Session& session, const BoundQuery& query, std::string_view prefix) {
  Engine& engine = *TRY(EngineOf(session));
  // DuckDB would take minutes to count a large table's rows, even if they were all alike.
  ScanSource* const counted = query.counted ? &engine.scans().sources[query.counted->source] : nullptr;
  if (counted != nullptr) counted->use = RowUse::kExtremes;
  QueryRows result = TRY(WithOwnMessage(query, engine.Stream(std::string(prefix) + query.sql)));
  if (counted != nullptr && prefix.empty())
    result.rows = WithRowsLeftOut(result.rows, *counted, query.counted->columns);
  return result;
}

Result<KeptRows> KeepQueryRows(Session& session, std::span<const Token> tokens) {
  const BoundQuery query = TRY(BindQueryToStore(session, tokens));
  const std::string table = TRY(WithOwnMessage(query, session.engine->MakeTemporaryTable(query.sql)));
  return KeptRows{table, std::ranges::any_of(Tokenize(query.sql),
                                             [](const Token& token) { return token.Is("COLLATE"); })};
}

Result<QueryRows> RunQuery(Session& session, std::span<const Token> tokens) {
  return RunBoundQuery(session, TRY(BindQuery(session, tokens)));
}

Result<QueryRows> RunQueryToStore(Session& session, std::span<const Token> tokens) {
  return RunBoundQuery(session, TRY(BindQueryToStore(session, tokens)));
}

bool SeesQuery(const TokenCursor& cursor) {
  size_t ahead = 0;
  while (cursor.Peek(ahead).Is("(")) ++ahead;
  return cursor.Peek(ahead).IsAnyOf(
      {"SELECT", "WITH", "FROM", "VALUES", "TABLE", "PIVOT", "UNPIVOT", "SUMMARIZE"});
}

}  // namespace bergy
