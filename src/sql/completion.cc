#include "sql/completion.h"

#include <set>

#include "base/text.h"

namespace bergy {
namespace {

constexpr std::string_view kKeywords =
    "ALTER ANALYZE AND BEGIN BETWEEN BIGINT BINARY BOOLEAN BRANCH CALL CASE CAST COMMENT COMMIT CREATE "
    "DATE DECIMAL DEFAULT DELETE DESCRIBE DISTINCT DOUBLE DROP ELSE EXCEPT EXISTS EXPLAIN FLOAT FROM GROUP "
    "HAVING INSERT INTERSECT INTERVAL INTO JOIN LEFT LIKE LIMIT LOCATION MATCHED MERGE NAMESPACE "
    "NAMESPACES NULL ORDER ORDERED OVERWRITE PARTITIONED PURGE RENAME ROLLBACK SELECT SHOW STRING "
    "SYSTEM_TIME SYSTEM_VERSION TABLE TABLES TBLPROPERTIES THEN TIMESTAMP TIMESTAMP_NTZ TRUNCATE UNION "
    "UNSET UPDATE USE USING VALUES VERSION VIEW WHEN WHERE WITH WRITE";

std::vector<std::string> NamesInCatalog(const Session& session, std::string_view text,
                                        std::string_view word) {
  const Warehouse& warehouse = session.warehouse;
  std::set<std::string> mentioned;
  const std::vector<Token> tokens = Tokenize(text);
  for (TokenCursor cursor(tokens); !cursor.AtEnd();) {
    if (const auto name = cursor.Dotted("")) {
      mentioned.insert(FullTableName(session, *name));
    } else {
      cursor.Next();
    }
  }
  std::vector<std::string> names = warehouse.ListNamespaces().value_or({});
  for (const std::string& space : std::vector(names)) {
    for (const std::string& table : warehouse.ListTables(space).value_or({})) {
      names.push_back(table);
      if (space == session.current_namespace) names.push_back(table.substr(space.size() + 1));
      if (word.starts_with(table + ".")) {
        for (const std::string& metadata_table : MetadataTableNames())
          names.push_back(std::format("{}.{}", table, metadata_table));
      }
      const Result<Table> loaded = mentioned.contains(table) ? warehouse.LoadTable(table) : NotFound("");
      for (const Field& column : loaded ? loaded->schema().fields : std::vector<Field>())
        names.push_back(QuoteNameIfNeeded(column.name));
    }
  }
  return names;
}

}  // namespace

std::vector<std::string> Completions(const Session& session, std::string_view text) {
  const std::string_view word = text.substr(text.find_last_of(kSqlWordBreaks) + 1);
  std::vector<std::string> candidates = NamesInCatalog(session, text, word);
  // Keywords follow the case that they were begun in.
  if (!word.empty())
    candidates.append_range(Split(word == Lower(word) ? Lower(kKeywords) : std::string(kKeywords), ' '));
  std::set<std::string> matching;
  for (const std::string& candidate : candidates) {
    if (EqualsIgnoreCase(candidate.substr(0, word.size()), word)) matching.insert(candidate);
  }
  return {matching.begin(), matching.end()};
}

}  // namespace bergy
