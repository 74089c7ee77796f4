#include "write/adopt.h"

#include <arrow/record_batch.h>
#include "base/hash.h"
#include "base/text.h"
#include "columns/arrow_types.h"
#include "columns/row_keys.h"
#include "datafile/metrics_collector.h"
#include "datafile/metrics_modes.h"
#include "datafile/projection.h"

namespace bergy {
namespace {

std::string UnescapeHive(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    const std::optional<std::string> byte =
        text[i] == '%' && i + 2 < text.size() ? FromHex(text.substr(i + 1, 2)) : std::nullopt;
    plain += byte ? (*byte)[0] : text[i];
    i += byte ? 2 : 0;
  }
  return plain;
}

bool IsReadableAs(const Type& stored, const Type& type) {
  const bool only_unmarked =
      IsTimestamp(stored.id)
          ? IsTimestamp(type.id) && IsNanos(stored.id) == IsNanos(type.id)
          : IsBytes(stored.id) && (IsBytes(type.id) || IsGeospatial(type.id) || type.id == TypeId::kString);
  return stored == type || only_unmarked || CanPromote(stored, type, /*format_version=*/2) ||
         (stored.id == type.id && IsNested(type.id)) ||
         (stored.id == TypeId::kStruct && type.id == TypeId::kVariant);
}

// Takes a name, so that a column that gets it later does not show what the file happens to have. Java cannot
// read a mapped name that has no id.
int IdOfNoColumn(const std::string& path) {
  constexpr int kBillion = 1'000'000'000;
  return kBillion + static_cast<int>(Checksum(path) % kBillion);
}

// Holds a file's columns to the table's, level by level, and teaches the mapping how the file spells them.
class ColumnMatcher {
 public:
  ColumnMatcher(bool has_field_ids, bool is_orc, std::map<std::string, int>& left_out)
      : has_field_ids_(has_field_ids), is_orc_(is_orc), left_out_(left_out) {}

  Status Members(const arrow::FieldVector& stored, std::span<const Field> fields, NameMapping& mapping,
                 const std::string& prefix) {
    for (const auto& column : stored) {
      const std::string& name = column->name();
      const MappedField* mapped = FindMapped(mapping, name);
      const std::optional<size_t> namesake = FindByName(fields, name);
      // A column that was renamed since is known by its old name.
      const auto renamed =
          std::ranges::find(fields, mapped != nullptr ? mapped->id : std::nullopt, &Field::id);
      if (!namesake && renamed == fields.end()) {
        if (has_field_ids_ && std::ranges::contains(fields, FieldIdOf(*column), &Field::id))
          return Invalid(
              "column {}{} has field id {}, which is another column's in the table; use load, which copies",
              prefix, name, FieldIdOf(*column));
        left_out_.emplace(prefix + name, FieldIdOf(*column));
        if (!has_field_ids_ && mapped == nullptr) mapping.push_back({IdOfNoColumn(prefix + name), {name}});
        continue;
      }
      const Field& field = namesake ? fields[*namesake] : *renamed;
      if (!has_field_ids_ && mapped != nullptr && mapped->id != field.id)
        return Invalid(
            "in files without field ids, {}{} is the name of an earlier column; use load, which copies",
            prefix, name);
      MappedField& own = *std::ranges::find(mapping, field.id, &MappedField::id);
      if (mapped == nullptr) own.names.push_back(name);
      TRY(Column(*column, field, own.fields, prefix + name));
    }
    return {};
  }

