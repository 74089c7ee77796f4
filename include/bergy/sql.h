// SQL over a warehouse: Spark's statements around DuckDB's queries. See docs/sql.md.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/result.h"
#include "bergy/warehouse.h"

namespace bergy {

struct SqlSessionState;

// What ends a word for SqlSession::Complete.
inline constexpr std::string_view kSqlWordBreaks = " \t\n(),;=<>+-*/'";

struct SqlResult {
  // Null for a statement without rows. Unlike other readers it is part of its session: it is valid only until
  // the next statement or the session's end, and must not be read during another call on the session.
  std::shared_ptr<arrow::RecordBatchReader> rows;
  // What was committed, for people: "inserted 3 rows into db.t". Empty if nothing changed.
  std::string committed;
};

// Holds the current namespace and the query engine, and keeps its warehouse open. For one thread at a time,
// but a warehouse may have any number of sessions.
class SqlSession {
 public:
  explicit SqlSession(Warehouse warehouse);
  SqlSession(SqlSession&&) noexcept;
  SqlSession& operator=(SqlSession&&) noexcept;
  ~SqlSession();

  // Runs one statement. Every table that it reads stays at one snapshot throughout.
  Result<SqlResult> Execute(std::string_view statement);

  // Keywords, tables and columns that could finish the last word of `text`.
  std::vector<std::string> Complete(std::string_view text) const;

  // Between BEGIN and its COMMIT or ROLLBACK. Ending the session rolls back.
  bool in_transaction() const;

 private:
  std::unique_ptr<SqlSessionState> state_;
};

struct SqlScript {
  struct Statement {
    std::string text;
    int line = 1;  // Where it starts in the script.
  };
  std::vector<Statement> statements;
  bool ends_in_semicolon = true;  // False if the last statement may be unfinished.
};

// Splits at semicolons outside quotes and comments.
SqlScript SplitSql(std::string_view script);

}  // namespace bergy
