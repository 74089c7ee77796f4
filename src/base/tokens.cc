#include "base/tokens.h"

#include <algorithm>

#include "base/text.h"

namespace bergy {
namespace {

constexpr size_t kNoEnd = std::string_view::npos;

bool StartsWord(char c) { return IsLetter(c) || c == '_' || static_cast<unsigned char>(c) >= 0x80; }
bool ContinuesWord(char c) { return StartsWord(c) || IsDigit(c) || c == '$'; }

size_t RunLength(std::string_view text, size_t from, bool (*belongs)(char)) {
  while (from < text.size() && belongs(text[from])) ++from;
  return from;
}

// `open` is the place of the opening quote.
size_t QuotedLength(std::string_view text, size_t open, bool backslash_escapes) {
  for (size_t i = open + 1; i < text.size(); ++i) {
    const bool is_quote = text[i] == text[open];
    const bool doubled = is_quote && i + 1 < text.size() && text[i + 1] == text[open];
    if (doubled || (backslash_escapes && text[i] == '\\')) {
      ++i;
    } else if (is_quote) {
      return i + 1;
    }
  }
  return kNoEnd;
}

size_t BlockCommentLength(std::string_view text) {
  int depth = 0;
  for (size_t i = 0; i + 1 < text.size(); ++i) {
    const std::string_view pair = text.substr(i, 2);
    if (pair != "/*" && pair != "*/") continue;
    depth += pair == "/*" ? 1 : -1;
    ++i;
    if (depth == 0) return i + 1;
  }
  return kNoEnd;
}

size_t NumberLength(std::string_view text) {
  size_t end = RunLength(text, 0, IsDigit);
  if (text.substr(end).starts_with('.')) end = RunLength(text, end + 1, IsDigit);
  if (end + 1 < text.size() && (text[end] | 0x20) == 'e') {
    const size_t digits = end + (text[end + 1] == '+' || text[end + 1] == '-' ? 2 : 1);
    if (digits < text.size() && IsDigit(text[digits])) end = RunLength(text, digits, IsDigit);
  }
  return RunLength(text, end, ContinuesWord);  // A suffix, as in 10L or 0xFF, stays with its number.
}

// The "$tag$" that opens a dollar-quoted string, or nothing.
std::string_view DollarTag(std::string_view text) {
  if (text[0] != '$' || (text.size() > 1 && IsDigit(text[1]))) return {};
  const size_t end = RunLength(text, 1, [](char c) { return StartsWord(c) || IsDigit(c); });
  return text.substr(end).starts_with('$') ? text.substr(0, end + 1) : std::string_view();
}

// Removes what follows a backslash in E'...', and returns the character that it stands for. As in DuckDB, a
// code must be hexadecimal or octal, and one of ASCII.
std::optional<char> TakeEscape(std::string_view& text) {
  const char first = text[0];
  const bool is_hex = first == 'x';
  const std::string_view digits = is_hex ? text.substr(1, 2) : text.substr(0, 3);
  uint32_t code = 0;
  const char* const end =
      std::from_chars(std::to_address(digits.begin()), std::to_address(digits.end()), code, is_hex ? 16 : 8)
          .ptr;
  if (end != digits.data()) {
    text.remove_prefix(end - text.data());
    return code > 0 && code < 0x80 ? std::optional(static_cast<char>(code)) : std::nullopt;
  }
  text.remove_prefix(1);
  if (first == 'u' || first == 'U') return std::nullopt;
  const size_t named = std::string_view("bfnrt").find(first);
  return named == kNoEnd ? first : std::string_view("\b\f\n\r\t")[named];
}

// Of a token that ends in its closing quote. Nothing if it has a bad escape.
std::optional<std::string> Unquoted(std::string_view token) {
  const bool has_escapes = token[0] == 'e' || token[0] == 'E';
  std::string_view rest = token.substr(IsLetter(token[0]) ? 2 : 1);
  rest.remove_suffix(1);
  std::string content;
  while (!rest.empty()) {
    std::optional<char> next = rest[0];
    rest.remove_prefix(next == token.back() ? 2 : 1);
    if (has_escapes && next == '\\') next = TakeEscape(rest);
    if (!next) return std::nullopt;
    content += *next;
  }
  return content;
}

Token FirstToken(std::string_view text) {
  using enum Token::Kind;
  const auto token = [&](Token::Kind kind, size_t length) {
    return Token{length == kNoEnd ? kUnclosed : kind, text.substr(0, length)};
  };
  const char first = text[0];
  const char second = text.size() > 1 ? text[1] : '\0';
  if (first == '\'') return token(kString, QuotedLength(text, 0, false));
  if (first == '"' || first == '`') return token(kQuotedName, QuotedLength(text, 0, false));
  if (second == '\'' && (first == 'e' || first == 'E')) {
    const Token string = token(kString, QuotedLength(text, 1, true));
    return string.kind == kString && !Unquoted(string.text) ? Token{kBadEscape, string.text} : string;
  }
  if (second == '\'' && (first == 'x' || first == 'X')) return token(kBytes, QuotedLength(text, 1, false));
  if (const std::string_view tag = DollarTag(text); !tag.empty()) {
    const size_t close = text.find(tag, tag.size());
    return token(kString, close == kNoEnd ? kNoEnd : close + tag.size());
  }
  if (IsDigit(first) || (first == '.' && IsDigit(second))) return token(kNumber, NumberLength(text));
  if (StartsWord(first)) return token(kWord, RunLength(text, 0, ContinuesWord));
  for (const std::string_view symbol : {"<=>", "<=", ">=", "<>", "!=", "==", "=>", ":=", "::", "->", "||"}) {
    if (text.starts_with(symbol)) return token(kSymbol, symbol.size());
  }
  return token(kSymbol, 1);
}

int BracketDepthChange(const Token& token) {
  if (token.IsAnyOf({"(", "[", "{"})) return 1;
  return token.IsAnyOf({")", "]", "}"}) ? -1 : 0;
}

}  // namespace

bool Token::Is(std::string_view word) const {
  return (kind == Kind::kWord || kind == Kind::kSymbol) && EqualsIgnoreCase(text, word);
}

bool Token::IsAnyOf(std::initializer_list<std::string_view> words) const {
  return std::ranges::any_of(words, [&](std::string_view word) { return Is(word); });
}

std::string Token::value() const {
  if (kind != Kind::kQuotedName && kind != Kind::kString && kind != Kind::kBytes) return std::string(text);
  if (const size_t tag = DollarTag(text).size(); tag > 0) {
    return std::string(text.substr(tag, text.size() - (2 * tag)));
  }
  return Unquoted(text).value_or("");
}

std::vector<Token> Tokenize(std::string_view source) {
  std::vector<Token> tokens;
  while (!source.empty()) {
    size_t length = 1;
    if (source.starts_with("--")) {
      length = source.find_first_of("\r\n");
    } else if (source.starts_with("/*")) {
      length = BlockCommentLength(source);
      if (length == kNoEnd) tokens.push_back({Token::Kind::kUnclosed, source});
    } else if (!IsSpace(source[0])) {
      length = tokens.emplace_back(FirstToken(source)).text.size();
    }
    source.remove_prefix(std::min(length, source.size()));
  }
  return tokens;
}

std::string_view SourceOf(std::span<const Token> tokens) {
  if (tokens.empty()) return {};
  return {tokens.front().text.begin(), tokens.back().text.end()};
}

std::string QuoteNameIfNeeded(std::string_view name) {
  const bool plain = !name.empty() && StartsWord(name[0]) && std::ranges::all_of(name, ContinuesWord);
  return plain ? std::string(name) : Quote(name, '`');
}

std::string DottedName(std::span<const std::string> parts) {
  std::vector<std::string> quoted;
  for (const std::string& part : parts) quoted.push_back(QuoteNameIfNeeded(part));
  return Join(quoted, ".");
}

Result<std::vector<std::string>> ParseDottedName(std::string_view text) {
  // Outside SQL nothing else can follow a name, so "my-db.2024_sales" needs no quotes.
  std::vector<std::string> parts;
  std::string_view rest = text;
  for (bool more = true; more;) {
    const bool quoted = rest.starts_with('`') || rest.starts_with('"');
    const size_t end = quoted ? QuotedLength(rest, 0, false) : std::min(rest.find('.'), rest.size());
    if (end == kNoEnd) return Invalid("the name {} has an unclosed quote", Excerpt(text));
    const Token part{quoted ? Token::Kind::kQuotedName : Token::Kind::kWord, rest.substr(0, end)};
    more = end < rest.size();
    if (parts.emplace_back(part.value()).empty() || (more && rest[end] != '.')) {
      return Invalid("{} is not a name such as db.events", Excerpt(text));
    }
    rest.remove_prefix(end + (more ? 1 : 0));
  }
  return parts;
}

const Token& TokenCursor::Peek(size_t ahead) const {
  static constexpr Token kEndToken;
  return position_ + ahead < tokens_.size() ? tokens_[position_ + ahead] : kEndToken;
}

const Token& TokenCursor::Next() {
  const Token& token = Peek();
  if (!AtEnd()) ++position_;
  return token;
}

std::span<const Token> TokenCursor::TakeRest() {
  return tokens_.subspan(std::exchange(position_, tokens_.size()));
}

std::optional<size_t> TokenCursor::Match(std::string_view words) const {
  size_t count = 0;
  while (!words.empty()) {
    const std::string_view word = words.substr(0, words.find(' '));
    if (!Peek(count++).Is(word)) return std::nullopt;
    words.remove_prefix(std::min(word.size() + 1, words.size()));
  }
  return count;
}

bool TokenCursor::Accept(std::string_view words) {
  const std::optional<size_t> count = Match(words);
  position_ += count.value_or(0);
  return count.has_value();
}

Status TokenCursor::Expect(std::string_view words) {
  if (!Accept(words)) return Unexpected(IsLetter(words[0]) ? std::string(words) : Quote(words, '\''));
  return {};
}

Status TokenCursor::ExpectEnd() const {
  if (!AtEnd()) return Unexpected("nothing more");
  return {};
}

Result<std::string> TokenCursor::Name(std::string_view what) {
  if (!Peek().is_name() || Peek().value().empty()) return Unexpected(what);
  return Next().value();
}

Result<std::vector<std::string>> TokenCursor::Dotted(std::string_view what) {
  std::vector<std::string> parts{TRY(Name(what))};
  while (Sees(".") && Peek(1).is_name()) {
    Next();
    parts.push_back(TRY(Name(what)));
  }
  return parts;
}

Result<std::string> TokenCursor::String(std::string_view what) {
  if (Peek().kind != Token::Kind::kString) return Unexpected(what);
  return Next().value();
}

Result<int64_t> TokenCursor::Integer(std::string_view what) {
  const std::string sign = Accept("-") ? "-" : "";
  const auto value = ParseNumber<int64_t>(sign + std::string(Peek().text));
  if (!value) return Unexpected(what);
  Next();
  return *value;
}

Result<std::span<const Token>> TokenCursor::Parenthesized() {
  TRY(Expect("("));
  const size_t first = position_;
  for (int depth = 1; depth > 0; depth += BracketDepthChange(Next())) {
    if (AtEnd()) return Unexpected("')'");
  }
  return tokens_.subspan(first, position_ - first - 1);
}

std::span<const Token> TokenCursor::TakeUntil(std::initializer_list<std::string_view> stops) {
  const size_t start = position_;
  for (int depth = 0; !AtEnd(); Next()) {
    const bool is_name = position_ > start && tokens_[position_ - 1].Is(".");
    if (depth == 0 && !is_name &&
        std::ranges::any_of(stops, [&](std::string_view words) { return Sees(words); }))
      break;
    if (Peek().IsAnyOf({"(", "[", "{"}) || (Peek().Is("CASE") && !is_name)) ++depth;
    if (depth > 0 && (Peek().IsAnyOf({")", "]", "}"}) || (Peek().Is("END") && !is_name))) --depth;
  }
  return Since(start);
}

Failure TokenCursor::Unexpected(std::string_view expected) const {
  if (AtEnd()) {
    const std::string_view last = SourceOf(tokens_.last(std::min<size_t>(tokens_.size(), 4)));
    return Invalid("expected {}{}", expected, last.empty() ? "" : " after " + Excerpt(last));
  }
  const std::string place = Excerpt(SourceOf(tokens_.subspan(position_)));
  if (Peek().kind == Token::Kind::kUnclosed) return Invalid("unclosed quote or comment at {}", place);
  if (Peek().kind == Token::Kind::kBadEscape)
    return Invalid(R"(an escape by code must be from \x01 to \x7F; write the character itself at {})", place);
  return Invalid("expected {} at {}", expected, place);
}

std::vector<std::span<const Token>> SplitAtCommas(std::span<const Token> tokens) {
  std::vector<std::span<const Token>> parts;
  size_t first = 0;
  int depth = 0;
  for (size_t i = 0; i < tokens.size(); ++i) {
    depth += BracketDepthChange(tokens[i]);
    if (depth != 0 || !tokens[i].Is(",")) continue;
    parts.push_back(tokens.subspan(first, i - first));
    first = i + 1;
  }
  if (!tokens.empty()) parts.push_back(tokens.subspan(first));
  return parts;
}

}  // namespace bergy
