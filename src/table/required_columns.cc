#include "table/required_columns.h"

#include <arrow/record_batch.h>
#include "columns/cells.h"
#include "scan/table_scan.h"
#include "table/state.h"

namespace bergy {
namespace {

// `steps` lead from `datum` down to the column. Below a null there is nothing to be null.
bool HasNullAt(const Datum& datum, const Type& type, std::span<const int> steps) {
  if (steps.empty()) return datum.is_null();
  for (size_t i = steps[0]; i < datum.children.size(); i += type.fields.size()) {
    if (HasNullAt(datum.children[i], type.fields[steps[0]].type, steps.subspan(1))) return true;
  }
  return false;
}

Result<bool> HoldsNull(ScanSpec spec, const FieldPath& column) {
  const Field& top = spec.version.schema->fields[column.positions[0]];
  spec.columns = {top};
  if (!column.repeated) spec.filter = {Op::kIsNull, column.field->id, column.field->type};
  BatchStream rows = TRY(ReadRows(spec));
  while (const BatchPtr batch = TRY(rows())) {
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      if (HasNullAt(DatumAt(*batch->columns()[0], row), top.type, std::span(column.positions).subspan(1)))
        return true;
    }
  }
  return false;
}

}  // namespace

Status CheckNewlyRequired(const TableMetadata& table, const Schema& next, const PendingCommit& pending) {
  for (const FieldPath& column : AllFields(table.schema().fields)) {
    const std::optional<FieldPath> after =
        column.field->required ? std::nullopt : FindField(next.fields, column.field->id);
    if (!after || !after->field->required) continue;
    for (const auto& [name, ref] : table.refs) {
      if (ref.is_branch && TRY(HoldsNull(StagedScan(table, table.Head(name), pending), column)))
        return Invalid("cannot make column {} required (NOT NULL): it holds nulls{}", after->name,
                       name == kMainBranch ? "" : " on branch " + name);
    }
  }
  return {};
}

}  // namespace bergy
