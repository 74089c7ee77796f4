// Records as they arrived, which become rows once the table's columns are settled.
#pragma once

#include "load/seen_columns.h"

namespace bergy {

struct RecordRange {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
};

// What records are to become.
struct RowShape {
  std::vector<Field> fields;
  std::vector<Field> key;  // Some of those, or none.
  ConversionRules conversion;
  bool is_debezium = false;
};

struct Changes {
  BatchPtr rows;          // The table's plain columns.
  BatchPtr deleted_keys;  // The key's. Null if there are none.
  // How the two interleave: false for the next row, and true for the next key. Empty without keys.
  std::vector<bool> is_delete;
};

// Safe to use from several threads at once.
class Records {
 public:
  virtual ~Records() = default;

  virtual int64_t size() const = 0;
  virtual int64_t memory() const = 0;

  // Passes over records that cannot be parsed.
  virtual Status See(RecordRange range, bool is_debezium, SeenColumns& seen) const = 0;
  // Fails with kInvalid if any is bad, without saying which.
  virtual Result<Changes> Decode(RecordRange range, const RowShape& shape) const = 0;

  // In milliseconds, if they tell when they were made.
  virtual std::optional<int64_t> OldestTime(RecordRange /*range*/) const { return std::nullopt; }
  // "events.jsonl, line 17".
  virtual std::string PlaceOf(int64_t record) const = 0;
  // For the file of rejects.
  virtual std::string TextOf(int64_t record) const = 0;
};
using RecordsPtr = std::shared_ptr<const Records>;

}  // namespace bergy
