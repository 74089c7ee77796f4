#include "datafile/parquet_file.h"

#include <arrow/io/interfaces.h>
#include <parquet/arrow/reader.h>
#include <parquet/bloom_filter.h>
#include <parquet/bloom_filter_reader.h>
#include <parquet/column_reader.h>

#include <cstring>

#include <arrow/util/key_value_metadata.h>
#include <parquet/exception.h>
#include "base/compression.h"
#include "base/hash.h"
#include "columns/arrow_types.h"
#include "datafile/arrow_input.h"
#include "datafile/block_checksums.h"
#include "datafile/flat_decoder.h"
#include "datafile/page_index.h"
#include "datafile/parquet_statistics.h"
#include "datafile/row_group_cursor.h"

namespace bergy {
namespace {

constexpr int64_t kTrailerBytes = 8;  // The footer's length, and the magic.

// What Parquet's reader throws is damage, unless it only passes on an error of our own.
template <typename Work>
auto CatchingParquet(const Work& work) {
  return Catching(ErrorKind::kCorrupt, [&]() -> decltype(work()) {
    try {
      return work();
    } catch (const parquet::ParquetStatusException& exception) {
      if (!exception.status().detail()) throw;
      return Failure(ErrorFromArrow(exception.status()));
    }
  });
}

int64_t FooterBytes(std::string_view tail) {
  uint32_t length = 0;
  std::memcpy(&length, &tail[tail.size() - kTrailerBytes], sizeof length);
  return length + kTrailerBytes;
}

Result<std::string> ReadFooter(const InputFile& input) {
  constexpr int64_t kFirstGuess = 32 << 10;
  const int64_t size = input.size();
  const std::string tail =
      TRY(ReadRange(input, std::max<int64_t>(size - kFirstGuess, 0), std::min(size, kFirstGuess)));
  if (tail.ends_with(kEncryptedParquetMagic) || tail.starts_with(kEncryptedMagic))
    return Unsupported("the Parquet file is encrypted, which is not supported");
  if (size < kTrailerBytes || !tail.ends_with(kParquetMagic) || FooterBytes(tail) > size) {
    return Corrupt("the file does not end in a Parquet footer: it is truncated, or is not Parquet");
  }
  if (FooterBytes(tail) <= std::ssize(tail)) return tail.substr(tail.size() - FooterBytes(tail));
  return ReadRange(input, size - FooterBytes(tail), FooterBytes(tail));
}

// parquet-mr 1.11 gave a map's inner group the logical type of nulls, which Arrow refuses. This finds that
// annotation in the footer's Thrift, after the converted type MAP_KEY_VALUE, and takes the first one out.
Result<std::shared_ptr<parquet::FileMetaData>> ParseFooter(std::string footer) {
  constexpr std::string_view kAnnotated("\x15\x04\x4C\xBC\0\0", 6);
  while (true) {
    auto length = static_cast<uint32_t>(footer.size() - kTrailerBytes);
    auto metadata = CatchingParquet([&]() -> Result<std::shared_ptr<parquet::FileMetaData>> {
      return parquet::FileMetaData::Make(footer.data(), &length, parquet::ReaderProperties(Pool()));
    });
    const size_t at = metadata ? std::string::npos : footer.find(kAnnotated);
    if (at == std::string::npos || !metadata.error().message.contains("group node")) return metadata;
    footer.erase(at + 2, kAnnotated.size() - 2);
  }
}

// Reads the column to its end. May throw.
bool HasSubMicrosecond(parquet::ColumnReader& int96_column) {
  constexpr int64_t kAtOnce = 4096;
  std::vector<parquet::Int96> values(kAtOnce);
  std::vector<int16_t> definitions(kAtOnce);
  std::vector<int16_t> repetitions(kAtOnce);
  int64_t count = 0;
  while (static_cast<parquet::Int96Reader&>(int96_column)
             .ReadBatch(kAtOnce, definitions.data(), repetitions.data(), values.data(), &count) > 0) {
    const auto has_nanos = [](const parquet::Int96& value) {
      return parquet::DecodeInt96Timestamp(value).nanoseconds % 1000 != 0;
    };
    if (std::ranges::any_of(std::span(values).first(count), has_nanos)) return true;
  }
  return false;
}

void CollectLeaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const parquet::arrow::SchemaField& child : field.children) CollectLeaves(child, leaves);
}

