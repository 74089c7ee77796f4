#include "maintain/file_check.h"

#include "base/text.h"
#include "datafile/block_checksums.h"
#include "datafile/puffin.h"
#include "maintain/row_facts.h"
#include "scan/equality_deletes.h"
#include "scan/live_files.h"
#include "schema/convert.h"
#include "table/rows_fit.h"

namespace bergy {
namespace {

class FileChecker {
 public:
  FileChecker(const ScanSpec& spec, const DataFile& file, WholeChecksums& checksums)
      : spec_(spec), file_(file), checksums_(checksums) {}

  Result<FileVerdict> Run(bool quick) && {
    if (const Status read = Catching(ErrorKind::kCorrupt, [&] { return Check(quick); }); !read) {
      verdict_.faults.push_back(TRY(FaultOfError(file_.path, read.error())));
      verdict_.is_lost = IsLoss(verdict_.faults.back());
      verdict_.truth.reset();
    }
    return std::move(verdict_);
  }

 private:
  void Report(const char* kind, std::string message) {
    verdict_.faults.push_back({kind, file_.path, std::move(message)});
  }

  Status Check(bool quick) {
    const std::shared_ptr<InputFile> input =
        quick ? nullptr : TRY(spec_.storage->OpenSized(file_.path, file_.size));
    const int64_t size = quick ? TRY(spec_.storage->SizeOf(file_.path)) : input->size();
    if (size != file_.size)
      Report("size", std::format("it has {}, but its manifest says {}", Counted(size, "byte"),
                                 WithThousands(file_.size)));
    if (quick) return {};
    if (file_.seal && TRY(checksums_.Of(*input, file_)) != file_.seal->whole) {
      Report("checksum", "its bytes are not those that were sealed");
      verdict_.is_lost = true;
      return {};
    }
    DataFile& truth = verdict_.truth.emplace(file_);
    truth.size = input->size();
    if (IsDeletionVector(file_)) {
      truth.record_count = TRY(ReadDeletionVector(*input, file_)).count();
    } else {
      TRY(CheckRows(truth));
    }
    if (truth.record_count != file_.record_count)
      Report("row-count", std::format("it has {}, but its manifest says {}",
                                      Counted(truth.record_count, "row"), WithThousands(file_.record_count)));
    return {};
  }

  Result<Schema> SchemaOfRows() const {
    if (file_.content == FileContent::kData) return *spec_.version.schema;
    if (file_.content == FileContent::kPositionDeletes) return Schema{.fields = PositionDeleteFields()};
    Schema keys{.fields = TRY(EqualityKeyColumns(file_.equality_ids, *spec_.table))};
    for (Field& column : keys.fields) column.required = false;
    return keys;
  }

  Status CheckRows(DataFile& truth) {
    const Schema schema = TRY(SchemaOfRows());
    const RowFacts facts = TRY(ReadRowFacts(spec_, file_, schema));
    truth.record_count = facts.metrics.rows();
    truth.metrics = facts.metrics.Metrics();
    for (ColumnMetrics& column : truth.metrics) {
      const auto claim = std::ranges::find(file_.metrics, column.field_id, &ColumnMetrics::field_id);
      if (claim == file_.metrics.end()) continue;
      column.size = claim->size;
      const FieldPath path = *FindField(schema.fields, column.field_id);
      if (column.nulls == truth.record_count && claim->nulls != column.nulls && IsUnmapped(path)) {
        verdict_.notes.push_back(
            {"unmapped-column", file_.path,
             std::format("column {} reads as NULL, since the name mapping lacks it", path.name)});
      } else {
        CheckColumn(path, *claim, column);
      }
    }
    if (facts.stray_partition) {
      const PartitionSpec& spec = *spec_.table->FindSpec(file_.spec_id);
      const std::vector<Field> fields = PartitionFields(*spec_.table, spec);
      Report("partition", std::format("it is listed under {}, but has a row of {}",
                                      FormatPartition(spec, fields, file_.partition),
                                      FormatPartition(spec, fields, *facts.stray_partition)));
    }
    if (!facts.is_in_order &&
        !TRY(ReadRowFacts(spec_, file_, schema, /*are_zeros_equal=*/true)).is_in_order) {
      Report("order",
             "its rows are not in the order that it claims, " +
                 FormatSortFields(
                     spec_.table->FindSortOrder(static_cast<int>(file_.sort_order_id.value_or(0)))->fields,
                     schema));
      truth.sort_order_id = 0;
    }
    if (file_.content == FileContent::kData) {
      verdict_.null_columns.assign_range(facts.null_columns);
      CheckSplitOffsets(facts.row_groups, truth);
    }
    if (file_.content != FileContent::kPositionDeletes) return {};
    if (!facts.null_columns.empty()) return Corrupt("a position delete lacks its file_path or pos");
    const ColumnMetrics& paths = truth.metrics.back();
    if (file_.referenced_data_file && paths.lower &&
        (paths.lower != file_.referenced_data_file || paths.upper != paths.lower)) {
      Report("bounds", std::format("it has deletes of other files than {}", *file_.referenced_data_file));
      truth.referenced_data_file.reset();
    }
    return {};
  }

