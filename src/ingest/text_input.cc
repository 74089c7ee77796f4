#include "ingest/text_input.h"

#include <arrow/buffer.h>
#include <arrow/io/compressed.h>
#include <arrow/util/compression.h>
#include <iconv.h>

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "columns/batches.h"

namespace bergy {
namespace {

constexpr int64_t kTextChunkBytes = 512 << 10;

arrow::Compression::type CompressionOf(std::string_view start) {
  if (start.starts_with("\x1F\x8B")) return arrow::Compression::GZIP;
  if (start.starts_with("\x28\xB5\x2F\xFD")) return arrow::Compression::ZSTD;
  if (start.starts_with("BZh") && start.contains("1AY&SY")) return arrow::Compression::BZ2;
  return start.starts_with("\x04\x22\x4D\x18") ? arrow::Compression::LZ4_FRAME
                                               : arrow::Compression::UNCOMPRESSED;
}

// Takes a byte order mark off the text, and returns the encoding that the text is in.
std::string TakeEncoding(std::string& start, const std::string& given) {
  using namespace std::string_view_literals;
  for (const auto& [mark, name] : {std::pair{"\xEF\xBB\xBF"sv, "UTF-8"},
                                   {"\xFF\xFE\0\0"sv, "UTF-32LE"},
                                   {"\0\0\xFE\xFF"sv, "UTF-32BE"},
                                   {"\xFF\xFE"sv, "UTF-16LE"},
                                   {"\xFE\xFF"sv, "UTF-16BE"}}) {
    if (!start.starts_with(mark)) continue;
    start.erase(0, mark.size());
    return name;
  }
  if (!given.empty()) return EqualsIgnoreCase(given, "latin-1") ? "LATIN1" : Upper(given);
  // No header or JSON starts with a zero byte, unless each character is two bytes.
  if (start.size() >= 2 && (start[0] == 0) != (start[1] == 0)) return start[0] == 0 ? "UTF-16BE" : "UTF-16LE";
  return "UTF-8";
}

}  // namespace

class TextInput::FileStream final : public arrow::io::InputStream {
 public:
  explicit FileStream(std::shared_ptr<InputFile> file) : file_(std::move(file)) {}

  arrow::Result<int64_t> Read(int64_t length, void* out) override {
    length = std::min(length, file_->size() - position_);
    const Status read = file_->ReadAt(std::exchange(position_, position_ + length),
                                      {static_cast<char*>(out), static_cast<size_t>(length)});
    return read ? arrow::Result<int64_t>(length) : ToArrow(read.error());
  }

  arrow::Result<BufferPtr> Read(int64_t length) override {
    const BufferPtr buffer = Allocate(length);
    return Read(length, buffer->mutable_data()).Map([&](int64_t count) {
      return arrow::SliceBuffer(buffer, 0, count);
    });
  }

  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  std::shared_ptr<InputFile> file_;
  int64_t position_ = 0;
};

struct TextInput::Decoder {
  std::unique_ptr<arrow::util::Codec> codec;
  std::shared_ptr<arrow::io::InputStream> bytes;
  std::string encoding;
  std::shared_ptr<void> converter;  // Null for UTF-8.
  int64_t line = 1;
};

Result<TextInput> TextInput::Open(std::shared_ptr<InputFile> file, const std::string& encoding) {
  const auto compression = CompressionOf(TRY(ReadRange(*file, 0, std::min<int64_t>(file->size(), 10))));
  TextInput input;
  input.file_ = std::make_shared<FileStream>(std::move(file));
  input.decoder_ = std::make_shared<Decoder>(nullptr, input.file_);
  Decoder& decoder = *input.decoder_;
  if (compression != arrow::Compression::UNCOMPRESSED) {
    decoder.codec = TRY(FromArrow(arrow::util::Codec::Create(compression)));
    decoder.bytes =
        TRY(FromArrow(arrow::io::CompressedInputStream::Make(decoder.codec.get(), input.file_, Pool())));
  }
  input.pending_ = TRY(input.ReadBytes());
  decoder.encoding = TakeEncoding(input.pending_, encoding);
  if (decoder.encoding == "UTF-8" || decoder.encoding == "UTF8") return input;
  iconv_t converter = iconv_open("UTF-8", decoder.encoding.c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1)
    return Invalid("unknown encoding {}; try windows-1252, latin1 or utf-16", Excerpt(encoding));
  decoder.converter = std::shared_ptr<void>(converter, iconv_close);
  return input;
}

int64_t TextInput::bytes_read() const { return file_->Tell().ValueOr(0); }

Result<std::string> TextInput::ReadBytes() {
  std::string bytes(kTextChunkBytes, '\0');
  bytes.resize(TRY(FromArrow(decoder_->bytes->Read(kTextChunkBytes, bytes.data()))));
  return bytes;
}

Result<std::string> TextInput::Read() {
  if (!decoder_->converter) return pending_.empty() ? ReadBytes() : std::exchange(pending_, {});
  while (true) {
    const std::string more = TRY(ReadBytes());
    pending_ += more;
    std::string text = TRY(Transcode(more.empty()));
    if (!text.empty() || more.empty()) return text;
  }
}

Result<std::string> TextInput::Transcode(bool at_end) {
  std::string text(4 * pending_.size(), '\0');
  char* in = pending_.data();
  char* out = text.data();
  size_t in_left = pending_.size();
  size_t out_left = text.size();
  const bool failed =
      iconv(decoder_->converter.get(), &in, &in_left, &out, &out_left) == static_cast<size_t>(-1);
  const bool is_split_character = failed && errno == EINVAL && !at_end;
  text.resize(text.size() - out_left);
  decoder_->line += std::ranges::count(text, '\n');
  if (failed && !is_split_character)
    return Invalid("line {}: the text is not valid {}", decoder_->line, decoder_->encoding);
  pending_.erase(0, pending_.size() - in_left);
  return text;
}

Status CheckUtf8(std::string_view text, int64_t first_line) {
  if (IsValidUtf8(text)) return {};
  for (const std::string& line : Split(text, '\n')) {
    if (!IsValidUtf8(line)) {
      return Invalid("line {}: {} is not UTF-8; name the file's encoding, as in --encoding windows-1252",
                     first_line, Excerpt(line));
    }
    ++first_line;
  }
  return {};
}

}  // namespace bergy
