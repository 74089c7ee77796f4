#include "datafile/parquet_layout.h"

#include <cmath>

#include "base/compression.h"
#include "base/text.h"
#include "columns/cells.h"
#include "datafile/packed_runs.h"
#include "datafile/plain_cells.h"
#include "metadata/properties.h"
#include "schema/variant.h"

namespace bergy {
namespace {

using parquet::LogicalType;
using parquet::Repetition;
using parquet::schema::GroupNode;
using parquet::schema::NodePtr;
using parquet::schema::NodeVector;

NodePtr NodeOf(const Field& field);

NodeVector NodesOf(std::span<const Field> fields) {
  NodeVector nodes;
  for (const Field& field : fields) {
    if (field.type.id != TypeId::kUnknown) nodes.push_back(NodeOf(field));
  }
  return nodes;
}

// "srid:4326, karney". The defaults are left out.
std::shared_ptr<const LogicalType> GeospatialType(const Type& type) {
  using Edges = LogicalType::EdgeInterpolationAlgorithm;
  const std::vector<std::string> parameters = Split(type.parameters, ',');
  const std::string crs(Trim(parameters[0]) == "OGC:CRS84" ? "" : Trim(parameters[0]));
  if (type.id == TypeId::kGeometry) return LogicalType::Geometry(crs);
  const std::string name = Lower(Trim(parameters.back()));
  Edges edges = Edges::SPHERICAL;
  if (name == "vincenty") edges = Edges::VINCENTY;
  if (name == "thomas") edges = Edges::THOMAS;
  if (name == "andoyer") edges = Edges::ANDOYER;
  if (name == "karney") edges = Edges::KARNEY;
  return LogicalType::Geography(crs, edges);
}

// Gives each variant its parts as members. Columns of unknown are not stored, so nothing may need one.
Status PrepareForParquet(Type& type) {
  const auto is_unknown = [](const Field& field) { return field.type.id == TypeId::kUnknown; };
  if (IsRepeated(type.id) ? std::ranges::any_of(type.fields, is_unknown)
                          : type.id == TypeId::kStruct && std::ranges::all_of(type.fields, is_unknown))
    return Unsupported("Parquet cannot hold a {}, since it stores nothing of type unknown", ToString(type));
  if (type.id == TypeId::kVariant) type.fields = VariantParts();
  for (Field& field : type.fields) TRY(At("column " + field.name, PrepareForParquet(field.type)));
  return {};
}

NodePtr NodeOf(const Field& field) {
  using Physical = parquet::Type;
  const Type& type = field.type;
  const Repetition::type repetition = field.required ? Repetition::REQUIRED : Repetition::OPTIONAL;
  const auto leaf = [&](Physical::type physical,
                        std::shared_ptr<const LogicalType> logical = LogicalType::None(), int length = -1) {
    return parquet::schema::PrimitiveNode::Make(field.name, repetition, std::move(logical), physical, length,
                                                field.id);
  };
  const auto repeated = [&](const std::string& name, std::shared_ptr<const LogicalType> logical) {
    return GroupNode::Make(field.name, repetition,
                           {GroupNode::Make(name, Repetition::REPEATED, NodesOf(type.fields))},
                           std::move(logical), field.id);
  };
  if (IsTimestamp(type.id)) {
    const auto unit = IsNanos(type.id) ? LogicalType::TimeUnit::NANOS : LogicalType::TimeUnit::MICROS;
    return leaf(Physical::INT64, LogicalType::Timestamp(HasZone(type.id), unit));
  }
  switch (type.id) {
    case TypeId::kBoolean: return leaf(Physical::BOOLEAN);
    case TypeId::kInt: return leaf(Physical::INT32);
    case TypeId::kLong: return leaf(Physical::INT64);
    case TypeId::kFloat: return leaf(Physical::FLOAT);
    case TypeId::kDouble: return leaf(Physical::DOUBLE);
    case TypeId::kDate: return leaf(Physical::INT32, LogicalType::Date());
    case TypeId::kTime: return leaf(Physical::INT64, LogicalType::Time(false, LogicalType::TimeUnit::MICROS));
    case TypeId::kString: return leaf(Physical::BYTE_ARRAY, LogicalType::String());
    case TypeId::kUuid: return leaf(Physical::FIXED_LEN_BYTE_ARRAY, LogicalType::UUID(), 16);
    case TypeId::kFixed: return leaf(Physical::FIXED_LEN_BYTE_ARRAY, LogicalType::None(), type.length);
    case TypeId::kDecimal: {
      const auto logical = LogicalType::Decimal(type.precision, type.scale);
      if (type.precision > 18)
        return leaf(Physical::FIXED_LEN_BYTE_ARRAY, logical, DecimalBytes(type.precision));
      return leaf(type.precision > 9 ? Physical::INT64 : Physical::INT32, logical);
    }
    case TypeId::kStruct:
      return GroupNode::Make(field.name, repetition, NodesOf(type.fields), nullptr, field.id);
    case TypeId::kVariant:
      return GroupNode::Make(field.name, repetition, NodesOf(type.fields), LogicalType::Variant(), field.id);
    case TypeId::kGeometry:
    case TypeId::kGeography: return leaf(Physical::BYTE_ARRAY, GeospatialType(type));
    case TypeId::kList: return repeated("list", LogicalType::List());
    case TypeId::kMap: return repeated("key_value", LogicalType::Map());
    default: return leaf(Physical::BYTE_ARRAY);
  }
}

parquet::Compression::type CodecNamed(const std::string& name) {
  if (name == "zstd") return parquet::Compression::ZSTD;
  if (name == "snappy") return parquet::Compression::SNAPPY;
  if (name == "gzip") return parquet::Compression::GZIP;
  if (name == "brotli") return parquet::Compression::BROTLI;
  if (name == "lz4_raw") return parquet::Compression::LZ4;
  return name == "lz4" ? parquet::Compression::LZ4_HADOOP : parquet::Compression::UNCOMPRESSED;
}

// Keys that rise in steps repeat enough for a dictionary, but compress far better than their indices do.
bool CompressesBetterPlain(std::span<const std::string_view> cells, size_t width,
                           std::span<const uint32_t> indices, unsigned bits) {
  std::string plain;
  for (const std::string_view cell : cells) plain += cell.substr(0, width);
  std::string packed;
  AppendPackedRuns(packed, indices, bits);
  const auto compressed = [](std::string_view bytes) {
    return Compress(Codec::kZstd, bytes, 1).value_or("").size();
  };
  return 2 * compressed(plain) < compressed(packed);
}

// Begins with Java's test: the dictionary and its indices must be smaller than the values.
bool IsWorthDictionary(const arrow::Array& column, const parquet::ColumnDescriptor& stored) {
  const bool is_text = stored.physical_type() == parquet::Type::BYTE_ARRAY;
  const int64_t width = column.type()->byte_width();
  if (!is_text && width <= 0) return false;
  std::vector<std::string_view> cells;
  for (int64_t row = 0; row < column.length(); ++row) {
    if (column.IsNull(row)) continue;
    cells.push_back(is_text ? static_cast<const arrow::BinaryArray&>(column).GetView(row)
                            : std::string_view(
                                  column.data()->GetValues<char>(1, (column.offset() + row) * width), width));
  }
  std::vector<uint32_t> indices(cells.size());
  std::vector<std::string_view> distinct;
  CellDictionary<std::string_view>().Encode(cells, indices.data(), distinct);
  const size_t stored_width =
      stored.type_length() > 0 ? stored.type_length() : parquet::GetTypeByteSize(stored.physical_type());
  const auto plain_bytes = [&](std::span<const std::string_view> some) {
    size_t bytes = 0;
    for (const std::string_view cell : some) bytes += is_text ? sizeof(uint32_t) + cell.size() : stored_width;
    return bytes;
  };
  const unsigned bits = std::bit_width(distinct.size());
  if (plain_bytes(distinct) + (cells.size() * bits / 8) > plain_bytes(cells)) return false;
  return is_text || bits <= 8 || !CompressesBetterPlain(cells, stored_width, indices, bits);
}

Status ConfigureCompression(parquet::WriterProperties::Builder& builder, const Properties& properties) {
  const std::string name = TRY(WordProperty(properties, "write.parquet.compression-codec"));
  const parquet::Compression::type codec = CodecNamed(name);
  builder.compression(codec);
  if (!arrow::util::Codec::SupportsCompressionLevel(codec)) return {};
  const std::optional<int> level =
      ParseNumber<int>(TRY(WordProperty(properties, "write.parquet.compression-level")));
  if (level && (*level < arrow::util::Codec::MinimumCompressionLevel(codec).ValueOr(0) ||
                *level > arrow::util::Codec::MaximumCompressionLevel(codec).ValueOr(0))) {
    return Invalid("property write.parquet.compression-level: {} has no level {}", name, *level);
  }
  // PyIceberg's level for zstd, and Java's for gzip, where Arrow's is the slowest.
  if (codec == parquet::Compression::ZSTD) builder.compression_level(1);
  if (codec == parquet::Compression::GZIP) builder.compression_level(6);
  if (level) builder.compression_level(*level);
  return {};
}

Status ConfigureColumn(parquet::WriterProperties::Builder& builder, const parquet::ColumnDescriptor& stored,
                       const FieldPath& leaf, const Properties& properties, const BatchPtr& sample) {
  const Type& type = leaf.field->type;
  const std::string parquet_path = stored.path()->ToDotString();
  if (sample && !leaf.repeated && !IsWorthDictionary(*TRY(ColumnAt(*sample, leaf.positions)), stored))
    builder.disable_dictionary(parquet_path);
  if (!TRY(BoolProperty(properties, "write.parquet.stats-enabled.column." + leaf.name)))
    builder.disable_statistics(parquet_path);
  if (type.id == TypeId::kBoolean ||
      !TRY(BoolProperty(properties, "write.parquet.bloom-filter-enabled.column." + leaf.name)))
    return {};
  const double fpp =
      ParseNumber<double>(TRY(WordProperty(properties, "write.parquet.bloom-filter-fpp.column." + leaf.name)))
          .value_or(0);
  // The writer sizes a filter by its distinct values, so the limit on bytes is turned into one on those.
  const double most_bytes =
      static_cast<double>(TRY(LongProperty(properties, "write.parquet.bloom-filter-max-bytes")));
  const auto most_values = static_cast<int64_t>(-most_bytes * std::log(1 - std::pow(fpp, 1.0 / 8)));
  const int64_t values = TRY(LongProperty(properties, "write.parquet.bloom-filter-ndv.column." + leaf.name));
  builder.enable_bloom_filter(parquet_path,
                              {.ndv = values > 0 ? std::min(values, most_values) : most_values, .fpp = fpp});
  return {};
}

}  // namespace

Result<std::shared_ptr<const ParquetLayout>> MakeParquetLayout(std::vector<Field> fields,
                                                               const Properties& properties,
                                                               const BatchPtr& sample) {
  Type row = StructType(std::move(fields));
  TRY(PrepareForParquet(row));
  auto layout = std::make_shared<ParquetLayout>();
  layout->fields = std::move(row.fields);
  layout->leaves = AllFields(layout->fields);
  std::erase_if(layout->leaves, [](const FieldPath& path) {
    return !path.field->type.fields.empty() || path.field->type.id == TypeId::kUnknown;
  });
  layout->row_group_bytes = TRY(LongProperty(properties, "write.parquet.row-group-size-bytes"));
  layout->row_group_rows = TRY(LongProperty(properties, "write.parquet.row-group-limit"));
  TRY(Catching(ErrorKind::kInvalid, [&]() -> Status {
    layout->schema = std::static_pointer_cast<GroupNode>(
        GroupNode::Make("table", Repetition::REQUIRED, NodesOf(layout->fields)));
    parquet::SchemaDescriptor descriptor;
    descriptor.Init(layout->schema);

    parquet::WriterProperties::Builder builder;
    builder.memory_pool(Pool())->enable_page_checksum()->set_size_statistics_level(
        parquet::SizeStatisticsLevel::None);
    builder.data_pagesize(
        std::min<int64_t>(TRY(LongProperty(properties, "write.parquet.page-size-bytes")), 1 << 30));
    builder.max_rows_per_page(TRY(LongProperty(properties, "write.parquet.page-row-limit")));
    builder.dictionary_pagesize_limit(
        std::min<int64_t>(TRY(LongProperty(properties, "write.parquet.dict-size-bytes")), 1 << 30));
    TRY(ConfigureCompression(builder, properties));
    for (int i = 0; i < descriptor.num_columns(); ++i) {
      TRY(ConfigureColumn(builder, *descriptor.Column(i), layout->leaves[i], properties, sample));
    }
    layout->properties = builder.build();
    return {};
  }));
  return layout;
}

}  // namespace bergy