  // Java reads a file from its first split offset on, unless the offsets do not ascend or the last is beyond
  // the end. It takes a row group of Parquet to be where its middle is, and a stripe of ORC where it starts.
  void CheckSplitOffsets(const std::vector<RowGroup>& groups, DataFile& truth) {
    const std::vector<int64_t>& claim = file_.split_offsets;
    const auto first = std::ranges::find_if(groups, [](const RowGroup& each) { return each.rows > 0; });
    if (claim.empty() || claim.back() >= file_.size || first == groups.end()) return;
    if (std::ranges::adjacent_find(claim, std::greater_equal()) != claim.end()) return;
    const int64_t slack = EqualsIgnoreCase(file_.format, "parquet") ? first->bytes / 2 : 0;
    if (claim.front() <= std::clamp<int64_t>(first->offset, 0, truth.size) + slack) return;
    Report("split-offsets",
           std::format("its rows start at byte {}, but its manifest says {}, so Java's readers miss some",
                       WithThousands(first->offset), WithThousands(claim.front())));
    truth.split_offsets.clear();
  }

  // Its statistics may be true of the file, though the table no longer finds it there.
  bool IsUnmapped(const FieldPath& path) const {
    const NameMapping mapping = NameMappingOf(*spec_.table).value_or({});
    return !mapping.empty() && path.positions.size() == 1 &&
           !std::ranges::contains(mapping, path.field->id, &MappedField::id);
  }

  void CheckColumn(const FieldPath& path, const ColumnMetrics& claim, const ColumnMetrics& truth) {
    const auto check_count = [&](const char* kind, const char* noun,
                                 std::optional<int64_t> ColumnMetrics::* count) {
      if (!(claim.*count) || !(truth.*count) || claim.*count == truth.*count) return;
      // Some writers leave out the rows in which a parent is null.
      if (path.below_optional && claim.*count < truth.*count && count != &ColumnMetrics::nans) return;
      Report(kind, std::format("column {} has {}, but its manifest says {}", path.name,
                               Counted(*(truth.*count), noun), WithThousands(*(claim.*count))));
    };
    check_count("value-count", "value", &ColumnMetrics::values);
    check_count("null-count", "null", &ColumnMetrics::nulls);
    check_count("nan-count", "NaN", &ColumnMetrics::nans);
    const Type& type = path.field->type;
    for (const auto& [name, bound] :
         {std::pair("lower", &ColumnMetrics::lower), {"upper", &ColumnMetrics::upper}}) {
      if (!(claim.*bound) || !(truth.*bound)) continue;
      const std::optional<Value> claimed = ValueFromBytes(*(claim.*bound), type);
      const Value actual = ValueFromBytes(*(truth.*bound), type).value_or(Value());
      if (!claimed) {
        Report("bounds", std::format("the {} bound of column {} is no {}", name, path.name, ToString(type)));
      } else if (!IsNan(*claimed) && (bound == &ColumnMetrics::lower ? Compare(actual, *claimed) < 0
                                                                     : Compare(actual, *claimed) > 0)) {
        Report("bounds",
               std::format("column {} has the value {}, beyond its {} bound {}", path.name,
                           Excerpt(FormatValue(actual, type)), name, Excerpt(FormatValue(*claimed, type))));
      }
    }
  }

  const ScanSpec& spec_;
  const DataFile& file_;
  WholeChecksums& checksums_;
  FileVerdict verdict_;
};

}  // namespace

Result<FileVerdict> CheckFile(const ScanSpec& spec, const DataFile& file, bool quick,
                              WholeChecksums& checksums) {
  return FileChecker(spec, file, checksums).Run(quick);
}

void ConfirmNulls(const ScanSpec& spec, bool has_deletes, const DataFile& file, FileVerdict& verdict) {
  for (const int id : verdict.null_columns) {
    const FieldPath column = *FindField(spec.version.schema->fields, id);
    if (!has_deletes || HoldsNull(spec, column) != false)
      verdict.faults.push_back(
          {"required", file.path, std::format("column {} is required, but holds NULL", column.name)});
  }
}

std::optional<Fault> ExcuseDangling(const ScanSpec& spec, const DataFile& file, FileVerdict& verdict) {
  const auto is_of_bounds = [](const Fault& fault) { return fault.kind == "bounds"; };
  if (file.content != FileContent::kPositionDeletes || !verdict.truth ||
      std::ranges::none_of(verdict.faults, is_of_bounds))
    return std::nullopt;
  const ColumnMetrics& paths = verdict.truth->metrics.back();
  bool may_apply = false;
  const Status read = VisitLiveFiles(spec, /*of_deletes=*/false, [&](const EntryView& view) {
    may_apply |= paths.lower <= view.entry.file.path && view.entry.file.path <= paths.upper;
    return Status();
  });
  if (!read || may_apply) return std::nullopt;
  std::erase_if(verdict.faults, is_of_bounds);
  return Fault{"dangling-deletes", file.path,
               std::format("it deletes nothing, since no data file is spelt {}", paths.lower.value_or(""))};
}

Result<Fault> FaultOfError(const std::string& file, const Error& error) {
  if (error.kind == ErrorKind::kCancelled) return Failure(error);
  if (error.kind == ErrorKind::kNotFound) return Fault{"missing", file, "it does not exist"};
  const bool is_damage = error.kind == ErrorKind::kCorrupt || error.kind == ErrorKind::kInvalid;
  return Fault{is_damage ? "damaged" : "unreadable", file,
               error.message.substr(error.message.starts_with(file + ": ") ? file.size() + 2 : 0)};
}

Result<uint64_t> WholeChecksums::Of(const InputFile& input, const DataFile& file) {
  if (!IsDeletionVector(file)) return ChecksumOfFile(input);
  const std::scoped_lock lock(mutex_);
  if (!of_puffins_.contains(file.path)) of_puffins_.emplace(file.path, TRY(ChecksumOfFile(input)));
  return of_puffins_[file.path];
}

}  // namespace bergy
