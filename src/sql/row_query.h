// DELETE, UPDATE and MERGE as one query, whose rows say what goes and what comes.
#pragma once

#include "base/text.h"
#include "sql/writing.h"
#include "table/row_change.h"

namespace bergy {

struct RowAction {
  enum class Kind : uint8_t { kDelete, kUpdate, kInsert };
  Kind kind = Kind::kDelete;
  // SQL or "DEFAULT", by the position of the column. The others keep their value, or in a new row get their
  // default.
  std::map<size_t, std::string> values;
};

// The table that a statement changes, as its query has it.
struct QueryTarget {
  WriteTarget named;
  std::optional<std::string> alias;

  std::string qualifier() const { return Quote(alias.value_or(named.parts.back()), '"'); }
  std::string from() const {
    return std::format("{}(){}", kTargetFunction, alias ? " AS " + qualifier() : "");
  }
};
Result<QueryTarget> ParseQueryTarget(Session& session, TokenCursor& cursor);
// SQL for exactly the stored values of one of the target's `fields`, or of _file, _pos or _row_id.
std::string AsStored(const QueryTarget& target, std::span<const Field> fields, const Field& column);

struct RowQuery {
  std::vector<RowAction> actions;
  // SQL that gives a row's action: its number from 1, or 0 for none, or kMatchedOnly.
  std::string choice = "1";
  std::string from;  // With any WHERE.
  Filter bounds;     // Rows of the target outside these cannot matter.
  bool refuses_second_match = false;
  // Gives a row if any row of the target makes a difference. May be empty.
  std::string test;
};
inline constexpr int kMatchedOnly = -1;

// Makes kTargetFunction stand for the rows that the change has not removed yet.
void AimAt(Session& session, const QueryTarget& target, const RowChange& change, const Filter& bounds = {});
// Runs the query and tells the change what it removes. The stream, which is the rows that come, does the rest
// of that as it is read, and counts the rows of each kind of action.
Result<BatchStream> RunRowQuery(Session& session, const QueryTarget& target, const RowQuery& query,
                                RowChange& change, std::map<RowAction::Kind, int64_t>& counts);

// `a = 1, s.b = DEFAULT`, as RowAction::values.
Result<std::map<size_t, std::string>> ParseAssignments(std::span<const Token> tokens,
                                                       const QueryTarget& target, const Schema& schema,
                                                       const TimeZone& zone);
// Removes the rows for which a condition holds, whole files without reading them.
Status DeleteWhere(Session& session, const QueryTarget& target, std::span<const Token> condition,
                   RowChange& change);
// Whether a test with these tokens could be run at the commit: by then a subquery may see later statements'
// work.
bool CanTestLater(const Session& session, std::span<const Token> tokens);

}  // namespace bergy