 private:
  Status Column(const arrow::Field& stored, const Field& field, NameMapping& mapping,
                const std::string& path) {
    if (has_field_ids_ && FieldIdOf(stored) != field.id)
      return Invalid("column {} has field id {} in the file but {} in the table; use load, which copies",
                     path, FieldIdOf(stored), field.id);
    const Type type = TRY(At("column " + path, TypeFromArrow(stored)));
    // Only ORC always says whether a time is an instant.
    if (!IsReadableAs(type, field.type) || (is_orc_ && HasZone(type.id) != HasZone(field.type.id)))
      return Invalid("column {} is {} in the file, which cannot be read as {}; use load, which converts",
                     path, ToString(type), ToString(field.type));
    const arrow::DataType& bare = BareType(*stored.type());
    if (field.type.id == TypeId::kStruct)
      return Members(bare.fields(), field.type.fields, mapping, path + ".");
    for (size_t i = 0; i < field.type.fields.size(); ++i) {
      const Field& child = field.type.fields[i];
      const arrow::Field& stored_child = *(
          field.type.id == TypeId::kMap ? bare.field(0)->type()->field(static_cast<int>(i)) : bare.field(0));
      TRY(Column(stored_child, child, std::ranges::find(mapping, child.id, &MappedField::id)->fields,
                 path + "." + child.name));
    }
    return {};
  }

  bool has_field_ids_;
  bool is_orc_;
  std::map<std::string, int>& left_out_;
};

Result<std::map<int, Datum>> ValuesOfFolders(const TableMetadata& table, const FolderValues& folders,
                                             const FileReader& file) {
  std::map<int, Datum> values;
  for (const auto& [name, text] : folders) {
    const Field& column =
        *TRY(At("folder " + name + "=", ResolveColumn(table.schema().fields, {&name, 1}))).field;
    const bool is_identity = std::ranges::any_of(table.spec().fields, [&](const PartitionField& field) {
      return field.source_id == column.id && field.transform.kind == Transform::Kind::kIdentity;
    });
    if (is_identity) {
      values[column.id] = text ? TRY(At("folder " + name + "=", ParseValue(*text, column.type))) : Value();
    } else if (!std::ranges::contains(LeafIdsOf(file.schema().fields()), column.id)) {
      return Invalid(
          "only its folder has the value of column {}, so the table must be partitioned by that column",
          name);
    }
  }
  return values;
}

// The one partition that all the rows are in. `constants` stand in for columns that the file lacks.
Result<PartitionValues> PartitionOf(const TableMetadata& table, const std::shared_ptr<const FileReader>& file,
                                    const std::map<int, Datum>& constants) {
  std::vector<SortField> terms;
  Projection sources{.constants = constants};
  for (const PartitionField& field : table.spec().fields) {
    terms.push_back({field.source_id, field.transform});
    if (const auto source = FindField(table.schema().fields, field.source_id))
      sources.fields.push_back(OnlyPathTo(table.schema().fields, *source));
  }
  const RowKeys keys = TRY(RowKeys::Make(terms, {.fields = sources.fields}));
  const std::vector<int> stored = LeafIdsOf(file->schema().fields());
  for (const PartitionField& field : table.spec().fields) {
    if (field.transform.kind != Transform::Kind::kVoid && !constants.contains(field.source_id) &&
        !std::ranges::contains(stored, field.source_id))
      return Invalid("neither it nor its folders have a value for partition field {}", field.name);
  }
  const bool must_read = std::ranges::any_of(
      terms, [&](const SortField& term) { return std::ranges::contains(stored, term.source_id); });
  BatchStream rows = must_read ? ReadProjected(file, sources) : ProjectConstants(1, sources);
  std::optional<PartitionValues> partition;
  const auto describe = [&](const PartitionValues& values) {
    return FormatPartition(table.spec(), PartitionFields(table, table.spec()), values);
  };
  while (const BatchPtr batch = TRY(rows())) {
    const RowKeys::OfBatch of_batch = TRY(keys.Over(*batch));
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      const PartitionValues values = of_batch.Values(row);
      if (!partition) partition = values;
      if (PartitionKey(0, values) != PartitionKey(0, *partition))
        return Invalid("it has rows of both {} and {}; use load, which partitions them", describe(*partition),
                       describe(values));
    }
  }
  for (size_t i = 0; partition && i < terms.size(); ++i) {
    const auto given = constants.find(terms[i].source_id);
    if (given != constants.end() && terms[i].transform.kind == Transform::Kind::kIdentity &&
        Compare(given->second.value, (*partition)[i]) != 0)
      return Invalid("its rows are of {}, but its folder says otherwise", describe(*partition));
  }
  return partition.value_or(PartitionValues(terms.size()));
}

