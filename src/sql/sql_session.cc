#include <algorithm>
#include <array>

#include "base/text.h"
#include "bergy/sql.h"
#include "sql/completion.h"
#include "sql/query.h"
#include "sql/spark_hints.h"
#include "sql/statements.h"

namespace bergy {
namespace {

struct StatementKind {
  std::string_view words;
  Outcome (*run)(Session&, TokenCursor&);
  bool fits_transaction = true;  // False if it cannot wait for COMMIT.
};

// The first that matches is taken. SCHEMA and DATABASE have become NAMESPACE by then.
constexpr auto kStatementKinds = std::to_array<StatementKind>({
    {"CREATE NAMESPACE", CreateNamespace, false},
    {"ALTER NAMESPACE", AlterNamespace, false},
    {"DROP NAMESPACE", DropNamespace, false},
    {"DESCRIBE NAMESPACE", DescribeNamespace},
    {"SHOW NAMESPACES", ShowNamespaces},
    {"SHOW CURRENT NAMESPACE", ShowCurrentNamespace},
    {"USE", Use},
    {"CREATE TABLE", CreateTable},
    {"CREATE OR REPLACE TABLE", CreateOrReplaceTable},
    {"REPLACE TABLE", ReplaceTable},
    {"ALTER TABLE", AlterTable},
    {"DROP TABLE", DropTable, false},
    {"INSERT", Insert},
    {"DELETE", Delete},
    {"UPDATE", UpdateRows},
    {"MERGE", Merge},
    {"TRUNCATE", Truncate},
    {"CALL", CallProcedure},
    {"BEGIN", Begin},
    {"START TRANSACTION", Begin},
    {"COMMIT", CommitStatement},
    {"ROLLBACK", RollbackStatement},
    {"CREATE VIEW", CreateView, false},
    {"CREATE OR REPLACE VIEW", CreateOrReplaceView, false},
    {"ALTER VIEW", AlterView, false},
    {"DROP VIEW", DropView, false},
    {"SHOW VIEWS", ShowViews},
    {"SHOW TABLES", ShowTables},
    {"SHOW TBLPROPERTIES", ShowTableProperties},
    {"SHOW CREATE TABLE", ShowCreateTable},
    {"SHOW CREATE VIEW", ShowCreateTable},
    {"SHOW COLUMNS", ShowColumns},
    {"DESCRIBE", Describe},
    {"EXPLAIN", Explain},
    {"SET", Set},
    {"RESET", Reset},
});

// Synonyms among a statement's first words.
void UseUsualWords(std::span<Token> tokens) {
  if (tokens[0].Is("DESC")) tokens[0].text = "DESCRIBE";
  if (!tokens[0].IsAnyOf({"CREATE", "ALTER", "DROP", "DESCRIBE", "SHOW"})) return;
  const size_t at = tokens.size() > 2 && tokens[1].Is("CURRENT") ? 2 : 1;
  if (at >= tokens.size() || (at + 1 < tokens.size() && tokens[at + 1].Is("."))) return;
  if (tokens[at].IsAnyOf({"SCHEMA", "DATABASE"})) tokens[at].text = "NAMESPACE";
  if (tokens[at].IsAnyOf({"SCHEMAS", "DATABASES"})) tokens[at].text = "NAMESPACES";
}

// For the statements of other engines that have a counterpart here.
std::string_view CounterpartOf(TokenCursor cursor) {
  if (cursor.Sees("UNDROP")) {
    return "UNDROP is not supported; a table that was dropped without PURGE comes back with CALL "
           "system.register_table('db.t', 'its last metadata.json')";
  }
  if (cursor.Sees("SHOW PARTITIONS"))
    return "SHOW PARTITIONS is not supported; use SELECT * FROM db.t.partitions";
  if (!cursor.Accept("CREATE")) return "";
  cursor.Accept("OR REPLACE");
  if (!cursor.Accept("GLOBAL")) cursor.Accept("LOCAL");
  if (!cursor.Peek().IsAnyOf({"TEMP", "TEMPORARY"})) return "";
  return "temporary views, tables and functions are not supported; name a query with WITH name AS (SELECT "
         "...)";
}

Failure UnknownStatement(const TokenCursor& cursor) {
  if (const std::string_view counterpart = CounterpartOf(cursor); !counterpart.empty())
    return Unsupported("{}", counterpart);
  std::vector<std::string> known = {"SELECT"};
  for (const StatementKind& kind : kStatementKinds) {
    // Two words are no ground to suggest replacing something.
    if (!kind.words.starts_with("CREATE OR")) known.emplace_back(kind.words);
  }
  const std::string two_words = Upper(std::format("{} {}", cursor.Peek().text, cursor.Peek(1).text));
  std::string hint = Suggestion(cursor.Peek().text, known, 2);
  if (hint.empty() || hint.contains(Upper(cursor.Peek().text) + " ")) hint = Suggestion(two_words, known, 2);
  return Invalid("no statement starts with {}{}", Excerpt(Trim(two_words)), hint);
}

// The first word of what follows a WITH's named queries, if that changes rows.
std::string WriteAfterWith(std::span<const Token> tokens) {
  TokenCursor cursor(tokens);
  cursor.TakeUntil({"INSERT", "DELETE", "UPDATE", "MERGE", "SELECT", "FROM", "VALUES"});
  return cursor.Peek().IsAnyOf({"INSERT", "DELETE", "UPDATE", "MERGE"}) ? Upper(cursor.Peek().text) : "";
}

// Tables are loaded one by one, and a commit may span several. If none has changed by the end, all are of one
// moment.
Outcome QueryAtOneMoment(Session& session, std::span<const Token> tokens) {
  constexpr int kMostTries = 50;
  const auto is_current = [](const auto& pair) {
    return pair.second.Reload()
        .transform(
            [&](const Table& now) { return now.metadata_location() == pair.second.metadata_location(); })
        .value_or(true);
  };
  for (int tries = 1;; ++tries) {
    const BoundQuery query = TRY(BindQuery(session, tokens));
    if (session.open || session.tables.size() < 2 || tries == kMostTries ||
        std::ranges::all_of(session.tables, is_current))
      return SqlResult{TRY(RunBoundQuery(session, query)).rows};
    ForgetStatement(session);
  }
}

Outcome RunStatement(Session& session, std::string_view text) {
  if (!IsValidUtf8(text) || text.contains('\0'))
    return Invalid("the statement is not UTF-8 text without NUL characters");
  std::vector<Token> tokens = Tokenize(text);
  while (!tokens.empty() && tokens.back().Is(";")) tokens.pop_back();
  if (tokens.empty()) return SqlResult{};
  if (tokens.back().kind == Token::Kind::kUnclosed)
    return Invalid("unclosed quote or comment at {}", Excerpt(tokens.back().text));
  if (std::ranges::any_of(tokens, [](const Token& token) { return token.Is(";"); }))
    return Invalid("give one statement at a time");

  TokenCursor cursor(tokens);
  if (session.open && session.open->has_failed && !tokens[0].IsAnyOf({"COMMIT", "ROLLBACK"}))
    return Invalid("a statement of the transaction failed; ROLLBACK ends it");
  session.may_run_again = !text.contains("/dev/") && !text.contains("/proc/");
  session.words.clear();
  for (const Token& token : tokens) {
    if (token.is_name()) session.words.insert(Lower(token.value()));
  }
  session.names_nanos_type = std::ranges::any_of(
      tokens, [](const Token& token) { return token.IsAnyOf({"TIMESTAMP_NS", "TIMESTAMPTZ_NS"}); });
  if (const std::string verb = cursor.Sees("WITH") ? WriteAfterWith(tokens) : ""; !verb.empty())
    return Unsupported("WITH goes {}, not before",
                       verb == "INSERT" ? "after INSERT INTO and its table" : "inside a subquery of " + verb);
  const bool writes = tokens[0].IsAnyOf({"INSERT", "UPDATE", "DELETE", "MERGE", "CREATE", "REPLACE", "COPY"});
  if (writes && ReplacesFirstMatchOnly(tokens)) {
    WarnOnce(session,
             "regexp_replace replaces only the first match here, and all in Spark; give it 'g' as a fourth "
             "argument for all, or '' for the first");
  }
  if (SeesQuery(cursor) || cursor.Sees("COPY (")) return QueryAtOneMoment(session, tokens);
  std::vector<Token> opening(tokens.begin(), tokens.begin() + std::min<int64_t>(std::ssize(tokens), 4));
  UseUsualWords(opening);
  TokenCursor words(opening);
  for (const StatementKind& kind : kStatementKinds) {
    if (!words.Accept(kind.words)) continue;
    if (session.open && !kind.fits_transaction)
      return Unsupported("{} cannot be part of a transaction", kind.words);
    cursor.Rewind(words.position());
    return kind.run(session, cursor);
  }
  return UnknownStatement(cursor);
}

}  // namespace

SqlSession::SqlSession(Warehouse warehouse)
    : state_(std::make_unique<SqlSessionState>(std::move(warehouse))) {}
SqlSession::SqlSession(SqlSession&&) noexcept = default;
SqlSession& SqlSession::operator=(SqlSession&&) noexcept = default;
SqlSession::~SqlSession() = default;

Result<SqlResult> SqlSession::Execute(std::string_view statement) {
  ForgetStatement(*state_);
  state_->file_reads.clear();
  state_->shallow_json.clear();
  state_->warnings.clear();
  return Catching(ErrorKind::kInternal, [&] {
    return RunStatement(*state_, statement).transform_error([&](Error error) {
      return WithSparkHint(std::move(error), Tokenize(statement));
    });
  });
}

std::vector<std::string> SqlSession::Complete(std::string_view text) const {
  return Completions(*state_, text);
}

bool SqlSession::in_transaction() const { return state_->open.has_value(); }

SqlScript SplitSql(std::string_view script) {
  if (script.starts_with("\xEF\xBB\xBF")) script.remove_prefix(3);
  const std::vector<Token> tokens = Tokenize(script);
  SqlScript split{.ends_in_semicolon = tokens.empty() || tokens.back().Is(";")};
  int line = 1;
  const char* counted_to = script.begin();
  for (auto first = tokens.begin(); first != tokens.end();) {
    const auto end = std::find_if(first, tokens.end(), [](const Token& token) { return token.Is(";"); });
    line += static_cast<int>(
        std::count(std::exchange(counted_to, first->text.begin()), first->text.begin(), '\n'));
    if (first != end) split.statements.push_back({std::string(SourceOf({first, end})), line});
    first = end == tokens.end() ? end : end + 1;
  }
  return split;
}

}  // namespace bergy
