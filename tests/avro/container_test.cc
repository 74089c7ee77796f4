#include "avro/container.h"

#include "avro/binary.h"
#include "support.h"

namespace bergy {
namespace {

std::string AvroFileOf(Codec codec, int records, size_t record_bytes) {
  AvroWriter writer(codec);
  for (int i = 0; i < records; ++i) {
    std::string record;
    PutBytes(record, std::to_string(i) + RandomBytes(record_bytes));
    Must(writer.Add(record));
  }
  return Must(std::move(writer).Finish(R"("bytes")", {{"note", "kept"}}));
}

// Checks that they are in order.
Result<int64_t> CountRecords(const std::string& file) {
  AvroReader reader = TRY(AvroReader::Open(
      std::ssize(file), [&](int64_t offset, int64_t length) { return file.substr(offset, length); }));
  int64_t seen = 0;
  while (!reader.AtEnd()) {
    TRY(reader.ForEachBlock(TRY(reader.NextChunk()),
                            [&](std::string_view bytes, int64_t first, int64_t count) {
                              AvroDecoder decoder(bytes);
                              for (int64_t i = first; i < first + count; ++i)
                                seen += i == seen && decoder.Bytes().starts_with(std::to_string(i)) ? 1 : 0;
                              return Status();
                            }));
  }
  return reader.is_sealed() ? seen : -seen;
}

}  // namespace

TEST(AvroContainer, ReadsBackAcrossChunks) {
  for (const Codec codec : {Codec::kNone, Codec::kDeflate, Codec::kSnappy, Codec::kZstd}) {
    EXPECT_EQ(Must(CountRecords(AvroFileOf(codec, 3000, 500))), 3000);
    EXPECT_EQ(Must(CountRecords(AvroFileOf(codec, 2, 1'200'000))), 2);
    EXPECT_EQ(Must(CountRecords(AvroFileOf(codec, 0, 0))), 0);
  }
}

TEST(AvroContainer, NoFlippedBitOrCutPassesAsSealed) {
  const std::string file = AvroFileOf(Codec::kNone, 5, 10);
  for (size_t bit = 0; bit < file.size() * 8; ++bit) {
    std::string damaged = file;
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ (1 << (bit % 8)));
    // A flip in the seal's own key or marker leaves a file that is whole but not sealed.
    ASSERT_EQ(CountRecords(damaged).value_or(-5), -5) << bit;
  }
  for (size_t length = 0; length < file.size(); ++length)
    ASSERT_FALSE(CountRecords(file.substr(0, length))) << length;
}

TEST(AvroSchema, AUnionCannotBeABranchOfAUnion) {
  EXPECT_THAT(MessageOf(ParseAvroSchema(R"(["null", {"type": ["null", "int"]}])")),
              HasSubstr("within a union"));
}

TEST(AvroSchema, ATimeInAnUnknownUnitStaysANumber) {
  for (const char* name : {"time-nanos", "timestamp-seconds"}) {
    const AvroType type =
        Must(ParseAvroSchema(std::format(R"({{"type": "long", "logicalType": "{}"}})", name)));
    EXPECT_EQ(Must(FieldFromAvro(type)).type.id, TypeId::kLong) << name;
  }
}

TEST(AvroSchema, NamesAreEscapedAndRecursionIsRefused) {
  EXPECT_EQ(AvroName("1st name.é"), "_1st_x20name_x2E_xE9");
  EXPECT_FALSE(
      ParseAvroSchema(R"({"type":"record","name":"r","fields":[{"name":"next","type":["null","r"]}]})"));
}

}  // namespace bergy
