#include "scan/folded_files.h"

#include "datafile/projection.h"
#include "scan/table_file.h"

namespace bergy {
namespace {

// Whether two bounds are values of the column, and not just below and above them.
bool AreExact(const Value& lower, const Value& upper, const ColumnMetrics& metrics, TypeId type) {
  // Writers make 0 the greatest and -0 the least where the column has either.
  if (IsFloating(type)) {
    return metrics.nans == 0 && !IsNan(lower) && !IsNan(upper) && lower != Value(0.0) &&
           upper != Value(0.0) && Compare(lower, upper) <= 0;
  }
  // These are cut short, and the upper bound then raised.
  if (std::holds_alternative<std::string>(lower)) return lower == upper;
  return Compare(lower, upper) <= 0;
}

}  // namespace

std::optional<FoldedFiles::Extremes> FoldedFiles::ExtremesIn(const DataFile& file,
                                                             const Field& column) const {
  const TypeId type = column.type.id;
  // SQL sees the last as local times, whose order is another one when the clocks go back.
  if (IsNested(type) || type >= TypeId::kUnknown || type == TypeId::kTimestampTzNs) return std::nullopt;
  // Their bounds leave out the rows that inherit a value from the file.
  if (column.id == kRowIdColumnId || column.id == kLastUpdatedColumnId) return std::nullopt;
  const auto metrics = std::ranges::find(file.metrics, column.id, &ColumnMetrics::field_id);
  // ORC's bounds of times are rounded to milliseconds.
  if (metrics != file.metrics.end() && EqualsIgnoreCase(file.format, "parquet")) {
    if (metrics->nulls == file.record_count) return Extremes{};
    auto lower = metrics->lower ? ValueFromBytes(*metrics->lower, column.type) : std::nullopt;
    auto upper = metrics->upper ? ValueFromBytes(*metrics->upper, column.type) : std::nullopt;
    if (lower && upper && AreExact(*lower, *upper, *metrics, type))
      return Extremes{*std::move(lower), *std::move(upper)};
  }
  const std::map<int, Datum> constants = IdentityValues(file, *table_);
  const auto constant = constants.find(column.id);
  if (constant == constants.end() || IsFloating(type)) return std::nullopt;
  return Extremes{constant->second.value, constant->second.value};
}

bool FoldedFiles::Add(const ScanTask& task) {
  if (!task.all_match || !task.deletes.empty() || task.file.record_count == 0) return false;
  std::vector<Extremes> of_file;
  for (const Field& column : columns_) {
    std::optional<Extremes> extremes = ExtremesIn(task.file, column);
    if (!extremes) return false;
    of_file.push_back(*std::move(extremes));
  }
  const std::scoped_lock lock(mutex_);
  if (task.file.record_count > INT64_MAX - rows_) return false;
  ++files_;
  rows_ += task.file.record_count;
  for (size_t i = 0; i < columns_.size(); ++i) {
    auto& [least, greatest] = of_file[i];
    if (IsNull(least)) continue;
    Extremes& all = extremes_[i];
    if (IsNull(all.least) || Compare(least, all.least) < 0) all.least = std::move(least);
    if (IsNull(all.greatest) || Compare(greatest, all.greatest) > 0) all.greatest = std::move(greatest);
  }
  return true;
}

int64_t FoldedFiles::files() const {
  const std::scoped_lock lock(mutex_);
  return files_;
}

int64_t FoldedFiles::rows_left_out() const {
  const std::scoped_lock lock(mutex_);
  return rows_ - stand_ins();
}

BatchStream FoldedFiles::TakeStandIns() {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(is_taken_, true) || rows_ == 0) return nullptr;
  Projection least{columns_, columns_.size()};
  Projection greatest = least;
  for (size_t i = 0; i < columns_.size(); ++i) {
    least.constants[columns_[i].id] = extremes_[i].least;
    greatest.constants[columns_[i].id] = extremes_[i].greatest;
  }
  return FollowedBy(ProjectConstants(1, least), [greatest = std::move(greatest), rows = stand_ins()] {
    return ProjectConstants(rows - 1, greatest);
  });
}

}  // namespace bergy
