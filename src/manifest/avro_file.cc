#include "manifest/avro_file.h"

#include <algorithm>
#include "storage/location.h"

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
  const auto name = reader.header().find(kOwnNameKey);
  if (reader.is_sealed() && name != reader.header().end() && name->second != FileNameOf(location))
    return Corrupt("it was written as {}, and has taken another file's place", name->second);
  for (const Field& field : required) {
    if (!HasFieldId(reader.schema(), field.id))
      return Corrupt("its records lack {}, field {}", field.name, field.id);
  }
  return reader;
}

}  // namespace bergy
