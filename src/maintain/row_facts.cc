#include "maintain/row_facts.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <cmath>
#include <ranges>
#include "columns/cells.h"
#include "datafile/projection.h"
#include "scan/table_file.h"

namespace bergy {
namespace {

// `null_parents` are the rows in which there is nothing to be null.
Status FindNulls(const arrow::Array& array, const Field& field, int64_t null_parents,
                 std::set<int>& columns) {
  if (field.required && array.null_count() > null_parents) columns.insert(field.id);
  if (!IsNested(field.type.id)) return {};
  ArrayPtr items;
  if (IsRepeated(field.type.id))
    items = TRY(FromArrow(static_cast<const arrow::ListArray&>(array).Flatten(Pool())));
  if (field.type.id == TypeId::kList) return FindNulls(*items, field.type.fields[0], 0, columns);
  const auto& members = static_cast<const arrow::StructArray&>(items ? *items : array);
  for (int i = 0; i < members.num_fields(); ++i)
    TRY(FindNulls(*TRY(FromArrow(members.GetFlattenedField(i, Pool()))), field.type.fields[i],
                  members.null_count(), columns));
  return {};
}

class RowExaminer {
 public:
  RowExaminer(const TableMetadata& table, const DataFile& file, const Schema& schema, bool are_zeros_equal)
      : file_(file), schema_(schema) {
    if (file.content != FileContent::kData) return;
    if (const SortOrder* order = table.FindSortOrder(static_cast<int>(file.sort_order_id.value_or(0))))
      order_ = RowKeys::Make(order->fields, schema).value_or({});
    if (are_zeros_equal) order_.TakeZerosAsEqual();
    for (const auto& [i, field] : std::views::enumerate(table.FindSpec(file.spec_id)->fields)) {
      const std::optional<FieldPath> source = FindField(schema.fields, field.source_id);
      if (source && field.transform.kind < Transform::Kind::kVoid &&
          AppliesTo(field.transform, source->field->type))
        terms_.emplace_back(i, field.transform, *source);
    }
  }

  Status Examine(const arrow::RecordBatch& batch, RowFacts& facts) const {
    TRY(facts.metrics.Add(batch));
    for (size_t i = 0; i < schema_.fields.size(); ++i)
      TRY(FindNulls(*batch.columns()[i], schema_.fields[i], 0, facts.null_columns));
    for (const Term& term : terms_) {
      if (term.transform.kind != Transform::Kind::kBucket) continue;
      const ArrayPtr column = TRY(ColumnAt(batch, term.source.positions));
      for (int64_t row = 0; row < column->length(); ++row) CheckPartition(term, ValueAt(*column, row), facts);
    }
    if (order_.empty()) return {};
    const RowKeys::OfBatch keys = TRY(order_.Over(batch));
    std::string key;
    for (int64_t row = 0; row < batch.num_rows(); ++row) {
      key.clear();
      keys.Append(row, key);
      if (!facts.first_key) facts.first_key = key;
      facts.is_in_order &= key >= facts.last_key;
      key.swap(facts.last_key);
    }
    return {};
  }

  // Every other transform keeps the order of values, so a column's extremes speak for all its rows.
  void CheckExtremes(RowFacts& facts) const {
    const std::vector<ColumnMetrics> metrics = facts.metrics.Metrics();
    for (const Term& term : terms_) {
      const auto column = std::ranges::find(metrics, term.source.field->id, &ColumnMetrics::field_id);
      if (column == metrics.end()) continue;
      if (column->nulls > 0) CheckPartition(term, {}, facts);
      if (column->nans > 0) CheckPartition(term, std::nan(""), facts);
      for (const auto& bound : {column->lower, column->upper}) {
        if (bound)
          CheckPartition(term, ValueFromBytes(*bound, term.source.field->type).value_or(Value()), facts);
      }
    }
  }

 private:
  struct Term {
    int64_t position;  // In the spec.
    Transform transform;
    FieldPath source;
  };

  void CheckPartition(const Term& term, const Value& source, RowFacts& facts) const {
    Value value = ApplyTransform(term.transform, source, term.source.field->type);
    if (Compare(value, file_.partition[term.position]) != 0)
      facts.stray_partition.emplace(file_.partition)[term.position] = std::move(value);
  }

  const DataFile& file_;
  const Schema& schema_;
  RowKeys order_;
  std::vector<Term> terms_;
};

void AddLaterRows(RowFacts& facts, const RowFacts& later) {
  facts.metrics.Add(later.metrics);
  facts.null_columns.insert_range(later.null_columns);
  if (later.stray_partition) facts.stray_partition = later.stray_partition;
  if (!later.first_key) return;
  facts.is_in_order &= later.is_in_order && *later.first_key >= facts.last_key;
  facts.last_key = later.last_key;
}

}  // namespace

Result<RowFacts> ReadRowFacts(const ScanSpec& spec, const DataFile& file, const Schema& schema,
                              bool are_zeros_equal) {
  DataFile uncounted = file;
  uncounted.record_count = 0;
  const std::shared_ptr<const FileReader> reader = TRY(OpenTableFile(spec, uncounted, schema.fields));
  const Projection projection{.fields = schema.fields, .constants = IdentityValues(file, *spec.table)};
  const RowExaminer examiner(*spec.table, file, schema, are_zeros_equal);
  RowFacts facts{MetricsCollector(schema.fields)};
  std::vector<RowFacts> parts(reader->row_groups().size(), facts);
  TRY(ParallelFor(parts.size(), spec.context.threads, [&](size_t i) -> Status {
    BatchStream rows = TRY(ReadProjected(reader, static_cast<int>(i), projection));
    while (const BatchPtr batch = TRY(rows())) {
      TRY(spec.context.CheckCancelled());
      TRY(examiner.Examine(*batch, parts[i]));
    }
    return {};
  }));
  for (const RowFacts& part : parts) AddLaterRows(facts, part);
  examiner.CheckExtremes(facts);
  facts.row_groups = reader->row_groups();
  return facts;
}

}  // namespace bergy
