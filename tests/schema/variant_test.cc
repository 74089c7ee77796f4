#include "schema/variant.h"
#include "base/text.h"
#include "schema/wkb.h"
#include "support.h"

namespace bergy {
namespace {

Datum EncodedJson(const std::string& json) {
  return Must(EncodeVariant(Must(VariantFromJson(Must(ParseJson(json))))));
}

TEST(Variant, KeepsEveryDigitAndSortsKeys) {
  const std::string text =
      R"({"a":[1,-129,9223372036854775807,1.50,123456789012345678901234567890],"b":null,"c":{"":"ü"}})";
  EXPECT_EQ(ToString(ToJson(Must(DecodeVariant(EncodedJson(text))))), text);
  EXPECT_EQ(ToString(ToJson(Must(DecodeVariant(EncodedJson(R"({"b":true,"a":false})"))))),
            R"({"a":false,"b":true})");
}

TEST(Variant, HasTheBytesOfParquetsEncoding) {
  const Datum parts = EncodedJson(R"({"a":1})");
  EXPECT_EQ(ToHex(std::get<std::string>(parts.children[0].value)), "1101000161");
  EXPECT_EQ(ToHex(std::get<std::string>(parts.children[1].value)), "02010000020c01");
}

TEST(Variant, DamageGivesAnErrorOrAnotherValue) {
  const Datum intact = EncodedJson(R"({"a":[1,2.5,"text",{"b":[[],null]}],"c":1e300})");
  Dice dice(1);
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    Datum parts = intact;
    auto& bytes = std::get<std::string>(parts.children[dice.Below(2)].value);
    bytes[dice.Below(bytes.size())] = static_cast<char>(dice.Below(256));
    const Result<Variant> variant = DecodeVariant(parts);
    refused += variant ? 0 : 1;
    if (variant) {
      ASSERT_TRUE(ParseJson(ToString(ToJson(*variant))));
    }
  }
  EXPECT_GT(refused, 200);
}

TEST(WellKnownBinary, IsExactlyOneGeometry) {
  const std::string point = *FromHex("0101000000000000000000f03f0000000000000040");
  EXPECT_TRUE(IsWellKnownBinary(point));
  EXPECT_TRUE(IsWellKnownBinary(*FromHex("000000000400000002") + point + point));
  EXPECT_TRUE(IsWellKnownBinary(*FromHex("01b90b0000") + std::string(32, '\0')));
  EXPECT_FALSE(IsWellKnownBinary(point + '\0'));
  EXPECT_FALSE(IsWellKnownBinary(point.substr(0, 20)));
  EXPECT_FALSE(IsWellKnownBinary(*FromHex("0103000000ffffffff")));
  EXPECT_FALSE(IsWellKnownBinary("POINT (1 2)"));
}

}  // namespace

}  // namespace bergy
