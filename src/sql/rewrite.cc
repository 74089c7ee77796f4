#include "sql/rewrite.h"

#include "base/text.h"

namespace bergy {
namespace {

std::string PlainSpelling(const Token& token) {
  std::string text(token.text);
  if (token.kind != Token::Kind::kString || text[0] == '\'') return text;
  if (text[0] == '$') return " " + Quote(token.value(), '\'');
  for (size_t i = 0; i + 1 < text.size(); ++i) {
    if (text[i] != '\\') continue;
    if (text[++i] == '\'') text[i - 1] = '\'';
  }
  return text;
}

}  // namespace

Rewrite::Rewrite(std::span<const Token> tokens)
    : tokens_(tokens),
      closers_(tokens.size(), tokens.size()),
      texts_(tokens.size()),
      suffixes_(tokens.size()) {
  std::vector<size_t> open;
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i].IsAnyOf({"(", "[", "{"})) open.push_back(i);
    if (open.empty() || !tokens[i].IsAnyOf({")", "]", "}"})) continue;
    closers_[open.back()] = i;
    open.pop_back();
  }
}

const Token& Rewrite::operator[](size_t index) const {
  static constexpr Token kOutside;
  return index < tokens_.size() ? tokens_[index] : kOutside;
}

std::vector<std::span<const Token>> Rewrite::ArgumentsIn(size_t open) const {
  const size_t close = closers_[open];
  std::vector<std::span<const Token>> arguments;
  size_t first = open + 1;
  for (size_t i = first; i < close; ++i) {
    if (tokens_[i].IsAnyOf({"(", "[", "{"})) {
      i = closers_[i];
    } else if (tokens_[i].Is(",")) {
      arguments.push_back(tokens_.subspan(first, i - first));
      first = i + 1;
    }
  }
  if (close > open + 1) arguments.push_back(tokens_.subspan(first, close - first));
  return arguments;
}

void Rewrite::Replace(size_t first, size_t end, std::string text) {
  for (size_t i = first; i < end; ++i) {
    texts_[i] = "";
    suffixes_[i].clear();
  }
  texts_[first] = std::move(text);
}

std::string Rewrite::Text(size_t first, size_t end) const {
  std::string text;
  for (size_t i = first; i < end; ++i) {
    if (i > first) {
      for (const char c : std::string_view(tokens_[i - 1].text.end(), tokens_[i].text.begin()))
        text += c == '\n' ? c : ' ';
    }
    text += texts_[i] ? *texts_[i] : PlainSpelling(tokens_[i]);
    text += suffixes_[i];
  }
  return text;
}

}  // namespace bergy
