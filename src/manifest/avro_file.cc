#include "manifest/avro_file.h"

#include <algorithm>

namespace bergy {
namespace {

bool HasFieldId(const AvroType& type, int id) {
  return type.field_id == id ||
         std::ranges::any_of(type.children, [&](const AvroType& child) { return HasFieldId(child, id); });
}

}  // namespace

Result<AvroReader> OpenAvro(Storage& storage, const std::string& location, std::span<const Field> required) {
  const std::shared_ptr<InputFile> file = TRY(storage.Open(location));
  AvroReader reader = TRY(AvroReader::Open(
      file->size(), [file](int64_t offset, int64_t length) { return ReadRange(*file, offset, length); }));
  for (const Field& field : required) {
    if (!HasFieldId(reader.schema(), field.id))
      return Corrupt("its records lack {}, field {}", field.name, field.id);
  }
  return reader;
}

}  // namespace bergy
