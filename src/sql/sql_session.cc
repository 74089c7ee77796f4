#include <algorithm>
#include <array>

#include "base/text.h"
#include "bergy/sql.h"
#include "sql/completion.h"
#include "sql/query.h"
#include "sql/statements.h"

namespace bergy {
namespace {

struct StatementKind {
  std::string_view words;
  Outcome (*run)(Session&, TokenCursor&);  // Null for one that is known but not built.
};

// The first that matches is taken. SCHEMA and DATABASE have become NAMESPACE by then.
constexpr auto kStatementKinds = std::to_array<StatementKind>({
    {"CREATE NAMESPACE", CreateNamespace},
    {"ALTER NAMESPACE", AlterNamespace},
    {"DROP NAMESPACE", DropNamespace},
    {"DESCRIBE NAMESPACE", DescribeNamespace},
    {"SHOW NAMESPACES", ShowNamespaces},
    {"SHOW CURRENT NAMESPACE", ShowCurrentNamespace},
    {"USE", Use},
    {"CREATE TABLE", CreateTable},
    {"CREATE OR REPLACE TABLE", CreateOrReplaceTable},
    {"REPLACE TABLE", ReplaceTable},
    {"ALTER TABLE", AlterTable},
    {"DROP TABLE", DropTable},
    {"INSERT OVERWRITE", nullptr},
    {"INSERT", Insert},
    {"CALL", CallProcedure},
    {"SHOW TABLES", ShowTables},
    {"SHOW TBLPROPERTIES", ShowTableProperties},
    {"SHOW CREATE TABLE", ShowCreateTable},
    {"SHOW COLUMNS", ShowColumns},
    {"DESCRIBE", Describe},
    {"EXPLAIN", Explain},
    {"SET", Set},
    {"CREATE OR REPLACE VIEW", nullptr},
    {"CREATE VIEW", nullptr},
    {"DROP VIEW", nullptr},
    {"SHOW VIEWS", nullptr},
    {"CREATE TEMP", nullptr},
    {"CREATE TEMPORARY", nullptr},
    {"DELETE", nullptr},
    {"UPDATE", nullptr},
    {"MERGE", nullptr},
    {"TRUNCATE", nullptr},
    {"BEGIN", nullptr},
    {"COMMIT", nullptr},
    {"ROLLBACK", nullptr},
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

Failure UnknownStatement(const TokenCursor& cursor) {
  std::vector<std::string> known = {"SELECT"};
  for (const StatementKind& kind : kStatementKinds) known.emplace_back(kind.words);
  const std::string two_words = Upper(std::format("{} {}", cursor.Peek().text, cursor.Peek(1).text));
  std::string hint = Suggestion(cursor.Peek().text, known, 2);
  if (hint.empty() || hint.contains(Upper(cursor.Peek().text) + " ")) hint = Suggestion(two_words, known, 2);
  return Invalid("no statement starts with {}{}", Excerpt(Trim(two_words)), hint);
}

bool HasInsert(std::span<const Token> tokens) {
  return std::ranges::adjacent_find(tokens, [](const Token& a, const Token& b) {
           return a.Is("INSERT") && b.Is("INTO");
         }) != tokens.end();
}

Outcome RunStatement(Session& session, std::string_view text) {
  if (!IsValidUtf8(text) || text.contains('\0')) return Invalid("the statement is not UTF-8 text");
  std::vector<Token> tokens = Tokenize(text);
  while (!tokens.empty() && tokens.back().Is(";")) tokens.pop_back();
  if (tokens.empty()) return SqlResult{};
  if (tokens.back().kind == Token::Kind::kUnclosed)
    return Invalid("unclosed quote or comment at {}", Excerpt(tokens.back().text));
  if (std::ranges::any_of(tokens, [](const Token& token) { return token.Is(";"); }))
    return Invalid("give one statement at a time");

  TokenCursor cursor(tokens);
  if (cursor.Sees("WITH") && HasInsert(tokens))
    return Unsupported("WITH goes after INSERT INTO and its table, not before");
  if (SeesQuery(cursor) || cursor.Sees("COPY (")) return SqlResult{TRY(RunQuery(session, tokens)).rows};
  std::vector<Token> opening(tokens.begin(), tokens.begin() + std::min<int64_t>(std::ssize(tokens), 4));
  UseUsualWords(opening);
  TokenCursor words(opening);
  for (const StatementKind& kind : kStatementKinds) {
    if (!words.Accept(kind.words)) continue;
    if (kind.run == nullptr) return Unsupported("{} is not supported yet", kind.words);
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
  if (state_->engine) state_->engine->EndStatement();
  state_->engine_in_use = false;
  state_->tables.clear();
  return Catching(ErrorKind::kInternal, [&] { return RunStatement(*state_, statement); });
}

std::vector<std::string> SqlSession::Complete(std::string_view text) const {
  return Completions(*state_, text);
}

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
