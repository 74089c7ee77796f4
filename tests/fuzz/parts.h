// An input of several parts, each of which can grow and shrink by itself.
//
// An Avro file is taken apart into its schema and its records, so that no length, codec or checksum stands
// between a mutation and the decoder.
#pragma once

#include <ranges>

#include "avro/container.h"
#include "base/text.h"
#include "support.h"

namespace bergy {

inline constexpr std::string_view kPartMark = "\n~~~\n";

inline std::vector<std::string> PartsOf(std::string_view input) {
  return std::ranges::to<std::vector<std::string>>(std::views::split(input, kPartMark));
}

// The schema, and a part that has the number of records in its first byte.
inline std::vector<std::string> AvroParts(const std::string& file) {
  AvroReader reader =
      Must(AvroReader::Open(std::ssize(file), [&](int64_t offset, int64_t length) -> Result<std::string> {
        return file.substr(offset, length);
      }));
  std::string records;
  while (!reader.AtEnd()) {
    Must(reader.ForEachBlock(Must(reader.NextChunk()), [&](std::string_view bytes, int64_t, int64_t) {
      records += bytes;
      return Status();
    }));
  }
  return {reader.header().at("avro.schema"), static_cast<char>(reader.records_seen()) + records};
}

inline std::string AvroFileOf(std::string_view schema, std::string_view counted_records) {
  std::string file = AvroWriter(Codec::kNone).Header(schema, {});
  if (counted_records.empty()) return file;
  const std::string marker = file.substr(file.size() - 16);
  PutLong(file, static_cast<uint8_t>(counted_records[0]));
  PutBytes(file, counted_records.substr(1));
  return file + marker;
}

}  // namespace bergy
