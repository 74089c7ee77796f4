// MakeFlatChunkWriter.
#include <arrow/buffer.h>
#include <parquet/column_page.h>

#include "base/compression.h"
#include "datafile/chunk_writer.h"
#include "datafile/packed_runs.h"
#include "datafile/plain_cells.h"

namespace bergy {
namespace {

// The cells of some rows that are not null. `scratch` may hold them.
template <typename Cell>
std::span<const Cell> CellsOf(const arrow::Array& array, int64_t first, int64_t count,
                              std::vector<Cell>& scratch) {
  const auto collect = [&](const auto& cell_at) {
    scratch.resize(count);
    if (array.null_count() == 0) {
      for (int64_t i = 0; i < count; ++i) scratch[i] = cell_at(first + i);
      return std::span<const Cell>(scratch);
    }
    size_t present = 0;
    for (int64_t row = first; row < first + count; ++row) {
      if (array.IsValid(row)) scratch[present++] = cell_at(row);
    }
    return std::span<const Cell>(scratch).first(present);
  };
  if constexpr (kIsText<Cell>) {
    const auto& strings = static_cast<const arrow::BinaryArray&>(array);
    return collect([starts = strings.raw_value_offsets(),
                    bytes = reinterpret_cast<const char*>(strings.raw_data())](int64_t row) {
      return std::string_view(bytes + starts[row], bytes + starts[row + 1]);
    });
  } else {
    // A narrow decimal is the low bytes of its wide form.
    const int64_t stride = array.type()->byte_width() / sizeof(Cell);
    const Cell* const cells = array.data()->GetValues<Cell>(1, array.offset() * stride);
    if (stride == 1 && array.null_count() == 0) return {cells + first, static_cast<size_t>(count)};
    return collect([=](int64_t row) { return cells[row * stride]; });
  }
}

// The finished pages of a chunk, which wait for its dictionary.
class PageQueue {
 public:
  explicit PageQueue(const ChunkOutlet& outlet)
      : writer_(outlet.open_pages(/*is_buffered=*/false)),
        codec_(outlet.layout.properties->compression(outlet.metadata.descr()->path())),
        level_(outlet.layout.properties->compression_level(outlet.metadata.descr()->path())) {}

  int64_t bytes() const { return bytes_; }

  Status Add(std::string_view page, int64_t rows, bool has_indices, parquet::EncodedStatistics statistics) {
    if (page.size() > INT32_MAX) return Unsupported("a few rows of one column together exceed 2 GB");
    const BufferPtr compressed = TRY(Compressed(page));
    bytes_ += compressed->size();
    pages_.emplace_back(compressed, static_cast<int32_t>(rows),
                        has_indices ? parquet::Encoding::RLE_DICTIONARY : parquet::Encoding::PLAIN,
                        parquet::Encoding::RLE, parquet::Encoding::RLE, std::ssize(page),
                        std::move(statistics), rows_);
    rows_ += rows;
    return {};
  }

  void SetDictionary(std::string plain, size_t count) {
    bytes_ += std::ssize(plain) / 2;
    dictionary_.emplace(arrow::Buffer::FromString(std::move(plain)), static_cast<int32_t>(count),
                        parquet::Encoding::PLAIN);
  }

  int64_t Close() {
    int64_t plain_bytes = dictionary_ ? writer_->WriteDictionaryPage(*dictionary_) : 0;
    for (const parquet::DataPageV1& page : pages_) plain_bytes += writer_->WriteDataPage(page);
    writer_->Close(dictionary_.has_value(),
                   dictionary_ && pages_.back().encoding() == parquet::Encoding::PLAIN);
    return plain_bytes;
  }

 private:
  Result<BufferPtr> Compressed(std::string_view page) {
    // The library would set zstd up anew for each page, and its gzip takes three times as long.
    if (codec_ == parquet::Compression::ZSTD || codec_ == parquet::Compression::GZIP) {
      const Codec codec = codec_ == parquet::Compression::ZSTD ? Codec::kZstd : Codec::kGzip;
      return arrow::Buffer::FromString(TRY(Compress(codec, page, level_)));
    }
    if (!writer_->has_compressor()) return arrow::Buffer::FromString(std::string(page));
    const auto roomy = TRY(FromArrow(arrow::AllocateResizableBuffer(0, Pool())));
    writer_->Compress(arrow::Buffer(page), roomy.get());
    return arrow::Buffer::FromString(roomy->ToString());
  }