Result<DataFile> CountAndMeasure(const std::shared_ptr<const FileReader>& file, const Projection& all) {
  if (std::optional<DataFile> described = TRY(file->Describe(all.fields))) return *std::move(described);
  MetricsCollector collector(all.fields);
  BatchStream rows = ReadProjected(file, all);
  while (const BatchPtr batch = TRY(rows())) TRY(collector.Add(*batch));
  return DataFile{.record_count = collector.rows(), .metrics = collector.Metrics()};
}

// Reads the columns that have something required in them, unless the metrics settle it.
Status CheckRequiredColumns(const std::shared_ptr<const FileReader>& file, Projection all,
                            std::span<const ColumnMetrics> metrics) {
  std::erase_if(all.fields, [&](const Field& top) {
    return std::ranges::none_of(AllFields({&top, 1}), [&](const FieldPath& path) {
      const auto counts = std::ranges::find(metrics, path.field->id, &ColumnMetrics::field_id);
      return path.field->required && (counts == metrics.end() || counts->nulls != 0);
    });
  });
  if (all.fields.empty()) return {};
  BatchStream rows = ReadProjected(file, all);
  while (const BatchPtr batch = TRY(rows()))
    TRY(ConformBatch(*batch, *PlainArrowSchema(all.fields), all.fields, {}));
  return {};
}

}  // namespace

FolderValues ParseHiveFolders(std::string_view path) {
  FolderValues values;
  for (const std::string& folder : Split(path, '/')) {
    const size_t equals = folder.find('=');
    if (equals == std::string::npos || equals == 0) continue;
    const std::string value = UnescapeHive(folder.substr(equals + 1));
    values.emplace_back(UnescapeHive(folder.substr(0, equals)),
                        value == "__HIVE_DEFAULT_PARTITION__" ? std::nullopt : std::optional(value));
  }
  return values;
}

Result<AdoptedFile> AdoptFile(const TableMetadata& table, const std::shared_ptr<InputFile>& input,
                              const FolderValues& folders, NameMapping mapping, int64_t memory_limit) {
  const std::vector<Field>& fields = table.schema().fields;
  const std::string format = TRY(FormatOfFile(*input));
  const std::shared_ptr<FileReader> reader = TRY(OpenFileReader(input, format, std::nullopt, memory_limit));
  AdoptedFile adopted{.mapping = std::move(mapping)};
  TRY(ColumnMatcher(reader->has_field_ids(), format == "ORC", adopted.left_out)
          .Members(reader->schema().fields(), fields, adopted.mapping, ""));
  TRY(reader->Identify(adopted.mapping, fields));
  const auto is_known = [&](const auto& column) {
    return std::ranges::contains(fields, FieldIdOf(*column), &Field::id);
  };
  if (std::ranges::none_of(reader->schema().fields(), is_known))
    return Invalid("it has none of the table's columns");

  const Projection all{.fields = fields, .constants = TRY(ValuesOfFolders(table, folders, *reader))};
  DataFile& file = adopted.file = TRY(CountAndMeasure(reader, all));
  TRY(CheckRequiredColumns(reader, all, file.metrics));
  TRY(MetricsModes::Of(table)).Apply(file.metrics);
  file.format = format;
  file.size = input->size();
  file.spec_id = table.default_spec_id;
  file.partition = TRY(PartitionOf(table, reader, all.constants));
  for (const RowGroup& row_group : reader->row_groups()) {
    if (row_group.offset > 0) file.split_offsets.push_back(row_group.offset);
  }
  return adopted;
}

}  // namespace bergy
