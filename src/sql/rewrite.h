// A query's text with edits made token by token.
#pragma once

#include "base/tokens.h"

namespace bergy {

class Rewrite {
 public:
  // The tokens must outlive this.
  explicit Rewrite(std::span<const Token> tokens);

  std::span<const Token> tokens() const { return tokens_; }
  // An end token for a place outside, which makes looking around simple.
  const Token& operator[](size_t index) const;
  size_t IndexOf(const Token& token) const { return &token - tokens_.data(); }
  // The place of the bracket that closes the one at `open`, or the end.
  size_t CloserOf(size_t open) const { return closers_[open]; }
  // What the commas part within those brackets, in a time that does not grow with what is nested there.
  std::vector<std::span<const Token>> ArgumentsIn(size_t open) const;

  void Replace(size_t index, std::string text) { texts_[index] = std::move(text); }
  // From `first` up to, but not including, `end`.
  void Replace(size_t first, size_t end, std::string text);
  void Append(size_t index, std::string_view text) { suffixes_[index] += text; }
  bool IsReplaced(size_t index) const { return texts_[index].has_value(); }

  // Keeps the lines and spaces between tokens, so that the engine's errors show the place. Comments become
  // spaces and strings are respelled, since DuckDB looks for quotes without knowing of block comments or \',
  // and then replaces the Unicode spaces that it takes to be outside strings.
  std::string Text() const { return Text(0, tokens_.size()); }
  std::string Text(size_t first, size_t end) const;

 private:
  std::span<const Token> tokens_;
  std::vector<size_t> closers_;
  std::vector<std::optional<std::string>> texts_;
  std::vector<std::string> suffixes_;
};

}  // namespace bergy