  std::unique_ptr<parquet::PageWriter> writer_;
  parquet::Compression::type codec_;
  int level_;
  std::optional<parquet::DictionaryPage> dictionary_;
  std::vector<parquet::DataPageV1> pages_;
  int64_t rows_ = 0;
  int64_t bytes_ = 0;
};

// Of a page or a chunk.
template <typename Cell>
struct Tally {
  int64_t rows = 0;
  int64_t nulls = 0;
  CellBounds<Cell> bounds;
};

// Of the open page. They are used again for the next.
template <typename Cell>
struct PageBuffers {
  std::vector<uint32_t> levels;
  std::vector<uint32_t> indices;
  std::string plain;
  std::vector<Cell> cells;
  std::vector<Cell> firsts;

  size_t memory() const {
    return plain.capacity() + ((levels.capacity() + indices.capacity()) * sizeof(uint32_t)) +
           ((cells.capacity() + firsts.capacity()) * sizeof(Cell));
  }
};

template <typename Cell>
class FlatChunkWriter final : public ChunkWriter {
 public:
  explicit FlatChunkWriter(const ChunkOutlet& outlet)
      : properties_(*outlet.layout.properties),
        metadata_(outlet.metadata),
        column_(outlet.leaf.positions[0]),
        is_optional_(!outlet.leaf.field->required),
        pages_(outlet) {
    if (properties_.dictionary_enabled(metadata_.descr()->path())) dictionary_.emplace();
  }

  Result<int64_t> Write(const arrow::RecordBatch& batch) override {
    // Few enough to stay in the processor's nearest cache.
    constexpr int64_t kRowsAtOnce = 1024;
    const ArrayPtr array = batch.column(column_);
    if (!is_optional_ && array->null_count() > 0) return Internal("a required column has nulls");
    int64_t nans = 0;
    for (int64_t first = 0; first < array->length();) {
      const int64_t count =
          std::min({kRowsAtOnce, array->length() - first, properties_.max_rows_per_page() - page_.rows});
      const std::span<const Cell> cells = CellsOf(*array, first, count, open_.cells);
      if constexpr (std::is_floating_point_v<Cell>)
        nans += std::ranges::count_if(cells, [](Cell cell) { return std::isnan(cell); });
      AddLevels(*array, first, count, count - std::ssize(cells));
      AddCells(cells);
      first += count;
      if (dictionary_ && std::ssize(dictionary_->plain()) >= properties_.dictionary_pagesize_limit()) {
        TRY(EndDictionary());
      } else if (page_.rows == properties_.max_rows_per_page() ||
                 page_bytes() >= properties_.data_pagesize()) {
        TRY(EndPage());
      }
    }
    return nans;
  }

  Status Finish() override { return dictionary_ ? EndDictionary() : EndPage(); }

  Result<int64_t> Close() override {
    if (const parquet::EncodedStatistics statistics = StatisticsOf(chunk_); statistics.is_set())
      metadata_.SetStatistics(statistics);
    return pages_.Close();
  }

  // What is not yet compressed is counted as if it will shrink by half.
  int64_t size() const override {
    return pages_.bytes() + ((page_bytes() + (dictionary_ ? std::ssize(dictionary_->plain()) : 0)) / 2);
  }
  int64_t memory() const override {
    return pages_.bytes() +
           static_cast<int64_t>(open_.memory() + (dictionary_ ? 2 * dictionary_->memory() : 0));
  }

 private:
  unsigned index_bits() const { return std::bit_width(std::max<size_t>(dictionary_->size(), 2) - 1); }
  int64_t page_bytes() const {
    return dictionary_ ? std::ssize(open_.indices) * index_bits() / 8 : std::ssize(open_.plain);
  }

  // A page has no levels until it has a null.
  void AddLevels(const arrow::Array& array, int64_t first, int64_t count, int64_t nulls) {
    page_.nulls += nulls;
    if (page_.nulls > 0) {
      open_.levels.resize(page_.rows, 1);
      for (int64_t row = first; row < first + count; ++row)
        open_.levels.push_back(array.IsValid(row) ? 1 : 0);
    }
    page_.rows += count;
  }