std::vector<int> LeavesOf(const parquet::arrow::SchemaManifest& manifest, const std::vector<int>& columns) {
  std::vector<int> leaves;
  for (const int column : columns) CollectLeaves(manifest.schema_fields[column], leaves);
  return leaves;
}

}  // namespace

int64_t StartOf(const parquet::RowGroupMetaData& row_group) {
  return row_group.num_columns() == 0 ? 0 : StartOfChunk(*row_group.ColumnChunk(0));
}

Result<std::shared_ptr<ParquetFile>> ParquetFile::Open(std::shared_ptr<InputFile> input,
                                                       const std::optional<FileSeal>& seal,
                                                       int64_t memory_limit) {
  auto file = std::make_shared<ParquetFile>();
  file->memory_limit_ = memory_limit;
  TRY(CatchingParquet([&] { return file->Initialize(std::move(input), seal); }));
  return file;
}

Status ParquetFile::Initialize(std::shared_ptr<InputFile> input, const std::optional<FileSeal>& seal) {
  const std::string footer = TRY(ReadFooter(*input));
  if (seal && Checksum(footer) != seal->footer) return Corrupt("the Parquet footer fails its checksum");
  metadata_ = TRY(ParseFooter(footer));
  if (metadata_->is_encryption_algorithm_set())
    return Unsupported("the Parquet file is encrypted, which is not supported");
  // Without the seal, another tool may have rewritten the file and kept the footer's keys.
  if (const auto& keys = metadata_->key_value_metadata(); seal && keys && keys->Contains(kBlockChecksumsKey))
    input = TRY(WithBlockChecksums(std::move(input), *keys->Get(kBlockChecksumsKey)));
  input_ = std::move(input);
  int64_t rows = 0;
  for (int i = 0; i < metadata_->num_row_groups(); ++i) {
    const auto group = metadata_->RowGroup(i);
    uint64_t bytes = 0;
    for (int leaf = 0; leaf < group->num_columns() && group->total_compressed_size() == 0; ++leaf)
      bytes += group->ColumnChunk(leaf)->total_compressed_size();
    AddRowGroup({StartOf(*group), bytes > 0 ? static_cast<int64_t>(bytes) : group->total_compressed_size(),
                 rows, group->num_rows()});
    if (group->num_rows() < 0 || __builtin_add_overflow(rows, group->num_rows(), &rows))
      return Corrupt("row group {} has an impossible length", i);
  }
  return ReadSchema();
}

Status ParquetFile::ReadSchema() {
  manifest_ = {};
  TRY(FromArrow(parquet::arrow::SchemaManifest::Make(metadata_->schema(), metadata_->key_value_metadata(),
                                                     ArrowProperties(), &manifest_)));
  arrow::FieldVector fields;
  for (const parquet::arrow::SchemaField& field : manifest_.schema_fields) fields.push_back(field.field);
  leaf_ids_ = LeafIdsOf(fields);
  SetSchema(arrow::schema(std::move(fields)));
  return std::ssize(leaf_ids_) == metadata_->num_columns() ? Status()
                                                           : Corrupt("the Parquet schema has an empty group");
}

parquet::ArrowReaderProperties ParquetFile::ArrowProperties() const {
  parquet::ArrowReaderProperties properties(/*use_threads=*/false);
  properties.set_pre_buffer(false);
  properties.set_arrow_extensions_enabled(true);
  // As nanoseconds, INT96 overflows before 1677 and after 2262.
  properties.set_coerce_int96_timestamp_unit(int96_as_nanos_ ? arrow::TimeUnit::NANO
                                                             : arrow::TimeUnit::MICRO);
  return properties;
}

