#include "datafile/page_source.h"

#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/exception.h>

#include <algorithm>
#include <cstring>

#include "base/compression.h"
#include "base/hash.h"
#include "base/limits.h"
#include "datafile/page_header.h"

namespace bergy {
namespace {

// Without the old contents.
std::span<char> Resized(BufferPtr& buffer, int64_t size) {
  if (!buffer || buffer->size() < size) buffer = Allocate(size + (buffer ? size / 4 : 0));
  return {buffer->mutable_data_as<char>(), static_cast<size_t>(size)};
}

// Reads a range of a file front to back, a little ahead.
class RangeWindow {
 public:
  explicit RangeWindow(std::shared_ptr<const InputFile> input) : input_(std::move(input)) {}

  void MoveTo(ByteRange range) {
    unread_ = range;
    held_ = {};
  }
  int64_t position() const { return unread_.begin - std::ssize(held_); }
  int64_t left() const { return unread_.end - position(); }

  // At least so many bytes, or all that are left. They last until the next call.
  Result<std::string_view> Peek(int64_t wanted) {
    constexpr int64_t kLeastRead = 64 << 10;
    constexpr int64_t kNextHeader = 1 << 10;
    if (std::ssize(held_) >= std::min(wanted, left())) return held_;
    const BufferPtr old = buffer_;
    const std::span<char> room =
        Resized(buffer_, std::min(std::max(wanted + kNextHeader, kLeastRead), left()));
    if (!held_.empty()) std::memmove(room.data(), held_.data(), held_.size());
    const std::span<char> fresh = room.subspan(held_.size());
    TRY(input_->ReadAt(std::exchange(unread_.begin, unread_.begin + std::ssize(fresh)), fresh));
    return held_ = std::string_view(room);
  }
  void Skip(int64_t peeked) { held_.remove_prefix(peeked); }

 private:
  std::shared_ptr<const InputFile> input_;
  ByteRange unread_;
  BufferPtr buffer_;
  std::string_view held_;
};

class PageSource final : public parquet::PageReader {
 public:
  // `pages` has no counts of rows if it is the whole chunk.
  PageSource(std::shared_ptr<const InputFile> input, const parquet::ColumnChunkMetaData& chunk,
             ChosenPages pages, bool is_always_compressed, int64_t memory_limit)
      : window_(std::move(input)),
        pages_(std::move(pages)),
        codec_(chunk.compression()),
        is_always_compressed_(is_always_compressed),
        memory_limit_(memory_limit),
        values_left_(chunk.num_values()) {}

  std::shared_ptr<parquet::Page> NextPage() override {
    Result<std::shared_ptr<parquet::Page>> page = Next();
    if (!page) throw parquet::ParquetStatusException(ToArrow(page.error()));
    return *std::move(page);
  }
  void set_max_page_header_size(uint32_t /*size*/) override {}

 private:
  Result<std::shared_ptr<parquet::Page>> Next() {
    while (values_left_ > 0 && (window_.left() > 0 || next_range_ < pages_.bytes.size())) {
      if (window_.left() == 0) window_.MoveTo(pages_.bytes[next_range_++]);
      const int64_t start = window_.position();
      Result<std::shared_ptr<parquet::Page>> page = ReadPage();
      if (FailedWith(page, ErrorKind::kCorrupt))
        return At(std::format("the page at byte {}", start), std::move(page));
      if (!page || *page) return page;
    }
    return nullptr;
  }