  void AddCells(std::span<const Cell> cells) {
    if (!dictionary_) {
      AppendPlain(open_.plain, cells);
      return page_.bounds.Add(cells);
    }
    open_.indices.resize(open_.indices.size() + cells.size());
    open_.firsts.clear();
    dictionary_->Encode(cells, std::span(open_.indices).last(cells.size()).data(), open_.firsts);
    page_.bounds.Add(open_.firsts);
  }

  // After their length.
  std::string EncodedLevels() const {
    if (!is_optional_) return {};
    std::string runs;
    if (page_.nulls == 0) AppendRun(runs, 1, page_.rows, 1);
    AppendPackedRuns(runs, open_.levels, 1);
    std::string levels;
    AppendPlain<std::string_view>(levels, std::array{std::string_view(runs)});
    return levels;
  }

  // Java's test, on a chunk's first page. A partition may have far fewer repeats than the write's sample.
  void DropDictionaryIfUseless() {
    int64_t plain_bytes = 0;
    for (const uint32_t index : open_.indices) plain_bytes += std::ssize(dictionary_->PlainAt(index));
    if (std::ssize(dictionary_->plain()) + page_bytes() <= plain_bytes) return;
    for (const uint32_t index : open_.indices) open_.plain += dictionary_->PlainAt(index);
    dictionary_.reset();
  }

  Status EndPage() {
    if (page_.rows == 0) return {};
    if (dictionary_ && chunk_.rows == 0) DropDictionaryIfUseless();
    std::string page = EncodedLevels();
    if (dictionary_) {
      page += static_cast<char>(index_bits());
      AppendPackedRuns(page, open_.indices, index_bits());
      dictionary_->EndPage();
    } else {
      page += open_.plain;
    }
    TRY(pages_.Add(page, page_.rows, dictionary_.has_value(), StatisticsOf(page_)));
    chunk_.rows += page_.rows;
    chunk_.nulls += page_.nulls;
    chunk_.bounds.Add(page_.bounds);
    page_ = {};
    open_.levels.clear();
    open_.indices.clear();
    open_.plain.clear();
    return {};
  }

  Status EndDictionary() {
    TRY(EndPage());
    if (dictionary_) pages_.SetDictionary(dictionary_->plain(), dictionary_->size());
    dictionary_.reset();
    return {};
  }

  parquet::EncodedStatistics StatisticsOf(const Tally<Cell>& tally) const {
    const parquet::ColumnDescriptor& column = *metadata_.descr();
    parquet::EncodedStatistics statistics;
    if (!properties_.statistics_enabled(column.path())) return statistics;
    statistics.set_null_count(tally.nulls).set_is_signed(column.sort_order() == parquet::SortOrder::SIGNED);
    statistics.all_null_value = tally.nulls == tally.rows;
    if (auto bounds = tally.bounds.Encoded()) {
      statistics.set_min(std::move(bounds->first)).set_max(std::move(bounds->second));
      statistics.is_min_value_exact = statistics.is_max_value_exact = true;
    }
    statistics.ApplyStatSizeLimits(properties_.max_statistics_size(column.path()));
    return statistics;
  }

  const parquet::WriterProperties& properties_;
  parquet::ColumnChunkMetaDataBuilder& metadata_;
  int column_;
  bool is_optional_;

  PageQueue pages_;
  Tally<Cell> chunk_;
  std::optional<CellDictionary<Cell>> dictionary_;  // Until it is full.

  Tally<Cell> page_;
  PageBuffers<Cell> open_;
};

}  // namespace

std::unique_ptr<ChunkWriter> MakeFlatChunkWriter(const ChunkOutlet& outlet) {
  const TypeId type = outlet.leaf.field->type.id;
  if (outlet.leaf.positions.size() > 1 || outlet.bloom_filter != nullptr) return nullptr;
  if (type == TypeId::kString || type == TypeId::kBinary)
    return std::make_unique<FlatChunkWriter<std::string_view>>(outlet);
  switch (outlet.metadata.descr()->physical_type()) {
    case parquet::Type::INT32: return std::make_unique<FlatChunkWriter<int32_t>>(outlet);
    case parquet::Type::INT64: return std::make_unique<FlatChunkWriter<int64_t>>(outlet);
    case parquet::Type::FLOAT: return std::make_unique<FlatChunkWriter<float>>(outlet);
    case parquet::Type::DOUBLE: return std::make_unique<FlatChunkWriter<double>>(outlet);
    default: return nullptr;
  }
}

}  // namespace bergy
