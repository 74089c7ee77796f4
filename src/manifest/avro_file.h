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

// In a sealed file's header. It tells one sound file from another that was put in its place.
inline constexpr std::string_view kOwnNameKey = "bergy.file-name";

}  // namespace bergy