  // Null for a kind that holds no values.
  Result<std::shared_ptr<parquet::Page>> ReadPage() {
    const PageHeader header = TRY(ReadHeader());
    if (header.stored_bytes > window_.left()) return Corrupt("it goes past the end of its column");
    const std::string_view stored = TRY(window_.Peek(header.stored_bytes)).substr(0, header.stored_bytes);
    window_.Skip(header.stored_bytes);
    if (header.crc && Crc32(stored) != *header.crc) return Corrupt("it fails its CRC checksum");
    switch (header.type) {
      case parquet::PageType::DICTIONARY_PAGE: {
        const BufferPtr plain = TRY(Inflated(header, stored));
        // The library makes room for them before it reads any. Only one value can have no bytes.
        if (header.values > plain->size() + 1) return Corrupt("it has more values than bytes");
        return std::make_shared<parquet::DictionaryPage>(plain, header.values, header.encoding);
      }
      case parquet::PageType::DATA_PAGE:
        TRY(CountValues(header));
        return std::make_shared<parquet::DataPageV1>(TRY(Inflated(header, stored)), header.values,
                                                     header.encoding, header.definition_encoding,
                                                     header.repetition_encoding, header.plain_bytes);
      case parquet::PageType::DATA_PAGE_V2:
        TRY(CountValues(header));
        return std::make_shared<parquet::DataPageV2>(
            TRY(Inflated(header, stored)), header.values, header.nulls, header.rows, header.encoding,
            header.definition_bytes, header.repetition_bytes, header.plain_bytes);
      default: return nullptr;
    }
  }

  // A header does not say how long it is, and may hold long bounds.
  Result<PageHeader> ReadHeader() {
    for (int64_t wanted = 64;;) {
      const std::string_view bytes = TRY(window_.Peek(wanted));
      if (const std::optional<PageHeader> header = ParsePageHeader(bytes)) {
        window_.Skip(header->own_bytes);
        return *header;
      }
      if (std::ssize(bytes) >= std::min<int64_t>(window_.left(), parquet::kDefaultMaxPageHeaderSize))
        return Corrupt("its header is damaged");
      wanted = 2 * std::ssize(bytes);
    }
  }

  // An index that is wrong about a page's rows would put this column out of step with the others.
  Status CountValues(const PageHeader& header) {
    values_left_ -= header.values;
    if (pages_.page_rows.empty()) return {};
    const size_t page = next_page_++;
    if (page < pages_.page_rows.size() && pages_.page_rows[page] == header.values) return {};
    return Corrupt("the page index has another count of its rows");
  }

  // Lasts until the next page is read.
  Result<BufferPtr> Inflated(const PageHeader& header, std::string_view stored) {
    if (codec_ == parquet::Compression::UNCOMPRESSED || !(header.is_compressed || is_always_compressed_))
      return std::make_shared<arrow::Buffer>(stored);
    if (header.plain_bytes > MostInflated(header.stored_bytes, memory_limit_))
      return InflatesTooFar(header.stored_bytes, memory_limit_);
    const std::span<char> plain = Resized(plain_, header.plain_bytes);
    const size_t levels = stored.copy(plain.data(), header.definition_bytes + header.repetition_bytes);
    if (levels < plain.size()) TRY(Inflate(stored.substr(levels), plain.subspan(levels)));
    return arrow::SliceBuffer(plain_, 0, header.plain_bytes);
  }

  Status Inflate(std::string_view stored, std::span<char> plain) {
    // The library would set zstd up anew for each page. Its gzip is slow, but also reads streams that are
    // joined.
    if (codec_ == parquet::Compression::ZSTD && InflatesExactly(Codec::kZstd, stored, plain)) return {};
    if (codec_ == parquet::Compression::GZIP && InflatesExactly(Codec::kGzip, stored, plain)) return {};
    if (!inflater_) inflater_ = parquet::GetCodec(codec_);
    const arrow::Result<int64_t> size =
        inflater_->Decompress(std::ssize(stored), reinterpret_cast<const uint8_t*>(stored.data()),
                              std::ssize(plain), reinterpret_cast<uint8_t*>(plain.data()));
    if (!size.ok()) return Corrupt("{}", size.status().message());
    return *size == std::ssize(plain) ? Status()
                                      : Corrupt("it inflates to {} bytes, not {}", *size, plain.size());
  }

  RangeWindow window_;
  ChosenPages pages_;
  parquet::Compression::type codec_;
  bool is_always_compressed_;
  int64_t memory_limit_;
  std::unique_ptr<arrow::util::Codec> inflater_;
  BufferPtr plain_;

