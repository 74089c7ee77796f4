#include "table/rows_fit.h"

#include <arrow/record_batch.h>
#include "columns/cells.h"
#include "scan/table_scan.h"
#include "table/state.h"

namespace bergy {
namespace {

// `steps` lead from `datum` down to the column.
bool HasAnyAt(const Datum& datum, const Type& type, std::span<const int> steps,
              bool (*is_wanted)(const Datum&)) {
  if (steps.empty()) return is_wanted(datum);
  for (size_t i = steps[0]; i < datum.children.size(); i += type.fields.size()) {
    if (HasAnyAt(datum.children[i], type.fields[steps[0]].type, steps.subspan(1), is_wanted)) return true;
  }
  return false;
}

// `filter` keeps at least the rows wanted.
Result<bool> HoldsAny(ScanSpec spec, const FieldPath& column, const Filter& filter,
                      bool (*is_wanted)(const Datum&)) {
  const Field& top = spec.version.schema->fields[column.positions[0]];
  spec.columns = {top};
  if (!column.repeated) spec.filter = filter;
  BatchStream rows = TRY(ReadRows(spec));
  while (const BatchPtr batch = TRY(rows())) {
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      if (HasAnyAt(DatumAt(*batch->columns()[0], row), top.type, std::span(column.positions).subspan(1),
                   is_wanted))
        return true;
    }
  }
  return false;
}

// Nanoseconds since 1970 reach only from 1677 to 2262.
Result<bool> HoldsFarDate(const ScanSpec& spec, const FieldPath& column) {
  static constexpr int64_t kMostDays = 106'751;
  const auto beyond = [&](Op op, int64_t days) {
    return Filter{op, column.field->id, column.field->type, {days}};
  };
  return HoldsAny(spec, column,
                  Connect<Filter>(Op::kOr, {beyond(Op::kLess, -kMostDays), beyond(Op::kGreater, kMostDays)}),
                  [](const Datum& datum) {
                    return !datum.is_null() && std::abs(std::get<int64_t>(datum.value)) > kMostDays;
                  });
}

}  // namespace

Result<bool> HoldsNull(const ScanSpec& spec, const FieldPath& column) {
  return HoldsAny(spec, column, {Op::kIsNull, column.field->id, column.field->type},
                  [](const Datum& datum) { return datum.is_null(); });
}

Result<std::string> RequiredColumnWithNulls(const TableMetadata& table, const Snapshot& snapshot,
                                            const PendingCommit& pending) {
  const Schema* then = table.FindSchema(snapshot.schema_id.value_or(table.current_schema_id));
  if (then == nullptr || then->id == table.current_schema_id) return std::string();
  for (const FieldPath& column : AllFields(table.schema().fields)) {
    if (IsNewlyRequired(column, *then) && TRY(HoldsNull(StagedScan(table, &snapshot, pending), column)))
      return column.name;
  }
  return std::string();
}

Status CheckRowsFit(const TableMetadata& table, const Schema& next, const PendingCommit& pending) {
  for (const FieldPath& column : AllFields(table.schema().fields)) {
    const std::optional<FieldPath> after = FindField(next.fields, column.field->id);
    for (const auto& [name, ref] : table.refs) {
      if (!after || !ref.is_branch || *after->field == *column.field) continue;
      const ScanSpec spec = StagedScan(table, table.Head(name), pending);
      const std::string where = name == kMainBranch ? "" : " on branch " + name;
      if (after->field->required && !column.field->required && TRY(HoldsNull(spec, column)))
        return Invalid("cannot make column {} required (NOT NULL): it holds nulls{}", after->name, where);
      if (column.field->type.id == TypeId::kDate && IsNanos(after->field->type.id) &&
          TRY(HoldsFarDate(spec, column)))
        return Invalid(
            "cannot make column {} a timestamp_ns: it holds dates outside the years 1677 to 2262{}",
            after->name, where);
    }
  }
  return {};
}

}  // namespace bergy
