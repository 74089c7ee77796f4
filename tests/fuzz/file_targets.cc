// The binary formats.
#include <arrow/io/memory.h>
#include <arrow/table.h>
#include <parquet/arrow/writer.h>

#include "datafile/file_reader.h"
#include "datafile/puffin.h"
#include "fuzz/parts.h"
#include "fuzz/samples.h"
#include "fuzz/target.h"
#include "ingest/schema_registry.h"
#include "load/byte_stream.h"
#include "schema/variant.h"
#include "schema/wkb.h"

namespace bergy {
namespace {

std::shared_ptr<InputFile> InMemory(std::string_view bytes) {
  const auto storage = MakeMemoryStorage();
  Must(PutWhole(*storage, "/file", bytes));
  return Must(storage->Open("/file"));
}

Status ReadDataFile(std::string_view bytes, std::string_view format) {
  const auto reader = TRY(OpenFileReader(InMemory(bytes), format, std::nullopt, 64 << 20));
  int batches_left = 20;  // A few bytes may rightly stand for billions of rows.
  for (int group = 0; group < std::ssize(reader->row_groups()); ++group) {
    BatchStream stream = TRY(reader->ReadExactly(group));
    while (const BatchPtr batch = --batches_left > 0 ? TRY(stream()) : nullptr) {
      for (const ArrayPtr& column : batch->columns()) {
        if (const arrow::Status valid = column->Validate(); !valid.ok())
          return Internal("{}", valid.message());
      }
    }
  }
  return {};
}

Status RunAvroRecords(std::string_view input) {
  const std::vector<std::string> parts = PartsOf(input);
  return parts.size() == 2 ? ReadDataFile(AvroFileOf(parts[0], parts[1]), "avro") : Invalid("not two parts");
}

std::vector<std::string> AvroRecordSeeds() {
  std::vector<std::string> seeds = {
      Join(std::vector<std::string>{R"({"type": "record", "name": "r", "fields": [
      {"name": "e", "type": {"type": "enum", "name": "a.e", "symbols": ["x", "y"]}}, {"name": "same", "type": "e"},
      {"name": "m", "type": {"type": "map", "values": {"type": "array", "items": ["null", "float"]}}},
      {"name": "t", "type": {"type": "int", "logicalType": "time-millis"}}]})",
                                    std::string("\x01\x00\x02\x02\x02k\x02\x00\x00\x00\x04", 11)},
           kPartMark)};
  for (const std::string& file : FilesEndingIn(".avro", SampleTable(3, "avro")))
    seeds.push_back(Join(AvroParts(file), kPartMark));
  return seeds;
}

// A schema as a registry has it, and a message of that schema without its frame.
Status RunKafkaMessage(std::string_view input) {
  const std::vector<std::string> parts = PartsOf(input);
  if (parts.size() != 2) return Invalid("not two parts");
  SchemaRegistry registry("never called", {.memory_limit = 64 << 20});
  registry.Learn(0, Json::Object().Set("schema", parts[0]));
  const Message message = TRY(registry.Parse(std::string(5, '\0') + parts[1]));
  TableTypeOf(*message.schema);
  return {};
}

std::vector<std::string> KafkaMessageSeeds() {
  using namespace std::string_literals;
  return {Join(std::vector{R"({"type": "record", "name": "r", "fields": [
      {"name": "t", "type": ["null", {"type": "long", "connect.name": "io.debezium.time.MicroTimestamp"}]},
      {"name": "d", "type": {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}},
      {"name": "m", "type": {"type": "map", "values": {"type": "array", "items": {"type": "int", "logicalType": "date"}}}},
      {"name": "k", "type": {"type": "array", "logicalType": "map", "items": {"type": "record", "name": "e", "fields": [
        {"name": "key", "type": "int"}, {"name": "value", "type": "boolean"}]}}},
      {"name": "v", "type": {"type": "record", "name": "v", "connect.name": "io.debezium.data.VariableScaleDecimal",
        "fields": [{"name": "scale", "type": "int"}, {"name": "value", "type": "bytes"}]}}]})"s,
                           "\x02\x0A\x02\x07\x02\x02k\x02\x04\x00\x00\x02\x02\x01\x00\x02\x02\x07"s},
               kPartMark)};
}

// As a pipe may give them, a few bytes at a time.
Status RunCompressed(std::string_view input) {
  const Inflated inflated = TRY(Inflate([&] {
    const std::string_view some = input.substr(0, 7);
    input.remove_prefix(some.size());
    return std::string(some);
  }));
  for (int pieces = 0; pieces < 100 && !TRY(inflated.bytes()).empty();) ++pieces;
  return inflated.compression.empty() ? Invalid("not compressed") : Status();
}

std::vector<std::string> CompressedSeeds() {
  const std::string text = "id,s\n1,a\n2,a\n";
  const std::string gzip = Must(Compress(Codec::kGzip, text));
  return {gzip + gzip, Must(Compress(Codec::kZstd, text)),  // bzip2, xz and lz4.
          *FromHex("425A68393141592653595A73EC39000005D980001000043000242008002000310C081A34C256138C4149F1772"
                   "453850905A73EC390"),
          *FromHex("FD377A585A000000FF12D941020021010C0000008F98419C01000C69642C730A312C610A322C610A000000000"
                   "0011D0D8AA55BA106729E7A010000000000595A"),
          *FromHex("04224D186040820D00008069642C730A312C610A322C610A00000000")};
}

