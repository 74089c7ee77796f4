// The one lexer behind SQL, filters, partition terms and names.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace bergy {

struct Token {
  enum class Kind : uint8_t {
    kWord,
    kQuotedName,  // "x" or `x`
    kString,      // 'x', E'x' or $$x$$
    kBytes,       // X'00FF'
    kNumber,
    kSymbol,
    kUnclosed,   // A quote or comment that runs to the end of the text.
    kBadEscape,  // An E'x' that spells a NUL, or a character outside ASCII, by its code.
    kEnd,
  };

  Kind kind = Kind::kEnd;
  std::string_view text;  // As written; points into the source.

  // Whether this is the given keyword, in any case, or symbol.
  bool Is(std::string_view word) const;
  bool IsAnyOf(std::initializer_list<std::string_view> words) const;
  bool is_name() const { return kind == Kind::kWord || kind == Kind::kQuotedName; }
  // The content without its quotes.
  std::string value() const;
};

// Drops spaces and comments. The source must outlive the tokens.
std::vector<Token> Tokenize(std::string_view source);

// The source from the first token to the last, with what lay between them.
std::string_view SourceOf(std::span<const Token> tokens);

// A name as the lexer would read it back: in backticks unless it is a plain word.
std::string QuoteNameIfNeeded(std::string_view name);
std::string DottedName(std::span<const std::string> parts);
Result<std::vector<std::string>> ParseDottedName(std::string_view text);

// Walks tokens for a recursive-descent parser. `words` arguments are keywords or symbols separated by
// spaces, such as "IF NOT EXISTS".
class TokenCursor {
 public:
  explicit TokenCursor(std::span<const Token> tokens) : tokens_(tokens) {}

  const Token& Peek(size_t ahead = 0) const;
  const Token& Next();
  bool AtEnd() const { return position_ >= tokens_.size(); }
  size_t position() const { return position_; }
  void Rewind(size_t position) { position_ = position; }
  std::span<const Token> TakeRest();
  std::span<const Token> Since(size_t position) const {
    return tokens_.subspan(position, position_ - position);
  }

  bool Sees(std::string_view words) const { return Match(words).has_value(); }
  bool Accept(std::string_view words);
  Status Expect(std::string_view words);
  Status ExpectEnd() const;
  // `what` tells the user what was expected.
  Result<std::string> Name(std::string_view what);
  Result<std::vector<std::string>> Dotted(std::string_view what);
  Result<std::string> String(std::string_view what);
  Result<int64_t> Integer(std::string_view what);
  // The tokens between "(" and its ")".
  Result<std::span<const Token>> Parenthesized();
  // The tokens up to the end, or to the first of these that is outside all brackets and CASE.
  std::span<const Token> TakeUntil(std::initializer_list<std::string_view> stops);

  Failure Unexpected(std::string_view expected) const;

 private:
  std::optional<size_t> Match(std::string_view words) const;

  std::span<const Token> tokens_;
  size_t position_ = 0;
};

// Splits at the commas that are outside all brackets. No tokens give no parts.
std::vector<std::span<const Token>> SplitAtCommas(std::span<const Token> tokens);

}  // namespace bergy
