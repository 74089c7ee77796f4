// Small jobs on strings.
#pragma once

#include <charconv>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "bergy/options.h"

namespace bergy {

// Case is that of ASCII.
std::string Lower(std::string_view text);
std::string Upper(std::string_view text);
bool EqualsIgnoreCase(std::string_view a, std::string_view b);
// Lower case in every script, for names.
std::string FoldCase(std::string_view text);

inline bool IsDigit(char c) { return c >= '0' && c <= '9'; }
inline bool IsLetter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
inline bool IsSpace(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

std::string_view Trim(std::string_view text);
std::vector<std::string> Split(std::string_view text, char separator);
std::string Join(std::span<const std::string> parts, std::string_view separator);
// Surrounds with `quote` and doubles it inside, as SQL and CSV do.
std::string Quote(std::string_view text, char quote);
// A user's value, fit for a one-line message: quoted, escaped and cut.
std::string Excerpt(std::string_view text);
// "1,204".
std::string WithThousands(int64_t number);

std::string ToHex(std::string_view bytes);
std::optional<std::string> FromHex(std::string_view hex);

bool IsValidUtf8(std::string_view text);
inline bool IsUtf8Continuation(char c) { return (static_cast<unsigned char>(c) & 0xC0U) == 0x80; }
// The first `count` code points.
std::string_view Utf8Prefix(std::string_view text, size_t count);
// Removes the first code point from `text`, which must not be empty, and returns it.
char32_t TakeCodePoint(std::string_view& text);
void AppendCodePoint(std::string& text, char32_t code_point);

// "; did you mean X?" for the candidate nearest to `name`, or nothing if none is near. Unless
// `most_edits` says otherwise, a longer name may be further off.
std::string Suggestion(std::string_view name, std::span<const std::string> candidates, size_t most_edits = 0);

// The whole of `text` as a number.
template <typename Number>
std::optional<Number> ParseNumber(std::string_view text) {
  Number value{};
  const char* const end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, value);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

// 64 bits, signed or not.
inline std::optional<int64_t> ParseId(std::string_view text) {
  const std::optional<uint64_t> bits = ParseNumber<uint64_t>(text);
  return bits ? static_cast<int64_t>(*bits) : ParseNumber<int64_t>(text);
}

}  // namespace bergy