std::vector<std::string> AvroContainerSeeds() {
  std::vector<std::string> seeds;
  for (const Codec codec : {Codec::kNone, Codec::kDeflate, Codec::kSnappy, Codec::kZstd}) {
    constexpr std::string_view kSchema =
        R"({"type":"record","name":"r","fields":[{"name":"s","type":"string"}]})";
    AvroWriter writer(codec);
    for (int block = 0; block < 2; ++block)
      Must(writer.Add("\x06one").and_then([&] { return writer.EndBlock(); }));
    seeds.push_back(Must(AvroWriter(writer).Finish(kSchema, {})));
    seeds.push_back(writer.Header(kSchema, {}) + writer.TakeBlocks());
  }
  return seeds;
}

// bergy's own pages have checksums, which hardly any mutation would get past.
std::vector<std::string> ParquetSeeds() {
  const Sandbox sandbox(SampleTable(2));
  const auto rows = Must(FromArrow(Must(Must(sandbox.Fresh().LoadTable("db.t")).Scan())->ToTable()));
  std::vector<std::string> seeds;
  for (const auto pages : {parquet::ParquetDataPageVersion::V1, parquet::ParquetDataPageVersion::V2}) {
    for (const bool is_plain : {true, false}) {
      parquet::WriterProperties::Builder properties;
      properties.data_page_version(pages)->disable_statistics()->disable_write_page_index();
      if (is_plain)
        properties.disable_dictionary()
            ->encoding("id", parquet::Encoding::DELTA_BINARY_PACKED)
            ->compression("s", parquet::Compression::ZSTD);
      const auto file = Must(FromArrow(arrow::io::BufferOutputStream::Create()));
      Must(FromArrow(parquet::arrow::WriteTable(*rows, Pool(), file, 100, properties.build())));
      seeds.push_back(Must(FromArrow(file->Finish()))->ToString());
    }
  }
  return seeds;
}

std::vector<std::string> OrcSeeds() {
  return FilesEndingIn(".orc", SampleTable(2) + R"(;
    CREATE TABLE db.u TBLPROPERTIES ('write.format.default' = 'orc', 'write.orc.compression-codec' = 'none')
    AS FROM db.t)");
}

Status RunPuffin(std::string_view input) {
  if (input.starts_with("PFA1")) {
    const std::shared_ptr<InputFile> file = InMemory(input);
    for (const PuffinBlob& blob : TRY(ReadPuffinFooter(*file)))
      TRY(ReadDeletionVector(*file, {.content_offset = blob.offset, .content_size = blob.length}));
    return {};
  }
  Positions positions = TRY(Positions::FromRoaring(input));
  const std::vector<int64_t> first = positions.Between(0, INT64_MAX, 1000);
  const Result<Positions> again = Positions::FromDeletionVector(positions.ToDeletionVector());
  const bool is_same =
      again && again->count() == positions.count() && again->Between(0, INT64_MAX, 1000) == first;
  return is_same ? Status() : Internal("a deletion vector changes when it is written");
}

std::vector<std::string> PuffinSeeds() {
  std::vector<std::string> seeds = FilesEndingIn(".puffin", SampleTable(3));
  // An array, runs and a bitmap.
  for (const auto& [count, step] : {std::pair<int64_t, int64_t>(5, 1LL << 31U), {70'000, 1}, {5000, 2}}) {
    Positions positions;
    for (int64_t i = 0; i < count; ++i) positions.Add(i * step);
    const std::string vector = positions.ToDeletionVector();
    seeds.push_back(vector.substr(8, vector.size() - 12));
  }
  return seeds;
}

Status RunVariant(std::string_view input) {
  const std::vector<std::string> parts = PartsOf(input);
  if (parts.size() != 2) return IsWellKnownBinary(input) ? Status() : Invalid("not a geometry");
  const Variant variant =
      TRY(parts[0].empty() ? VariantFromJson(TRY(ParseJson(parts[1]))) : DecodeVariant(parts[0], parts[1]));
  if (!ParseJson(ToString(ToJson(variant)))) return Internal("a variant's text is not JSON");
  const Datum encoded = TRY(EncodeVariant(variant));
  const Result<Datum> again = DecodeVariant(encoded).and_then(EncodeVariant);
  return again && again->children[1].value == encoded.children[1].value
             ? Status()
             : Internal("a variant changes when it is written");
}

std::vector<std::string> VariantSeeds() {
  constexpr std::string_view kJson =
      R"({"a": [1, 300, 1e9, 2.50, null, true], "b": {"a": "text", "é": 12345678901234567890}})";
  Variant variant = Must(VariantFromJson(Must(ParseJson(kJson))));
  for (const TypeId type : {TypeId::kDate, TypeId::kTime, TypeId::kTimestampTz, TypeId::kTimestampNs})
    variant.items[0].items.push_back(VariantOf(int64_t{86}, {type}));
  const Datum encoded = Must(EncodeVariant(variant));
  return {std::format("{}{}{}", std::get<std::string>(encoded.children[0].value), kPartMark,
                      std::get<std::string>(encoded.children[1].value)),
          std::format("{}{}", kPartMark, kJson),
          *FromHex("0107000000010000000101000000" + std::string(32, '0'))};
}

}  // namespace

std::vector<FuzzTarget> FileTargets() {
  return {{"avro_container", [](std::string_view input) { return ReadDataFile(input, "avro"); },
           AvroContainerSeeds},
          {"avro_records", RunAvroRecords, AvroRecordSeeds},
          {"parquet", [](std::string_view input) { return ReadDataFile(input, "parquet"); }, ParquetSeeds},
          {"orc", [](std::string_view input) { return ReadDataFile(input, "orc"); }, OrcSeeds},
          {"kafka_message", RunKafkaMessage, KafkaMessageSeeds},
          {"compressed", RunCompressed, CompressedSeeds},
          {"puffin", RunPuffin, PuffinSeeds},
          {"variant", RunVariant, VariantSeeds}};
}

}  // namespace bergy
