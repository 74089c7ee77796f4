// Avro's container file: a header, then compressed blocks of records.
//
// A file that bergy writes is sealed: its header holds a checksum of each block, seeded by the rest of
// the header. Other readers ignore it. See docs/format.md.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <memory>
#include "avro/avro_schema.h"
#include "avro/binary.h"
#include "base/compression.h"
#include "bergy/options.h"

namespace bergy {

// Builds a file in memory, or hands it out piece by piece.
class AvroWriter {
 public:
  explicit AvroWriter(Codec codec);

  Status Add(std::string_view record);
  // About the file's size, less its header.
  int64_t size() const { return compressed_bytes_; }
  // The whole file, sealed.
  Result<std::string> Finish(std::string_view schema, Properties header) &&;

  // A file too large to hold is this, then what TakeBlocks gives. It is not sealed.
  std::string Header(std::string_view schema, Properties header) const;
  std::string TakeBlocks();
  Status EndBlock();

 private:
  Properties WithStandardKeys(std::string_view schema, Properties header) const;

  std::string marker_;
  Codec codec_;
  std::string open_block_;
  int64_t open_records_ = 0;
  std::vector<std::string> blocks_;  // Each with its count and length, without the marker.
  int64_t compressed_bytes_ = 0;
};

// Whole blocks as they are in the file, which any thread may decode.
struct AvroChunk {
  std::string bytes;
  int64_t first_block = 0;
  int64_t first_record = 0;
};

// Reads a file front to back, a bounded piece at a time.
class AvroReader {
 public:
  using ReadRangeFunction = std::function<Result<std::string>(int64_t offset, int64_t length)>;
  // Takes a block's inflated bytes, the position of its first record in the file, and how many it has.
  using BlockVisitor = std::function<Status(std::string_view bytes, int64_t first_record, int64_t records)>;

  // `memory_limit` is for a file of rows: see MostInflated.
  static Result<AvroReader> Open(int64_t size, ReadRangeFunction read, int64_t memory_limit = 0);

  const AvroType& schema() const { return *schema_; }
  const Properties& header() const { return header_; }
  bool is_sealed() const { return block_checksums_.has_value(); }
  int64_t records_seen() const { return next_record_; }
  bool AtEnd() const { return offset_ == size_ && buffer_.empty(); }

  // For one thread at a time, until AtEnd. It ends with the block that reaches either number.
  Result<AvroChunk> NextChunk(int64_t most_blocks = INT64_MAX, int64_t most_records = INT64_MAX);
  // For any number of threads, also beside NextChunk.
  Status ForEachBlock(const AvroChunk& chunk, const BlockVisitor& visit) const;

 private:
  Status ReadHeader();
  Status ReadSeal();
  Status ReadMore(int64_t at_least);
  Status CheckComplete() const;

  ReadRangeFunction read_;
  int64_t size_ = 0;
  int64_t memory_limit_ = 0;
  int64_t offset_ = 0;  // Of the first byte that is not in or before the buffer.
  std::string buffer_;
  int64_t next_block_ = 0;
  int64_t next_record_ = 0;

  Properties header_;
  std::shared_ptr<const AvroType> schema_;
  Codec codec_ = Codec::kNone;
  std::string marker_;
  uint64_t seed_ = 0;
  std::optional<std::string> block_checksums_;
};

// Calls `read(decoder, position in the file)` for each record, and checks that they fill their blocks.
template <typename Read>
Status ReadRecords(const AvroReader& reader, const AvroChunk& chunk, const Read& read) {
  return reader.ForEachBlock(chunk, [&](std::string_view bytes, int64_t first, int64_t count) -> Status {
    AvroDecoder decoder(bytes);
    if (count > std::ssize(bytes) + AvroDecoder::kMostEmptyItems)
      return Corrupt("a block claims {} records in {} bytes", count, bytes.size());
    for (int64_t position = first; position < first + count; ++position) {
      TRY(read(decoder, position));
      if (!decoder.ok()) return Corrupt("record {} is damaged", position + 1);
    }
    return decoder.remaining() == 0 ? Status()
                                    : Corrupt("the block after record {} has bytes left over", first);
  });
}

}  // namespace bergy