Status ParquetFile::Identify(const NameMapping& mapping, std::span<const Field> fields) {
  TRY(FileReader::Identify(mapping, fields));
  if (!mapping.empty()) leaf_ids_ = LeafIdsOf(schema().fields());
  for (int leaf = 0; leaf < metadata_->num_columns() && !int96_as_nanos_; ++leaf) {
    if (metadata_->schema()->Column(leaf)->physical_type() != parquet::Type::INT96) continue;
    const std::optional<FieldPath> path = FindField(fields, leaf_ids_[leaf]);
    if (!path || !IsNanos(path->field->type.id)) continue;
    int96_as_nanos_ = true;
    TRY(ReadSchema());
    return Identify(mapping, fields);
  }
  return {};
}

Result<Pruning> ParquetFile::Prune(const Filter& filter, int row_group) const {
  return CatchingParquet([&]() -> Result<Pruning> {
    const Match match = EvaluateRowGroup(filter, *this, row_group);
    if (match == Match::kNone) return Pruning::kByBounds;
    return match == Match::kSome && TRY(BloomFiltersExclude(filter, *this, row_group))
               ? Pruning::kByBloomFilter
               : Pruning::kMustRead;
  });
}

Result<std::optional<RowRanges>> ParquetFile::RowsThatMayMatch(const Filter& filter, int row_group) const {
  // In less, reading the index costs about as much as it could save.
  constexpr int64_t kLeastBytes = 1 << 20;
  return CatchingParquet([&]() -> Result<std::optional<RowRanges>> {
    const RowGroup& group = row_groups()[row_group];
    if (group.bytes < kLeastBytes || EvaluateRowGroup(filter, *this, row_group) == Match::kAll)
      return std::nullopt;
    RowRanges rows = TRY(RowsByPageBounds(filter, *this, row_group));
    return rows.size() == 1 && rows[0].size() == group.rows ? std::nullopt : std::optional(std::move(rows));
  });
}

Result<std::optional<DataFile>> ParquetFile::Describe(std::span<const Field> fields) const {
  return CatchingParquet([&]() -> Result<std::optional<DataFile>> {
    // Some writers leave the footer's own total at 0.
    return DataFile{.record_count = *RowCount(), .metrics = MetricsFromFooter(*metadata_, leaf_ids_, fields)};
  });
}

std::optional<int> ParquetFile::LeafWithId(int field_id) const {
  const auto found = std::ranges::find(leaf_ids_, field_id);
  return found == leaf_ids_.end() ? std::nullopt : std::optional<int>(found - leaf_ids_.begin());
}

int64_t ParquetFile::BatchRows(int row_group, const std::vector<int>& columns) const {
  // Small enough to stay in the processor's cache.
  constexpr int64_t kBatchBytes = 1 << 20;
  constexpr int64_t kMostRows = 8192;
  const auto group = metadata_->RowGroup(row_group);
  int64_t row_bytes = 1;
  for (const int leaf : LeavesOf(manifest_, columns)) {
    row_bytes += 4 + std::clamp<int64_t>(group->ColumnChunk(leaf)->total_uncompressed_size() /
                                             std::max<int64_t>(group->num_rows(), 1),
                                         0, kBatchBytes);
  }
  return static_cast<int64_t>(
      std::bit_floor<uint64_t>(std::clamp<int64_t>(kBatchBytes / row_bytes, 1, kMostRows)));
}

Result<ReaderPtr> ParquetFile::ReadThroughArrow(int row_group, const std::vector<int>& columns,
                                                int64_t batch_rows) const {
  parquet::ArrowReaderProperties properties = ArrowProperties();
  properties.set_batch_size(batch_rows);
  auto file = TRY(FromArrow(
      parquet::arrow::FileReader::Make(Pool(), ReaderOfPages(input_, metadata_, memory_limit_), properties)));
  ReaderPtr batches = TRY(FromArrow(file->GetRecordBatchReader({row_group}, LeavesOf(manifest_, columns))));
  // The batches borrow from the file's reader, so they are kept together and go in order.
  const auto both =
      std::make_shared<std::pair<decltype(file), ReaderPtr>>(std::move(file), std::move(batches));
  return ReaderPtr(both, both->second.get());
}

