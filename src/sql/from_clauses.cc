#include "sql/from_clauses.h"

#include <set>

#include "base/text.h"

namespace bergy {
namespace {

bool EndsFromClause(const Token& token) {
  return token.IsAnyOf(
      {"WHERE", "GROUP", "HAVING", "WINDOW", "QUALIFY", "ORDER", "LIMIT", "OFFSET", "FETCH", "SELECT"});
}

bool IsSetOperator(const Token& token) { return token.IsAnyOf({"UNION", "EXCEPT", "INTERSECT"}); }

// What is known inside one pair of brackets.
struct Frame {
  enum class Clause : uint8_t { kOther, kWith, kSelectList, kFrom };

  size_t end = 0;
  bool from_is_argument = false;  // As in EXTRACT(day FROM ts).
  bool expects_table = false;
  Clause clause = Clause::kOther;
  bool is_recursive = false;
  std::vector<std::string> ctes;
  std::string cte_being_defined;  // Its own query still means the table of that name.
  SelectScope scope;
};

class ScopeFinder {
 public:
  explicit ScopeFinder(const Rewrite& query) : query_(query) {}

  std::vector<SelectScope> Find() && {
    frames_.push_back({.end = query_.tokens().size()});
    for (size_t at = 0; at < query_.tokens().size(); ++at) {
      if (at == frames_.back().end) {
        EndFrame();
      } else {
        Visit(at);
      }
    }
    while (!frames_.empty()) EndFrame();
    return std::move(scopes_);
  }

 private:
  void Visit(size_t at) {
    const Token& token = query_[at];
    Frame& frame = frames_.back();
    const bool expects_table = std::exchange(frame.expects_table, false);
    if (token.IsAnyOf({"(", "[", "{"})) {
      // A bracket right after a CTE's own query opens the main one.
      if (frame.clause == Frame::Clause::kWith && query_[at - 1].Is(")")) Enter(frame, Frame::Clause::kOther);
      const bool opens_join = expects_table && token.Is("(");
      frames_.push_back(
          {.end = query_.CloserOf(at),
           .from_is_argument = query_[at - 1].IsAnyOf({"EXTRACT", "SUBSTRING", "TRIM", "OVERLAY"}),
           .expects_table = opens_join,
           .clause = opens_join ? Frame::Clause::kFrom : Frame::Clause::kOther});
    } else if (token.Is("*")) {
      const bool is_star = query_[at - 1].IsAnyOf({"SELECT", "DISTINCT", "ALL", ",", "."}) ||
                           query_[at + 1].IsAnyOf({"FROM", ","});
      if (frame.clause == Frame::Clause::kSelectList && is_star) frame.scope.stars.push_back(at);
    } else if (expects_table && token.kind == Token::Kind::kString) {
      frame.scope.tables.push_back(at);
    } else if (!query_[at - 1].Is(".") && !VisitKeyword(at, frame) && token.is_name()) {
      VisitName(at, frame, expects_table);
    }
  }

  // False if the token is no keyword here.
  bool VisitKeyword(size_t at, Frame& frame) {
    const Token& token = query_[at];
    const Token& previous = query_[at - 1];
    if (previous.Is("AS") && frame.clause == Frame::Clause::kSelectList) return false;
    const bool starts_query =
        at == 0 || previous.IsAnyOf({"(", ")", "ALL", "ANALYZE"}) || IsSetOperator(previous);
    const bool is_from = token.Is("FROM") && !frame.from_is_argument &&
                         !(previous.Is("DISTINCT") && query_[at - 2].IsAnyOf({"IS", "NOT"}));
    const bool names_one_table = token.IsAnyOf({"TABLE", "PIVOT", "UNPIVOT", "SUMMARIZE", "DESCRIBE"}) &&
                                 starts_query && !query_[at + 1].Is("(");
    frame.scope.has_select |= token.Is("SELECT");
    if (is_from) frame.scope.bare_from = at;
    if (is_from || token.Is("JOIN") || (token.Is(",") && frame.clause == Frame::Clause::kFrom)) {
      Enter(frame, Frame::Clause::kFrom);
      frame.expects_table = true;
    } else if (names_one_table) {
      Enter(frame, Frame::Clause::kOther);
      frame.expects_table = true;
    } else if (token.Is("WITH") && (at == 0 || previous.IsAnyOf({"(", "SUMMARIZE", "DESCRIBE"}))) {
      Enter(frame, Frame::Clause::kWith);
      frame.is_recursive = query_[at + 1].Is("RECURSIVE");
    } else if (EndsFromClause(token) || IsSetOperator(token) || token.Is("VALUES")) {
      if (IsSetOperator(token)) EndScope();
      Enter(frame, token.Is("SELECT") ? Frame::Clause::kSelectList : Frame::Clause::kOther);
    } else {
      frame.scope.has_natural_join |= token.Is("NATURAL");
      return token.IsAnyOf({"LATERAL", "RECURSIVE"});
    }
    return true;
  }

  void VisitName(size_t at, Frame& frame, bool expects_table) {
    const std::string name = Lower(query_[at].value());
    if (frame.clause == Frame::Clause::kWith && query_[at - 1].IsAnyOf({"WITH", "RECURSIVE", ","})) {
      Enter(frame, Frame::Clause::kWith);
      frame.cte_being_defined = name;
      if (frame.is_recursive) DefineCte(frame, name);
    }
    if (!expects_table) return;
    const bool is_cte = !query_[at + 1].IsAnyOf({".", "("}) && ctes_in_sight_.contains(name);
    if (!is_cte) frame.scope.tables.push_back(at);
  }

  void DefineCte(Frame& frame, const std::string& name) {
    frame.ctes.push_back(name);
    ctes_in_sight_.insert(name);
  }

  void Enter(Frame& frame, Frame::Clause clause) {
    if (!frame.cte_being_defined.empty()) DefineCte(frame, std::exchange(frame.cte_being_defined, {}));
    frame.clause = clause;
  }

  void EndScope() {
    SelectScope scope = std::exchange(frames_.back().scope, {});
    if (scope.has_select) scope.bare_from.reset();
    if (!scope.tables.empty()) scopes_.push_back(std::move(scope));
  }

  void EndFrame() {
    EndScope();
    for (const std::string& name : frames_.back().ctes) ctes_in_sight_.erase(ctes_in_sight_.find(name));
    frames_.pop_back();
  }

  const Rewrite& query_;
  std::vector<Frame> frames_;
  std::multiset<std::string> ctes_in_sight_;  // Of all the frames.
  std::vector<SelectScope> scopes_;
};

}  // namespace

std::vector<SelectScope> FindSelectScopes(const Rewrite& query) { return ScopeFinder(query).Find(); }

std::optional<std::string> AliasAt(const Rewrite& query, size_t at) {
  if (query[at].Is("AS")) return query[at + 1].value();
  const Token& token = query[at];
  const bool goes_on =
      EndsFromClause(token) || IsSetOperator(token) ||
      token.IsAnyOf({"JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS", "NATURAL", "SEMI", "ANTI", "ASOF",
                     "POSITIONAL", "ON", "USING", "TABLESAMPLE", "PIVOT", "UNPIVOT", "LATERAL", "WITH"});
  return token.is_name() && !goes_on ? std::optional(token.value()) : std::nullopt;
}

}  // namespace bergy
