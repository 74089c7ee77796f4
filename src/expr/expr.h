// Row filters: as written, and bound to a schema.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "schema/convert.h"

namespace bergy {

// A filter keeps the rows for which it is true by SQL's rules: a comparison with null is not true, and
// neither is its negation. Values are ordered as by Compare.
//
// Each operator stands next to its negation, so NOT never needs a node.
enum class Op : uint8_t {
  kTrue,
  kFalse,
  kAnd,
  kOr,
  kIsNull,
  kNotNull,
  kIsNan,
  kNotNan,
  kLess,
  kGreaterOrEqual,
  kGreater,
  kLessOrEqual,
  kIn,
  kNotIn,  // Equality is a list of one.
  kStartsWith,
  kNotStartsWith,
};

inline Op Opposite(Op op) { return static_cast<Op>(static_cast<unsigned>(op) ^ 1U); }
// The same comparison with its sides swapped.
inline Op Mirrored(Op op) {
  return op >= Op::kLess && op <= Op::kLessOrEqual ? static_cast<Op>(static_cast<unsigned>(op) ^ 2U) : op;
}

struct Literal {
  Value value;
  Type type;
};

struct Expr {
  Op op = Op::kTrue;
  std::vector<std::string> column;  // The names down to it.
  std::vector<Literal> literals;
  std::vector<Expr> children;  // Of AND and OR.
};

// AND or OR, flattened and with constants folded. Works on Expr and Filter.
template <typename Node>
Node Connect(Op op, std::vector<Node> parts) {
  const Op neutral = op == Op::kAnd ? Op::kTrue : Op::kFalse;
  Node joined{.op = op};
  for (Node& part : parts) {
    if (part.op == neutral) continue;
    if (part.op == Op::kTrue || part.op == Op::kFalse) return std::move(part);
    if (part.op != op) {
      joined.children.push_back(std::move(part));
      continue;
    }
    for (Node& child : part.children) joined.children.push_back(std::move(child));
  }
  if (joined.children.empty()) return Node{.op = neutral};
  return joined.children.size() == 1 ? std::move(joined.children[0]) : std::move(joined);
}

// Reads the language of ScanOptions::filter. No text is true.
Result<Expr> ParseExpr(std::string_view text);

// An Expr whose columns are field ids and whose literals are values of those columns.
struct Filter {
  Op op = Op::kTrue;
  int field_id = 0;
  Type type;
  std::vector<Value> values;  // Sorted, and never null.
  std::vector<Filter> children;

  bool is_predicate() const { return op >= Op::kIsNull; }
  bool operator==(const Filter&) const = default;
};

// `zone` is that of times written without one. A literal that is no value of its column, as in
// `id < 4.5`, keeps its meaning.
Result<Filter> Bind(const Expr& expr, const Schema& schema, const TimeZone& zone = {});

// Sorted, each once.
std::vector<int> FieldIdsOf(const Filter& filter);

std::string ToString(const Filter& filter, const Schema& schema);

}  // namespace bergy
