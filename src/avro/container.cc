#include "avro/container.h"

#include <algorithm>
#include <array>
#include <bit>

#include <ranges>
#include "avro/binary.h"
#include "base/hash.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/world.h"

namespace bergy {
namespace {

constexpr std::string_view kAvroMagic = "Obj\x01";
constexpr int64_t kMarkerBytes = 16;
constexpr size_t kBlockBytes = 64 << 10;
constexpr int64_t kChunkBytes = 512 << 10;

// In hexadecimal: the file's marker, the seed, then each block's checksum.
constexpr std::string_view kSealKey = "bergy.seal";
constexpr size_t kChecksumDigits = 16;

constexpr auto kAvroCodecs = std::to_array<std::pair<Codec, std::string_view>>({{Codec::kNone, "null"},
                                                                                {Codec::kDeflate, "deflate"},
                                                                                {Codec::kSnappy, "snappy"},
                                                                                {Codec::kZstd, "zstandard"},
                                                                                {Codec::kBzip2, "bzip2"},
                                                                                {Codec::kXz, "xz"}});

std::string ChecksumDigits(uint64_t checksum) { return std::format("{:016x}", checksum); }

uint64_t SeedOf(const Properties& header) {
  uint64_t seed = 0;
  for (const auto& [key, value] : header) {
    if (key != kSealKey) seed = Checksum(value, Checksum(key, seed));
  }
  return seed;
}

// What follows a snappy block.
std::string BigEndianCrc(std::string_view bytes) {
  const uint32_t crc = std::byteswap(Crc32(bytes));
  return {reinterpret_cast<const char*>(&crc), sizeof crc};
}

Result<std::string_view> InflateBlock(Codec codec, std::string_view bytes, std::string& scratch,
                                      int64_t allowed) {
  if (codec != Codec::kSnappy) return Decompress(codec, bytes, scratch, allowed);
  const size_t end = bytes.size() - std::min<size_t>(bytes.size(), 4);
  const std::string_view inflated = TRY(Decompress(codec, bytes.substr(0, end), scratch, allowed));
  if (BigEndianCrc(inflated) != bytes.substr(end)) return Corrupt("an Avro block fails its CRC");
  return inflated;
}

// A table's manifests share a few schemas, and parsing one costs more than reading a small manifest.
Result<std::shared_ptr<const AvroType>> RecentSchema(const std::string& json) {
  constexpr size_t kMostSchemas = 8;
  constexpr size_t kLongestText = 65'536;
  thread_local std::map<std::string, std::shared_ptr<const AvroType>> recent;
  if (const auto found = recent.find(json); found != recent.end()) return found->second;
  auto schema = std::make_shared<const AvroType>(TRY(ParseAvroSchema(json)));
  if (recent.size() == kMostSchemas) recent.clear();
  if (json.size() <= kLongestText) recent.emplace(json, schema);
  return schema;
}

}  // namespace

AvroWriter::AvroWriter(Codec codec) : marker_(RandomBytes(kMarkerBytes)), codec_(codec) {}

Status AvroWriter::Add(std::string_view record) {
  open_block_ += record;
  ++open_records_;
  return open_block_.size() < kBlockBytes ? Status() : EndBlock();
}

Status AvroWriter::EndBlock() {
  if (open_records_ == 0) return {};
  std::string compressed = TRY(Compress(codec_, open_block_));
  if (codec_ == Codec::kSnappy) compressed += BigEndianCrc(open_block_);
  std::string& block = blocks_.emplace_back();
  PutLong(block, std::exchange(open_records_, 0));
  PutBytes(block, compressed);
  compressed_bytes_ += std::ssize(block) + kMarkerBytes;
  open_block_.clear();
  return {};
}

Properties AvroWriter::WithStandardKeys(std::string_view schema, Properties header) const {
  header["avro.schema"] = schema;
  for (const auto& [codec, name] : kAvroCodecs) {
    if (codec == codec_) header["avro.codec"] = name;
  }
  return header;
}

std::string AvroWriter::Header(std::string_view schema, Properties header) const {
  header = WithStandardKeys(schema, std::move(header));
  std::string bytes(kAvroMagic);
  PutLong(bytes, std::ssize(header));
  for (const auto& [key, value] : header) {
    PutBytes(bytes, key);
    PutBytes(bytes, value);
  }
  PutLong(bytes, 0);
  return bytes + marker_;
}

std::string AvroWriter::TakeBlocks() {
  std::string bytes;
  for (const std::string& block : std::exchange(blocks_, {})) bytes.append(block).append(marker_);
  return bytes;
}

Result<std::string> AvroWriter::Finish(std::string_view schema, Properties header) && {
  TRY(EndBlock());
  const uint64_t seed = SeedOf(WithStandardKeys(schema, header));
  std::string& seal = header[std::string(kSealKey)] = ToHex(marker_) + ChecksumDigits(seed);
  for (const std::string& block : blocks_) seal += ChecksumDigits(Checksum(block, seed));
  return Header(schema, std::move(header)) + TakeBlocks();
}

Result<AvroReader> AvroReader::Open(int64_t size, ReadRangeFunction read, int64_t memory_limit) {
  AvroReader reader;
  reader.read_ = std::move(read);
  reader.size_ = size;
  reader.memory_limit_ = memory_limit;
  TRY(reader.ReadHeader());
  TRY(reader.ReadSeal());
  TRY(reader.CheckComplete());
  reader.schema_ = TRY(RecentSchema(reader.header_["avro.schema"]));
  const std::string& name = reader.header_.try_emplace("avro.codec", "null").first->second;
  const auto* const codec =
      std::ranges::find(kAvroCodecs, name, [](const auto& pair) { return pair.second; });
  if (codec == kAvroCodecs.end()) return Unsupported("the Avro codec {} is not supported", Excerpt(name));
  reader.codec_ = codec->first;
  return reader;
}

Status AvroReader::ReadMore(int64_t at_least) {
  if (offset_ == size_) return Corrupt("the Avro file is cut short, or damaged, at {} bytes", size_);
  const int64_t length = std::min(std::max(at_least, kChunkBytes), size_ - offset_);
  std::string more = TRY(read_(offset_, length));
  buffer_ = buffer_.empty() ? std::move(more) : std::move(buffer_) + more;
  offset_ += length;
  return {};
}

Status AvroReader::ReadHeader() {
  while (std::ssize(buffer_) < kMaxAvroHeaderBytes) {
    TRY(ReadMore(std::ssize(buffer_)));
    if (buffer_.starts_with(kEncryptedMagic))
      return Unsupported("the file is encrypted, which is not supported");
    if (!buffer_.starts_with(kAvroMagic)) return Corrupt("this is not an Avro file");
    AvroDecoder decoder(std::string_view(buffer_).substr(kAvroMagic.size()));
    header_.clear();
    while (int64_t count = decoder.ItemCount()) {
      for (; count > 0 && decoder.ok(); --count) {
        const std::string key(decoder.Bytes());
        header_[key] = decoder.Bytes();
      }
    }
    marker_ = decoder.Fixed(kMarkerBytes);
    if (!decoder.ok()) continue;
    buffer_.erase(0, buffer_.size() - decoder.remaining());
    return {};
  }
  return Corrupt("the Avro header does not end within {}", FormatByteSize(kMaxAvroHeaderBytes));
}

Status AvroReader::ReadSeal() {
  const auto seal = header_.find(kSealKey);
  const std::string own_marker = ToHex(marker_);
  const auto has_marker = [&](const auto& pair) { return pair.second.starts_with(own_marker); };
  if (seal == header_.end())
    return std::ranges::any_of(header_, has_marker) ? Corrupt("the Avro header fails its checksum")
                                                    : Status();
  if (!has_marker(*seal)) {
    // A tool that rewrites a file may copy its header, but draws a new marker. Damage leaves it much the
    // same.
    const auto alike =
        std::ranges::count_if(std::views::zip(own_marker, seal->second),
                              [](const auto& digits) { return std::get<0>(digits) == std::get<1>(digits); });
    return alike >= kMarkerBytes * 3 / 2 ? Corrupt("the Avro header fails its checksum") : Status();
  }
  seed_ = SeedOf(header_);
  const std::string_view checksums = std::string_view(seal->second).substr(own_marker.size());
  if (!checksums.starts_with(ChecksumDigits(seed_))) return Corrupt("the Avro header fails its checksum");
  block_checksums_ = checksums.substr(kChecksumDigits);
  return {};
}

Status AvroReader::CheckComplete() const {
  if (!AtEnd() || !block_checksums_ || block_checksums_->size() == next_block_ * kChecksumDigits) return {};
  return Corrupt("the Avro file has {} of its {} blocks; was it cut short?", next_block_,
                 block_checksums_->size() / kChecksumDigits);
}

Result<AvroChunk> AvroReader::NextChunk(int64_t most_blocks, int64_t most_records) {
  AvroChunk chunk{.first_block = next_block_, .first_record = next_record_};
  if (std::ssize(buffer_) < kChunkBytes / 2 && offset_ < size_) TRY(ReadMore(0));
  std::string_view rest = buffer_;
  while (next_block_ - chunk.first_block < most_blocks && next_record_ - chunk.first_record < most_records) {
    AvroDecoder decoder(rest);
    const int64_t records = decoder.Long();
    const int64_t length = decoder.Long();
    if (records < 0 || records > kMaxAvroBlockRecords || length < 0 || length > size_) {
      return Corrupt("Avro block {} has an impossible size; is the file cut short?", next_block_ + 1);
    }
    decoder.Fixed(length);
    const std::string_view marker = decoder.Fixed(kMarkerBytes);
    if (decoder.ok()) {
      if (marker != marker_)
        return Corrupt("Avro block {} does not end in the file's marker", next_block_ + 1);
      ++next_block_;
      next_record_ += records;
      rest = decoder.rest();
    } else if (next_block_ > chunk.first_block) {
      break;
    } else {
      TRY(ReadMore(length + (2 * kMarkerBytes) - std::ssize(buffer_)));
      rest = buffer_;
    }
  }
  chunk.bytes = std::exchange(buffer_, std::string(rest));
  chunk.bytes.resize(chunk.bytes.size() - buffer_.size());
  TRY(CheckComplete());
  return chunk;
}

Status AvroReader::ForEachBlock(const AvroChunk& chunk, const BlockVisitor& visit) const {
  std::string scratch;
  AvroDecoder decoder(chunk.bytes);
  int64_t first_record = chunk.first_record;
  for (int64_t block = chunk.first_block; decoder.remaining() > 0; ++block) {
    const std::string_view start = decoder.rest();
    const int64_t records = decoder.Long();
    const std::string_view compressed = decoder.Bytes();
    if (block_checksums_) {
      const uint64_t checksum = Checksum(start.substr(0, start.size() - decoder.remaining()), seed_);
      const size_t at = std::min(block * kChecksumDigits, block_checksums_->size());
      if (block_checksums_->compare(at, kChecksumDigits, ChecksumDigits(checksum)) != 0) {
        return Corrupt("Avro block {} fails its checksum", block + 1);
      }
    }
    decoder.Fixed(kMarkerBytes);
    TRY(visit(TRY(InflateBlock(codec_, compressed, scratch, memory_limit_)), first_record, records));
    first_record += records;
  }
  return {};
}

}  // namespace bergy