Result<BatchStream> ParquetFile::ReadRowGroup(int row_group, const std::vector<int>& columns) const {
  const int64_t rows = *row_groups()[row_group].rows;
  return rows == 0 ? StreamOf({}) : ReadRanges(row_group, columns, {{0, rows}});
}

Result<BatchStream> ParquetFile::ReadRanges(int row_group, const std::vector<int>& columns,
                                            const RowRanges& rows) const {
  return CatchingParquet([&]() -> Result<BatchStream> {
    std::vector<int> flat_leaves;
    std::vector<int> others;
    for (const int column : columns) {
      const parquet::arrow::SchemaField& field = manifest_.schema_fields[column];
      const bool is_flat =
          field.is_leaf() && HasFlatDecoder(*metadata_->schema()->Column(field.column_index));
      (is_flat ? flat_leaves : others).push_back(is_flat ? field.column_index : column);
    }
    std::map<int, ChosenPages> pages;
    if (rows[0].size() != row_groups()[row_group].rows)
      pages = TRY(ChoosePages(*this, row_group, flat_leaves, rows));
    const auto chunks = metadata_->RowGroup(row_group);
    std::vector<ByteRange> bytes;
    for (const int leaf : LeavesOf(manifest_, columns))
      bytes.append_range(pages.contains(leaf)
                             ? pages[leaf].bytes
                             : std::vector{BytesOfChunk(*chunks->ColumnChunk(leaf), *input_)});
    std::shared_ptr<void> read_plan = input_->WillRead(bytes);

    const int64_t batch_rows = BatchRows(row_group, columns);
    RowGroupCursor cursor(rows, batch_rows);
    if (!others.empty()) cursor.SetOthers(TRY(ReadThroughArrow(row_group, others, batch_rows)));
    const auto group = ReaderOfPages(input_, metadata_, memory_limit_, pages)->RowGroup(row_group);
    for (const int column : columns) {
      const int leaf = manifest_.schema_fields[column].column_index;
      if (std::ranges::contains(others, column)) {
        cursor.AddOtherColumn();
      } else {
        cursor.AddFlatColumn(MakeFlatDecoder(*group, leaf), pages.contains(leaf) ? pages[leaf].wanted : rows);
      }
    }
    return [file = shared_from_this(), read_plan = std::move(read_plan),
            cursor = std::move(cursor)]() mutable { return CatchingParquet([&] { return cursor.Next(); }); };
  });
}

Result<BatchStream> ParquetFile::ReadExactly(int row_group) const {
  TRY(CheckInt96IsMicros(row_group));
  return ReadRowGroup(row_group, AllColumns());
}

Status ParquetFile::CheckInt96IsMicros(int row_group) const {
  return CatchingParquet([&]() -> Status {
    for (int leaf = 0; leaf < metadata_->num_columns(); ++leaf) {
      const parquet::ColumnDescriptor& column = *metadata_->schema()->Column(leaf);
      if (column.physical_type() != parquet::Type::INT96) continue;
      if (HasSubMicrosecond(
              *ReaderOfPages(input_, metadata_, memory_limit_)->RowGroup(row_group)->Column(leaf))) {
        return Invalid(
            "column {}: an INT96 timestamp has nanoseconds, which would be cut; to allow that, use INSERT in "
            "SQL",
            column.path()->ToDotString());
      }
    }
    return {};
  });
}

Result<std::unique_ptr<parquet::BloomFilter>> ParquetFile::ReadBloomFilter(int row_group, int leaf) const {
  return CatchingParquet([&]() -> Result<std::unique_ptr<parquet::BloomFilter>> {
    if (!metadata_->RowGroup(row_group)->ColumnChunk(leaf)->bloom_filter_offset()) return nullptr;
    return parquet::BloomFilterReader::Make(std::make_shared<ArrowInput>(input_), metadata_,
                                            parquet::ReaderProperties(Pool()))
        ->RowGroup(row_group)
        ->GetColumnBloomFilter(leaf);
  });
}

Result<uint64_t> ChecksumOfParquetFooter(const InputFile& input) { return Checksum(TRY(ReadFooter(input))); }

}  // namespace bergy
