#include "datafile/projection.h"

#include <arrow/record_batch.h>
#include "columns/arrow_types.h"
#include "columns/cells.h"

namespace bergy {
namespace {

class Projector {
 public:
  Projector(const arrow::FieldVector& in_file, const Projection& projection)
      : fields_(projection.fields),
        compact_(projection.compact),
        rules_{.purpose = ConformRules::Purpose::kReading,
               .conversion = {.rounding = Rounding::kDown},
               .constants = projection.constants} {
    for (int i = 0; i < std::ssize(in_file); ++i) {
      const int id = FieldIdOf(*in_file[i]);
      if (!std::ranges::contains(fields_, id, &Field::id)) continue;
      columns_.push_back(i);
      sources_.push_back(in_file[i]);
      ids_.push_back(id);
    }
  }

  const std::vector<int>& columns() const { return columns_; }

  // `stored` holds those columns.
  Result<BatchPtr> Apply(const arrow::RecordBatch& stored) const {
    std::vector<ArrayPtr> arrays;
    for (const Field& field : fields_) {
      const auto source = static_cast<int>(std::ranges::find(ids_, field.id) - ids_.begin());
      if (source == std::ssize(ids_)) {
        arrays.push_back(TRY((arrays.size() < compact_ ? RepeatCompactly : RepeatValue)(
            TRY(ValueOfMissing(field, rules_)), field.type, stored.num_rows())));
        continue;
      }
      const ArrayPtr array = stored.column(source);
      const bool stays = arrays.size() < compact_ && IsCompactFormOf(*array->type(), field.type);
      arrays.push_back(stays ? array : TRY(ConformColumn(array, *sources_[source], field, rules_)));
    }
    return MakeBatch(stored.num_rows(), std::move(arrays));
  }

 private:
  std::vector<Field> fields_;
  size_t compact_;
  ConformRules rules_;
  std::vector<int> columns_;
  arrow::FieldVector sources_;
  std::vector<int> ids_;
};

}  // namespace

Result<BatchStream> ReadProjected(const std::shared_ptr<const FileReader>& file, int row_group,
                                  const Projection& projection, const std::optional<RowRanges>& rows) {
  Projector projector(file->schema().fields(), projection);
  BatchStream stream = TRY(rows ? file->ReadRanges(row_group, projector.columns(), *rows)
                                : file->ReadRowGroup(row_group, projector.columns()));
  return [projector = std::move(projector), stream = std::move(stream)]() mutable -> Result<BatchPtr> {
    const BatchPtr stored = TRY(stream());
    return stored ? projector.Apply(*stored) : nullptr;
  };
}

BatchStream ReadProjected(std::shared_ptr<const FileReader> file, Projection projection) {
  return Concatenated([file = std::move(file), projection = std::move(projection), next = 0]() mutable {
    return next < std::ssize(file->row_groups()) ? ReadProjected(file, next++, projection) : BatchStream();
  });
}

BatchStream ProjectConstants(int64_t rows, const Projection& projection) {
  return [projector = Projector({}, projection), left = rows]() mutable -> Result<BatchPtr> {
    constexpr int64_t kBatchRows = 32 << 10;
    const int64_t count = std::min(left, kBatchRows);
    left -= count;
    return count > 0 ? projector.Apply(*MakeBatch(count, {})) : nullptr;
  };
}

}  // namespace bergy
