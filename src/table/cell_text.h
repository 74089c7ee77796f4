// One cell of any Arrow column as text or as JSON.
#pragma once

#include "columns/batches.h"
#include "schema/calendar.h"
#include "schema/types.h"

namespace bergy {

// A column made ready to print.
class PrintableColumn {
 public:
  static Result<PrintableColumn> Make(const ArrayPtr& array, const arrow::Field& field, const TimeZone& zone);

  bool IsNull(int64_t row) const { return array_->IsNull(row); }
  bool is_number() const { return IsNumber(type_.id); }
  bool is_timestamp() const { return IsTimestamp(type_.id); }
  // Of a cell that is not null. Nested values are JSON.
  std::string Text(int64_t row) const;
  void AppendJson(int64_t row, std::string& out) const;

 private:
  void AppendNested(int64_t row, std::string& out) const;

  ArrayPtr array_;
  Type type_;  // Of a nested column, only its kind.
  std::string name_;
  TimeZone zone_;
  bool is_json_ = false;  // The strings are JSON already.
  BufferPtr offsets_;
  std::vector<PrintableColumn> children_;
};

}  // namespace bergy
