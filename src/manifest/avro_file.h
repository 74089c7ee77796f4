// What reading manifests and reading lists share.
#pragma once

#include "avro/binary.h"
#include "avro/container.h"
#include "storage/storage.h"

namespace bergy {

// `required` are fields that the file's records must have, at any depth.
Result<AvroReader> OpenAvro(Storage& storage, const std::string& location, std::span<const Field> required);

// Calls `read(field id, type)` for each field of a record that is not null. It returns false for a field
// that it does not want, which is then skipped.
template <typename Read>
void ReadFields(AvroDecoder& decoder, const AvroType& record, const Read& read) {
  if (record.kind != AvroType::Kind::kRecord) decoder.Fail();
  for (const AvroType& field : record.children) {
    const AvroType& type = decoder.Branch(field);
    if (type.kind != AvroType::Kind::kNull && !read(field.field_id, type)) decoder.Skip(type);
  }
}

// Calls `read(type)` for each item of an array.
template <typename Read>
void ReadItems(AvroDecoder& decoder, const AvroType& array, const Read& read) {
  if (array.kind != AvroType::Kind::kArray) decoder.Fail();
  while (int64_t count = decoder.ItemCount()) {
    for (; count > 0 && decoder.ok(); --count) read(decoder.Branch(array.children[0]));
  }
}

// Calls `read(decoder, position in the file)` for each record, and checks that they fill their blocks.
template <typename Read>
Status ReadRecords(const AvroReader& reader, const AvroChunk& chunk, const Read& read) {
  return reader.ForEachBlock(chunk, [&](std::string_view bytes, int64_t first, int64_t count) -> Status {
    AvroDecoder decoder(bytes);
    for (int64_t position = first; position < first + count; ++position) {
      TRY(read(decoder, position));
      if (!decoder.ok()) return Corrupt("record {} is damaged", position + 1);
    }
    return decoder.remaining() == 0 ? Status()
                                    : Corrupt("the block after record {} has bytes left over", first);
  });
}

}  // namespace bergy
