#include "base/text.h"
#include "schema/convert.h"
#include "schema/schema_json.h"
#include "support.h"

namespace bergy {
namespace {

// The value as it would be stored, or why it cannot be.
std::string Stored(const std::string& text, const char* type_name, const ConversionRules& rules = {}) {
  const Type type = Must(ParsePrimitiveType(type_name));
  const Result<Value> value = ParseValue(text, type, rules);
  return value ? FormatValue(*value, type) : value.error().message;
}

}  // namespace

TEST(Convert, NothingIsRoundedUnasked) {
  EXPECT_EQ(Stored("1.50", "decimal(3, 1)"), "1.5");
  EXPECT_EQ(Stored("1e3", "int"), "1000");
  EXPECT_EQ(Stored("0.1", "float"), "0.1");
  EXPECT_EQ(Stored("0.30000000000000004", "double"), "0.30000000000000004");
  for (const auto& [text, type] : {std::pair{"1.55", "decimal(3, 1)"},
                                   {"1.5", "long"},
                                   {"9007199254740993", "double"},
                                   {"16777217", "float"},
                                   {"1e-400", "double"}}) {
    EXPECT_THAT(Stored(text, type), HasSubstr("would be rounded"));
  }
  EXPECT_THAT(Stored("2024-01-15 10:00:00.0000001", "timestamp"), HasSubstr("would be cut"));
  EXPECT_THAT(Stored("2024-01-15 10:00", "date"), HasSubstr("would be cut"));
}

TEST(Convert, TooLargeIsAnErrorEvenWithRounding) {
  const ConversionRules rounding{Rounding::kNearest};
  EXPECT_EQ(Stored("-1.55", "decimal(3, 1)", rounding), "-1.6");
  for (const auto& [text, type] : {std::pair{"2147483648", "int"},
                                   {"9223372036854775808", "long"},
                                   {"99.95", "decimal(3, 1)"},
                                   {"1e39", "float"},
                                   {"1e999999999", "long"}}) {
    EXPECT_THAT(Stored(text, type, rounding), HasSubstr("too large"));
  }
  EXPECT_EQ(Stored("-9223372036854775808", "long"), "-9223372036854775808");
}

TEST(Convert, TimesUseTheZoneOnlyIfTheyHaveNone) {
  const ConversionRules berlin{.zone = Must(TimeZone::Find("Europe/Berlin"))};
  EXPECT_EQ(Stored("2024-07-01 12:00", "timestamptz", berlin), "2024-07-01T10:00:00+00:00");
  EXPECT_EQ(Stored("2024-07-01T12:00:00.5+0800", "timestamptz", berlin), "2024-07-01T04:00:00.500+00:00");
  EXPECT_THAT(Stored("2023-02-29", "date"), HasSubstr("not a valid date"));
  EXPECT_THAT(Stored("01/02/2024", "date"), HasSubstr("not a valid date"));
}

TEST(Convert, EveryDateReadsBackFromItsText) {
  Dice dice(1);
  for (int i = 0; i < 2000; ++i) {
    const Value days = (int64_t{dice.Below(INT32_MAX)} * (i % 2 == 0 ? 1 : -1)) >> dice.Below(20);
    ASSERT_TRUE(Must(ParseValue(FormatValue(days, {TypeId::kDate}), {TypeId::kDate})) == days);
  }
}

TEST(Convert, AJsonArrayIsNoString) {
  EXPECT_EQ(MessageOf(ValueFromJson(Must(ParseJson("[1]")), {TypeId::kString})), "'[1]' is not a string");
}

TEST(Bounds, DecimalsTakeTheFewestBytes) {
  for (const auto& [unscaled, hex] :
       {std::pair{0, "00"}, {127, "7f"}, {128, "0080"}, {-128, "80"}, {-129, "ff7f"}}) {
    EXPECT_EQ(ToHex(DecimalToBytes(unscaled)), hex);
    EXPECT_TRUE(DecimalFromBytes(*FromHex(hex)) == unscaled);
  }
}

TEST(Bounds, AreReadAtTheWidthThatTheyWereWritten) {
  EXPECT_TRUE(ValueFromBytes(ValueToBytes(int64_t{-5}, {TypeId::kInt}), {TypeId::kLong}) ==
              Value(int64_t{-5}));
  EXPECT_TRUE(ValueFromBytes(ValueToBytes(0.5, {TypeId::kFloat}), {TypeId::kDouble}) == Value(0.5));
  EXPECT_TRUE(ValueFromBytes("", {TypeId::kString}) == Value(std::string()));
  EXPECT_FALSE(ValueFromBytes("abc", {TypeId::kLong}));
}

TEST(Bounds, ASuccessorIsValidTextOrAbsent) {
  EXPECT_EQ(Successor("ab", TypeId::kString), "ac");
  EXPECT_EQ(Successor("a\U0010FFFF", TypeId::kString), "b");
  EXPECT_EQ(Successor("\uD7FF", TypeId::kString), "\uE000");
  EXPECT_EQ(Successor("\xFF\xFF", TypeId::kBinary), std::nullopt);
}

}  // namespace bergy
