#include "schema/transform.h"

#include "schema/convert.h"
#include "schema/layout.h"
#include "support.h"

namespace bergy {
namespace {

std::string Transformed(const char* transform, const char* type_name, const std::string& text) {
  const Type type = Must(ParsePrimitiveType(type_name));
  const Transform parsed = ParseTransform(transform);
  return FormatTransformed(parsed, ApplyTransform(parsed, Must(ParseValue(text, type)), type),
                           ResultType(parsed, type));
}

}  // namespace

// The hashes are those of the specification's appendix B.
TEST(Transform, BucketsMatchTheSpecification) {
  const auto expect = [](const char* type, const std::string& text, int32_t hash) {
    EXPECT_EQ(Transformed("bucket[2147483647]", type, text), std::to_string(hash & INT32_MAX)) << type;
  };
  expect("int", "34", 2017239379);
  expect("long", "34", 2017239379);
  expect("decimal(9, 2)", "14.20", -500754589);
  expect("date", "2017-11-16", -653330422);
  expect("time", "22:31:08", -662762989);
  expect("timestamp", "2017-11-16T22:31:08", -2047944441);
  expect("timestamptz", "2017-11-16T14:31:08.000001-08:00", -1207196810);
  expect("timestamp_ns", "2017-11-16T22:31:08.000001001", -1207196810);
  expect("string", "iceberg", 1210000089);
  expect("uuid", "f79c3e09-677c-4bbd-a479-3f349cb785e7", 1488055340);
  expect("binary", std::string("\0\1\2\3", 4), -188683207);
}

TEST(Transform, TimesBefore1970RoundDown) {
  EXPECT_EQ(Transformed("hour", "timestamp", "1969-12-31 23:59:59.999999"), "1969-12-31-23");
  EXPECT_EQ(Transformed("day", "timestamp", "1969-12-31 00:00:01"), "1969-12-31");
  EXPECT_EQ(Transformed("month", "date", "1969-12-31"), "1969-12");
  EXPECT_EQ(Transformed("year", "date", "1969-01-01"), "1969");
  EXPECT_EQ(Transformed("hour", "timestamptz", "2024-01-15 11:30+01:00"), "2024-01-15-10");
}

TEST(Transform, TruncatesDownAndAtCodePoints) {
  EXPECT_EQ(Transformed("truncate[10]", "int", "-1"), "-10");
  EXPECT_EQ(Transformed("truncate[50]", "decimal(9, 2)", "10.65"), "10.50");
  EXPECT_EQ(Transformed("truncate[2]", "string", "冰山一角"), "冰山");
}

TEST(Transform, AnUnknownOneKeepsItsName) {
  EXPECT_EQ(ToString(ParseTransform("zorder[3]")), "zorder[3]");
  EXPECT_EQ(ParseTransform("bucket[0]").kind, Transform::Kind::kUnknown);
}

TEST(Layout, ReadsWhatItPrints) {
  const Schema schema = SchemaOf("ts: TIMESTAMP, `a b`: STRING, s: STRUCT<n: INT>");
  const std::string partitioning = "day(ts), truncate(4, `a b`) AS short, bucket(16, s.n)";
  EXPECT_EQ(FormatPartitioning(Must(ParsePartitioning(partitioning, schema)), schema), partitioning);
  const std::string order = "ts DESC, s.n NULLS LAST, `a b` DESC NULLS FIRST";
  EXPECT_EQ(FormatSortFields(Must(ParseSortFields(order, schema)), schema), order);
  EXPECT_THAT(MessageOf(ParsePartitioning("day(ts), hour(ts)", schema)), HasSubstr("redundant"));
  EXPECT_THAT(MessageOf(ParsePartitioning("mnoth(ts)", schema)), HasSubstr("did you mean month"));
}

TEST(Layout, FoldersAreEscapedAndShort) {
  const PartitionSpec spec{0, {{1, 1000, "a b", {}}}};
  const std::vector<Field> fields = {{1000, "a b", {TypeId::kString}}};
  EXPECT_EQ(PartitionFolder(spec, fields, {std::string("../é %")}), "a+b=..%2F%C3%A9+%25");
  EXPECT_LT(PartitionFolder(spec, fields, {std::string(1000, '/')}).size(), 255U);
}

}  // namespace bergy
