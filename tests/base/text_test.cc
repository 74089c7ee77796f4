#include "base/text.h"

#include "base/compression.h"
#include "base/json.h"
#include "support.h"

namespace bergy {

TEST(Json, NumbersKeepEveryDigit) {
  const std::string text =
      R"({"a":[9223372036854775807,0.10000000000000000001,1e400],"b":"\"é\n\u0001","c":null})";
  EXPECT_EQ(ToString(Must(ParseJson(text))), text);
}

TEST(Json, RefusesWhatIsNotJson) {
  for (const std::string text :
       {"", "{", "[1,]", "{\"a\":1}x", "{\"a\":01}", "{\"a\":tru}", "[1 2]", "1 2", "\"\xFF\""}) {
    EXPECT_FALSE(ParseJson(text)) << text;
  }
  EXPECT_FALSE(ParseJson(std::string(100'000, '[') + std::string(100'000, ']')));
}

TEST(Tokens, QuotesAndCommentsHideWhatIsInThem) {
  const std::vector<Token> tokens =
      Tokenize("a /* ; /* ; */ */ 'it''s;' -- ;\n `x``y` $q$;$q$ X'0A' 1.5e-3 <=");
  std::vector<std::string> values;
  for (const Token& token : tokens) values.push_back(token.value());
  EXPECT_THAT(values, ElementsAre("a", "it's;", "x`y", ";", "0A", "1.5e-3", "<="));
  EXPECT_EQ(Tokenize("a 'b").back().kind, Token::Kind::kUnclosed);
}

TEST(Tokens, ACommentEndsAtAnyLineBreak) { EXPECT_EQ(Tokenize("a -- b\rc -- d\r\ne").size(), 3U); }

TEST(Tokens, EscapesAreDecodedOrRefused) {
  const auto read = [](std::string_view text) {
    const std::vector<Token> tokens = Tokenize(text);
    const Result<std::string> value = TokenCursor(tokens).String("a string");
    return value ? *value : value.error().message;
  };
  EXPECT_EQ(read(R"(E'\x41\101\0601\x9z\xg\q\n\\\'''')"), "AA01\tzxgq\n\\''");
  EXPECT_EQ(read(R"('\x41')"), R"(\x41)");
  for (const char* text : {R"(E'\u00e9')", R"(E'\xE9')", R"(E'\0')"})
    EXPECT_THAT(read(text), HasSubstr("write the character itself")) << text;
}

TEST(Tokens, NamesSurviveQuoting) {
  const std::vector<std::string> parts = {"a.b", "c`d", "1st", "plain"};
  EXPECT_EQ(Must(ParseDottedName(DottedName(parts))), parts);
  EXPECT_FALSE(ParseDottedName("a..b"));
}

TEST(Text, SuggestsOnlyWhatIsNear) {
  const std::vector<std::string> names = {"amount", "customer", "id"};
  EXPECT_EQ(Suggestion("amuont", names), "; did you mean amount?");
  EXPECT_EQ(Suggestion("zz", names), "");
  EXPECT_EQ(Suggestion("di", names), "; did you mean id?");
  EXPECT_EQ(Suggestion("ix", names), "");
}

TEST(Text, SizesHaveDecimalAndBinaryUnits) {
  EXPECT_EQ(Must(ParseByteSize("1.5GB")), 1'500'000'000);
  EXPECT_EQ(Must(ParseByteSize("4.1MB")), 4'100'000);
  EXPECT_EQ(Must(ParseByteSize("2 MiB")), 2 << 20);
  for (const char* text : {"", "MB", "-1", "1XB", "1e30"}) EXPECT_FALSE(ParseByteSize(text)) << text;
  EXPECT_EQ(FormatByteSize(999'999), "1.0 MB");
}

TEST(Compression, InflatesFarBeyondItsFirstGuess) {
  const std::string bytes(3 << 20, 'x');
  for (const Codec codec : {Codec::kDeflate, Codec::kGzip, Codec::kZstd, Codec::kSnappy}) {
    const std::string compressed = Must(Compress(codec, bytes));
    std::string scratch;
    EXPECT_TRUE(Must(Decompress(codec, compressed, scratch)) == bytes);
    EXPECT_FALSE(Decompress(codec, compressed.substr(0, compressed.size() / 2), scratch));
  }
}

}  // namespace bergy
