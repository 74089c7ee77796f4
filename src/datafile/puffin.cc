#include "datafile/puffin.h"

#include <cstring>
#include "base/compression.h"
#include "base/hash.h"
#include "base/json_members.h"

namespace bergy {
namespace {

constexpr std::string_view kPuffinMagic = "PFA1";

bool IsWithin(const PuffinBlob& blob, int64_t end) {
  return blob.offset >= 0 && blob.length >= 0 && blob.offset <= end && blob.length <= end - blob.offset;
}

Status RefuseEncrypted(const InputFile& input) {
  if (TRY(ReadRange(input, 0, std::min<int64_t>(input.size(), 4))) != kEncryptedMagic) return {};
  return Unsupported("the file is encrypted, which is not supported");
}

Result<PuffinBlob> FindVector(const InputFile& input, const DataFile& entry) {
  if (entry.content_offset && entry.content_size)
    return PuffinBlob{.offset = *entry.content_offset, .length = *entry.content_size};
  for (PuffinBlob& blob : TRY(ReadPuffinFooter(input))) {
    if (blob.type == kVectorBlobType && blob.properties[kVectorDataFileKey] == entry.referenced_data_file)
      return blob;
  }
  return Corrupt("it has no deletion vector for {}", entry.referenced_data_file.value_or("its data file"));
}

Result<Positions> DecodeVector(std::string_view bytes, const DataFile& entry) {
  if (entry.seal && Checksum(bytes) != entry.seal->footer)
    return Corrupt("a deletion vector fails its checksum");
  return Positions::FromDeletionVector(bytes);
}

}  // namespace

Result<std::vector<PuffinBlob>> ReadPuffinFooter(const InputFile& input) {
  constexpr int64_t kTrailerSize = 12;  // The footer's length, its flags, and the magic.
  constexpr int64_t kMagicSize = kPuffinMagic.size();
  TRY(RefuseEncrypted(input));
  const int64_t end = input.size() - kTrailerSize;
  const std::string trailer = end >= 2 * kMagicSize ? TRY(ReadRange(input, end, kTrailerSize)) : "";
  uint32_t length = 0;
  if (!trailer.empty()) std::memcpy(&length, trailer.data(), sizeof length);
  const int64_t start = end - length - kMagicSize;
  const std::string footer =
      trailer.ends_with(kPuffinMagic) && start >= kMagicSize ? TRY(ReadRange(input, start, end - start)) : "";
  if (!footer.starts_with(kPuffinMagic) || TRY(ReadRange(input, 0, kMagicSize)) != kPuffinMagic)
    return Corrupt("the file does not end in a Puffin footer: it is truncated, or is not Puffin");
  if ((trailer[4] & 1) != 0) return Unsupported("a compressed Puffin footer is not supported");

  const Result<Json> json = ParseJson(footer.substr(kMagicSize));
  if (!json) return Corrupt("the Puffin footer is {}", json.error().message);
  JsonMembers members(*json, "a Puffin footer");
  std::vector<PuffinBlob> blobs;
  for (const Json& item : members.Array("blobs")) {
    JsonMembers blob(item, "a Puffin blob");
    blobs.push_back(
        {blob.String("type"), blob.Long("offset"), blob.Long("length"), blob.Strings("properties")});
    TRY(blob.status());
    if (!IsWithin(blobs.back(), start)) return Corrupt("Puffin blob {} lies outside the file", blobs.size());
  }
  TRY(members.status());
  return blobs;
}

Result<std::string> ReadVectorBytes(const InputFile& input, const DataFile& entry) {
  const PuffinBlob blob = TRY(FindVector(input, entry));
  if (!IsWithin(blob, input.size()))
    return Corrupt("a deletion vector lies outside the file; is it cut short?");
  return ReadRange(input, blob.offset, blob.length);
}

Result<Positions> ReadDeletionVector(const InputFile& input, const DataFile& entry) {
  Result<Positions> positions = ReadVectorBytes(input, entry).and_then([&](const std::string& bytes) {
    return DecodeVector(bytes, entry);
  });
  if (!positions) TRY(RefuseEncrypted(input));
  return positions;
}

Json ToJson(const PuffinBlob& blob) {
  Json fields = Json::Array();
  for (const int id : blob.field_ids) fields.Push(Json::Number(id));
  return Json::Object()
      .Set("type", blob.type)
      .Set("fields", fields)
      .Set("snapshot-id", blob.snapshot_id)
      .Set("sequence-number", blob.sequence_number)
      .Set("properties", ToJson(blob.properties));
}

PuffinWriter::PuffinWriter() : bytes_(kPuffinMagic) {}

int64_t PuffinWriter::Add(PuffinBlob blob, std::string_view bytes) {
  blob.offset = size();
  blob.length = std::ssize(bytes);
  bytes_ += bytes;
  return blobs_.emplace_back(std::move(blob)).offset;
}

std::string PuffinWriter::Finish() && {
  Json blobs = Json::Array();
  for (const PuffinBlob& blob : blobs_)
    blobs.Push(ToJson(blob).Set("offset", blob.offset).Set("length", blob.length));
  const std::string footer =
      ToString(Json::Object()
                   .Set("blobs", blobs)
                   .Set("properties", Json::Object().Set("created-by", std::format("bergy {}", Version()))));
  const std::array<uint32_t, 2> length_and_flags = {static_cast<uint32_t>(footer.size()), 0};
  return bytes_.append(kPuffinMagic)
      .append(footer)
      .append(reinterpret_cast<const char*>(length_and_flags.data()), sizeof length_and_flags)
      .append(kPuffinMagic);
}

}  // namespace bergy
