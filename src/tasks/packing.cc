#include "tasks/packing.h"

#include "base/compression.h"
#include "base/hash.h"

namespace bergy {
namespace {

// Format 1 may have no UUID.
const std::string& IdentityOf(const Table& table) {
  return table.uuid().empty() ? table.location() : table.uuid();
}

}  // namespace

Result<std::string> Wrap(std::string_view kind, const Table& table, std::string_view content) {
  std::string body;
  for (const std::string_view part : {Version(), kind, std::string_view(IdentityOf(table))})
    PutBytes(body, part);
  body += TRY(Compress(Codec::kZstd, content));
  std::string encoded;
  Put(encoded, Checksum(body));
  return encoded + body;
}

Result<std::string> Unwrap(std::string_view kind, const Table& table, std::string_view encoded) {
  AvroDecoder in(encoded);
  const auto checksum = static_cast<uint64_t>(in.Long());
  if (checksum != Checksum(in.rest())) return Invalid("the {} is damaged, or is not one", kind);
  if (const std::string_view version = in.Bytes(); version != Version())
    return Invalid("the {} is from bergy {}, and this is {}", kind, version, Version());
  if (const std::string_view given = in.Bytes(); given != kind)
    return Invalid("a {} was given in the place of a {}", given, kind);
  if (in.Bytes() != IdentityOf(table))
    return Invalid("the {} is for another table than {}, or for an earlier one of that name", kind,
                   table.name());
  std::string scratch;
  return std::string(TRY(Decompress(Codec::kZstd, in.rest(), scratch)));
}

}  // namespace bergy
