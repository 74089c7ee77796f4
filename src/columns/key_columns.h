// The columns that identify rows, apart from the rest of the row.
#pragma once

#include <map>
#include <set>
#include "columns/row_keys.h"
#include "expr/expr.h"

namespace bergy {

inline bool CanBeKey(const FieldPath& path) {
  return !path.repeated && path.field->type.id <= TypeId::kUnknown;
}

class KeyColumns {
 public:
  // The fields are of the schema. They may be in structs, but must be primitive.
  static Result<KeyColumns> Make(const std::vector<int>& ids, const Schema& schema);

  // What to read for them: a top-level column for each key, with no other member.
  const std::vector<Field>& columns() const { return columns_; }
  // Over batches that start with those columns.
  const RowKeys& keys() const { return keys_; }
  // "id = 5, region = 'eu'".
  std::string Describe(const RowKeys::OfBatch& keys, int64_t row) const;

 private:
  std::vector<int> ids_;
  std::vector<Field> columns_;
  RowKeys keys_;
};

// A filter that keeps at least the rows whose key column has one of the values seen, and can prune well:
// the values themselves if they are few, else their range in each partition, else their range.
class KeyBounds {
 public:
  KeyBounds(const Field& column, const PartitionSpec& spec);

  void Add(const Value& value);
  Filter ToFilter() const;

 private:
  struct ValueLess {
    bool operator()(const Value& a, const Value& b) const { return Compare(a, b) < 0; }
  };
  using Range = std::pair<Value, Value>;
  Filter Predicate(Op op, std::vector<Value> values) const { return {op, id_, type_, std::move(values)}; }

  int id_;
  Type type_;
  Transform partitioning_{Transform::Kind::kVoid};
  bool has_null_ = false;
  std::set<Value, ValueLess> values_;
  std::map<Value, Range, ValueLess> ranges_;  // By partition.
};

// Of a key of several columns.
Filter FilterOfAll(std::span<const KeyBounds> bounds);

}  // namespace bergy
