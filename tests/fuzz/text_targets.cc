// Metadata and the small languages, which need no warehouse.
#include <fstream>

#include "catalog/bucket_state.h"
#include "expr/evaluate.h"
#include "fuzz/parts.h"
#include "fuzz/samples.h"
#include "fuzz/target.h"
#include "ingest/position.h"
#include "metadata/history.h"
#include "metadata/metadata_json.h"
#include "metadata/served_plan.h"
#include "schema/schema_json.h"
#include "server/access.h"
#include "support.h"

namespace bergy {
namespace {

Status RunViewMetadata(std::string_view input) {
  const std::string written = SerializeViewMetadata(TRY(ParseViewMetadata(input)));
  return ParseViewMetadata(written).transform(SerializeViewMetadata) == written
             ? Status()
             : Internal("a view changes when it is written");
}

// A second part is a file, as a REST catalog's plan describes it.
Status RunMetadata(std::string_view input) {
  if (input.contains("view-uuid")) return RunViewMetadata(input);
  const std::vector<std::string> parts = PartsOf(input);
  const TableMetadata table = TRY(ParseTableMetadata(parts.empty() ? "" : parts[0]));
  const std::string written = SerializeTableMetadata(table);
  if (const auto again = ParseTableMetadata(written).transform(SerializeTableMetadata); again != written)
    return Internal("metadata changes when it is written: {}", MessageOf(again));
  Outcomes outcomes;
  for (const Snapshot* snapshot : Ancestors(table, table.Head())) outcomes.Add(DetailsOf(*snapshot));
  for (const Field& field : table.schema().fields) outcomes.Add(DefaultOf(field, &Field::initial_default));
  outcomes.Add(NameMappingOf(table));
  outcomes.Add(Apply(&table, "/t/metadata/1.metadata.json",
                     {{}, {update::AddSchema{SchemaOf("id: INT")}, update::AddSpec{}}}, 0));
  AllPartitionFields(table);
  FormatPartitioning(table.spec().fields, table.schema());
  FormatSortFields(table.sort_order().fields, table.schema());
  if (parts.size() > 1) ToJson(TRY(DataFileFromJson(TRY(ParseJson(parts[1])), table)), table);
  return outcomes.worst();
}

std::vector<std::string> MetadataSeeds() {
  std::vector<std::string> seeds;
  for (const int version : {1, 2, 3})
    seeds.append_range(
        FilesEndingIn(".json", SampleTable(version) + "; CREATE VIEW db.v AS SELECT id FROM db.t"));
  seeds.push_back(
      std::format("{}{}{}", seeds.front(), kPartMark,
                  R"({"content": "data", "file-path": "/t/a", "file-format": "parquet", "spec-id": 0,
    "partition": ["2024-01-15", "a"], "file-size-in-bytes": 9, "record-count": 1, "split-offsets": [4]})"));
  return seeds;
}

const Schema& SchemaOfEveryType() {
  static const Schema kSchema = SchemaOf(
      "b: BOOLEAN, i: INT, l: BIGINT, f: FLOAT, x: DOUBLE, m: DECIMAL(9, 2), d: DATE, t: TIME, "
      "ts: TIMESTAMP, ns: TIMESTAMP_NS, s: STRING, u: UUID, y: BINARY, w: FIXED(2), v: VARIANT, n: STRUCT<a: "
      "INT, z: ARRAY<INT>>");
  return kSchema;
}

Status RunFilter(std::string_view input) {
  static const TimeZone kZone = Must(TimeZone::Find("Europe/Berlin"));
  const Schema& schema = SchemaOfEveryType();
  static const PartitionSpec kSpec{
      0, Must(ParsePartitioning("truncate(10, i), truncate(3, l), truncate(50, m), month(d), hour(ts), "
                                "year(ns), bucket(4, u), truncate(2, s)",
                                schema))};
  const Filter filter = TRY(Bind(TRY(ParseExpr(input)), schema, kZone));
  ToString(filter, schema);
  // A row that matches must never be pruned by its own value or partition.
  bool is_sound = true;
  EvaluateWith(filter, [&](const Filter& predicate) {
    for (const Value& value : predicate.values) {
      const Match by_partition = EvaluateOnPartitions(predicate, kSpec, [&](size_t i) {
        return RangeOf(ApplyTransform(kSpec.fields[i].transform, value, predicate.type));
      });
      const Match wrong = Matches(predicate, value) ? Match::kNone : Match::kAll;
      is_sound &= by_partition != wrong && Evaluate(predicate, RangeOf(value)) != wrong;
    }
    return Match::kSome;
  });
  return is_sound ? Status() : Internal("a row is judged wrongly by its statistics");
}

std::vector<std::string> FilterSeeds() {
  return {"i < 4.5 AND NOT (l BETWEEN -1 AND 9223372036854775807 OR n.a IS NOT NULL)",
          "f IS NAN OR x >= 1e10 OR m <> 12.34 OR b",
          "d IN ('2024-01-15', DATE '1969-12-31') AND t <= '10:00:00.5'",
          "ts > '2024-03-31 02:30:00' OR ns = '2024-01-15T10:00:00.123456789+01:00'",
          "s LIKE 'é%' AND `s` NOT IN ('it''s', E'\\n') AND y = X'00FF' AND u != "
          "'f79c3e09-677c-4bbd-a479-3f349cb785e7'"};
}

// Whatever else users type: layouts, schemas, names, sizes, and values of every type.
Status RunTerms(std::string_view input) {
  const Schema& schema = SchemaOfEveryType();
  int accepted = 0;
  accepted += ParsePartitioning(input, schema)
                  .transform([&](const auto& fields) { return FormatPartitioning(fields, schema); })
                  .has_value();
  accepted += ParseSortFields(input, schema)
                  .transform([&](const auto& fields) { return FormatSortFields(fields, schema); })
                  .has_value();
  accepted += ParseSchema(input).transform(SchemaToJson).has_value();
  accepted += ParseNameMapping(input).has_value() + ParseDottedName(input).has_value() +
              ParseByteSize(input).has_value();
  for (const Field& from : schema.fields) {
    const Result<Value> value = from.type.id < TypeId::kUnknown
                                    ? ParseValue(input, from.type, {Rounding::kNearest})
                                    : Invalid("not primitive");
    if (!value) continue;
    const Result<Value> again = ParseValue(FormatValue(*value, from.type), from.type,
                                           {.rounding = Rounding::kNearest, .text_is_hex = true});
    if (!again || Compare(*again, *value) != 0)
      return Internal("a {} changes when it is written", ToString(from.type));
    for (const Field& to : schema.fields) {
      if (IsConvertible(from.type.id, to.type.id))
        accepted += ConvertValue(*value, from.type, to.type, {Rounding::kDown}).has_value();
    }
  }
  return accepted > 0 ? Status() : Invalid("nothing reads it");
}

std::vector<std::string> TermSeeds() {
  return {"day(ts), bucket(16, l) AS shard, n.a",
          "ts DESC NULLS LAST, truncate(4, s)",
          "id: long not null, m: map<string, list<decimal(9, 2)>>",
          R"([{"field-id": 1, "names": ["a"], "fields": [{"names": []}]}])",
          "1.5GiB",
          "-12.50e-3",
          "2024-01-15T10:00:00.123456789-08:00",
          "+10000-01-01",
          "23:59:59.999999",
          "f79c3e09-677c-4bbd-a479-3f349cb785e7"};
}

// What bergy keeps for itself: a bucket's catalog, or in two parts a stream's position.
Status RunOwnRecords(std::string_view input) {
  const std::vector<std::string> parts = PartsOf(input);
  if (parts.size() == 2) {
    const Position position = TRY(ParsePosition(parts[0], parts[1]));
    position.cursor();
    const Result<Position> again = ParsePosition(TextOfMarks(position.marks), TextOfFiles(position.files));
    return again && again->marks == position.marks ? Status()
                                                   : Internal("a position changes when it is written");
  }
  const std::string written = SerializeBucketState(TRY(ParseBucketState(input)));
  return ParseBucketState(written).transform(SerializeBucketState) == written
             ? Status()
             : Internal("a catalog changes when it is written");
}

std::vector<std::string> OwnRecordSeeds() {
  BucketState bucket{.write_ids = {"a"}, .homes = {"s3://b/w"}};
  bucket.SpaceAt({"a", "b"}) = {{{"k", "v"}},
                                {{"t", {PointerKind::kTable, "/t"}}, {"v", {PointerKind::kView, "/v"}}}};
  Position position{.marks = {{"source", "file"}},
                    .files = {.by_name = {{7, {1, 2, 3, 4, {5, 6, 7}}}}, .highest = 2, .undone = {{0, 1}}}};
  position.SetCursor({5, 6, 7});
  return {SerializeBucketState(bucket),
          std::format("{}{}{}", TextOfMarks(position.marks), kPartMark, TextOfFiles(position.files))};
}

Status RunAccessFile(std::string_view input) {
  static const TemporaryFolder kFolder;
  std::ofstream(kFolder / "access.json") << input;
  const std::shared_ptr<const Callers> callers = TRY(AccessFile(kFolder / "access.json").Current());
  for (const auto& caller : *callers) {
    if (caller->May(Right::kRead, {"db"}) && !caller->Sees({"db"}))
      return Internal("a principal may read what it cannot see");
  }
  return {};
}

std::vector<std::string> AccessFileSeeds() {
  return {R"({"bergy-access-version": 1, "principals": [{"name": "a", "read": ["*"],
    "write": ["db.`a b`"], "admin": ["db"], "secret-sha256": "00"}]})"};
}

}  // namespace

std::vector<FuzzTarget> TextTargets() {
  return {{"metadata", RunMetadata, MetadataSeeds},
          {"filter", RunFilter, FilterSeeds},
          {"terms", RunTerms, TermSeeds},
          {"own_records", RunOwnRecords, OwnRecordSeeds},
          {"access", RunAccessFile, AccessFileSeeds}};
}

}  // namespace bergy