  int64_t values_left_;
  size_t next_range_ = 0;
  size_t next_page_ = 0;
};

struct PagedFile {
  std::shared_ptr<const InputFile> input;
  std::shared_ptr<parquet::FileMetaData> metadata;
  int64_t memory_limit;
  std::map<int, ChosenPages> chosen;
  parquet::ReaderProperties properties{Pool()};
};

class PagedRowGroup final : public parquet::RowGroupReader::Contents {
 public:
  PagedRowGroup(std::shared_ptr<const PagedFile> file, int index)
      : file_(std::move(file)), metadata_(file_->metadata->RowGroup(index)) {}

  std::unique_ptr<parquet::PageReader> GetColumnPageReader(int leaf) override {
    using Version = parquet::ApplicationVersion;
    const Version& writer = file_->metadata->writer_version();
    const auto chunk = metadata_->ColumnChunk(leaf);
    ByteRange whole = BytesOfChunk(*chunk, *file_->input);
    // The first parquet-mr left the dictionary's header out of a chunk's size.
    if (writer.VersionLt(Version::PARQUET_816_FIXED_VERSION()))
      whole.end = std::min(whole.end + 100, file_->input->size());
    // The first parquet-cpp said of compressed pages that they were not.
    return std::make_unique<PageSource>(
        file_->input, *chunk, file_->chosen.contains(leaf) ? file_->chosen.at(leaf) : ChosenPages{{whole}},
        writer.VersionLt(Version::PARQUET_CPP_10353_FIXED_VERSION()), file_->memory_limit);
  }
  const parquet::RowGroupMetaData* metadata() const override { return metadata_.get(); }
  const parquet::ReaderProperties* properties() const override { return &file_->properties; }

 private:
  std::shared_ptr<const PagedFile> file_;
  std::unique_ptr<parquet::RowGroupMetaData> metadata_;
};

class PagedContents final : public parquet::ParquetFileReader::Contents {
 public:
  explicit PagedContents(PagedFile file) : file_(std::make_shared<const PagedFile>(std::move(file))) {}

  std::shared_ptr<parquet::RowGroupReader> GetRowGroup(int index) override {
    return std::make_shared<parquet::RowGroupReader>(std::make_unique<PagedRowGroup>(file_, index));
  }
  std::shared_ptr<parquet::FileMetaData> metadata() const override { return file_->metadata; }
  void Close() override {}
  std::shared_ptr<parquet::PageIndexReader> GetPageIndexReader() override { return nullptr; }
  parquet::BloomFilterReader& GetBloomFilterReader() override {
    throw parquet::ParquetException("a reader of pages has no bloom filters");
  }

 private:
  std::shared_ptr<const PagedFile> file_;
};

}  // namespace

ByteRange BytesOfChunk(const parquet::ColumnChunkMetaData& chunk, const InputFile& input) {
  const int64_t begin = std::clamp<int64_t>(StartOfChunk(chunk), 0, input.size());
  return {begin, begin + std::clamp<int64_t>(chunk.total_compressed_size(), 0, input.size() - begin)};
}

int64_t StartOfChunk(const parquet::ColumnChunkMetaData& chunk) {
  const int64_t dictionary = chunk.has_dictionary_page() ? chunk.dictionary_page_offset() : 0;
  return dictionary > 0 ? std::min(dictionary, chunk.data_page_offset()) : chunk.data_page_offset();
}

std::unique_ptr<parquet::ParquetFileReader> ReaderOfPages(std::shared_ptr<const InputFile> input,
                                                          std::shared_ptr<parquet::FileMetaData> metadata,
                                                          int64_t memory_limit,
                                                          std::map<int, ChosenPages> chosen) {
  auto reader = std::make_unique<parquet::ParquetFileReader>();
  reader->Open(std::make_unique<PagedContents>(
      PagedFile{std::move(input), std::move(metadata), memory_limit, std::move(chosen)}));
  return reader;
}

}  // namespace bergy
