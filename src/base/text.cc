#include "base/text.h"

#include <simdjson.h>

#include <algorithm>
#include <clocale>
#include <cwctype>
#include <numeric>

namespace bergy {
namespace {

char LowerChar(char c) { return IsLetter(c) ? static_cast<char>(c | 0x20) : c; }

// Insertions, deletions, replacements and swaps of neighbours each count one.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> previous(b.size() + 1);
  std::vector<size_t> current(b.size() + 1);
  std::ranges::iota(current, size_t{0});
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(previous);
    previous.swap(current);
    current[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replace = previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      current[j] = std::min({previous[j] + 1, current[j - 1] + 1, replace});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        current[j] = std::min(current[j], older[j - 2] + 1);
      }
    }
  }
  return current.back();
}

int HexDigit(char c) {
  if (IsDigit(c)) return c - '0';
  return LowerChar(c) >= 'a' && LowerChar(c) <= 'f' ? LowerChar(c) - 'a' + 10 : -1;
}

}  // namespace

std::string Lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = LowerChar(c);
  return lower;
}

std::string Upper(std::string_view text) {
  std::string upper(text);
  for (char& c : upper) c = IsLetter(c) ? static_cast<char>(c & ~0x20) : c;
  return upper;
}

bool EqualsIgnoreCase(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, LowerChar, LowerChar);
}

std::string_view Trim(std::string_view text) {
  while (!text.empty() && IsSpace(text.front())) text.remove_prefix(1);
  while (!text.empty() && IsSpace(text.back())) text.remove_suffix(1);
  return text;
}

std::vector<std::string> Split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.emplace_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.emplace_back(text);
  return parts;
}

std::string Join(std::span<const std::string> parts, std::string_view separator) {
  std::string joined;
  for (const std::string& part : parts) {
    if (&part != parts.data()) joined += separator;
    joined += part;
  }
  return joined;
}

std::string Quote(std::string_view text, char quote) {
  std::string quoted(1, quote);
  for (const char c : text) quoted.append(c == quote ? 2 : 1, c);
  return quoted + quote;
}

std::string Excerpt(std::string_view text) {
  constexpr size_t kLongest = 60;
  const bool valid = IsValidUtf8(text);
  const std::string_view shown = valid ? Utf8Prefix(text, kLongest) : text.substr(0, kLongest);
  std::string excerpt = "'";
  for (const char c : shown) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x20 || byte == 0x7F || (!valid && byte > 0x7F)) {
      excerpt += std::format("\\x{:02X}", byte);
    } else {
      excerpt += c;
    }
  }
  return excerpt + (shown.size() < text.size() ? "...'" : "'");
}

std::string WithThousands(int64_t number) {
  std::string digits = std::to_string(number);
  for (int at = static_cast<int>(digits.size()) - 3; at > (number < 0 ? 1 : 0); at -= 3)
    digits.insert(at, ",");
  return digits;
}

std::string QuoteForShell(std::string_view text) {
  const auto is_plain = [](char c) {
    return IsLetter(c) || IsDigit(c) || std::string_view("._/-=:").contains(c);
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  if (text.find_first_of("\"$`\\!") == std::string_view::npos) return std::format("\"{}\"", text);
  return "'" + Join(Split(text, '\''), "'\\''") + "'";
}

std::string Counted(int64_t count, std::string_view noun) {
  return std::format("{} {}{}", WithThousands(count), noun, count == 1 ? "" : "s");
}

std::string ToHex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  hex.reserve(bytes.size() * 2);
  for (const unsigned char byte : bytes) {
    hex += kDigits[byte / 16];
    hex += kDigits[byte % 16];
  }
  return hex;
}

std::optional<std::string> FromHex(std::string_view hex) {
  if (hex.size() % 2 != 0) return std::nullopt;
  std::string bytes;
  for (size_t i = 0; i < hex.size(); i += 2) {
    const int high = HexDigit(hex[i]);
    const int low = HexDigit(hex[i + 1]);
    if (high < 0 || low < 0) return std::nullopt;
    bytes += static_cast<char>((high * 16) + low);
  }
  return bytes;
}

std::string FoldCase(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; }) || !IsValidUtf8(text))
    return Lower(text);
  static const locale_t kUnicode =
      newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);  // NOLINT(misc-misplaced-const)
  if (kUnicode == nullptr) return Lower(text);
  std::string folded;
  while (!text.empty()) AppendCodePoint(folded, towlower_l(TakeCodePoint(text), kUnicode));
  return folded;
}

bool IsValidUtf8(std::string_view text) { return simdjson::validate_utf8(text); }

std::string_view Utf8Prefix(std::string_view text, size_t count) {
  size_t end = 0;
  for (; end < text.size() && count > 0; --count) {
    ++end;
    while (end < text.size() && IsUtf8Continuation(text[end])) ++end;
  }
  return text.substr(0, end);
}

char32_t TakeCodePoint(std::string_view& text) {
  const std::string_view bytes = Utf8Prefix(text, 1).substr(0, 4);
  text.remove_prefix(bytes.size());
  char32_t code_point = static_cast<unsigned char>(bytes[0]);
  if (bytes.size() > 1) code_point &= 0xFFU >> (bytes.size() + 1);
  for (const unsigned char byte : bytes.substr(1)) code_point = (code_point << 6U) | (byte & 0x3FU);
  return code_point;
}

void AppendCodePoint(std::string& text, char32_t code_point) {
  if (code_point < 0x80) {
    text += static_cast<char>(code_point);
    return;
  }
  const unsigned trailing = 1U + (code_point >= 0x800 ? 1 : 0) + (code_point >= 0x10000 ? 1 : 0);
  text += static_cast<char>((0xFF80U >> trailing) | (code_point >> (6 * trailing)));
  for (unsigned left = trailing; left > 0; --left) {
    text += static_cast<char>(0x80U | ((code_point >> (6 * (left - 1))) & 0x3FU));
  }
}

std::string Suggestion(std::string_view name, std::span<const std::string> candidates, size_t most_edits) {
  constexpr size_t kLongestCompared = 200;
  const std::string wanted = Lower(name.substr(0, kLongestCompared));
  const std::string* nearest = nullptr;
  size_t least = (most_edits > 0 ? most_edits : std::max<size_t>(2, (wanted.size() / 3) + 1)) + 1;
  for (const std::string& candidate : candidates) {
    const std::string other = Lower(std::string_view(candidate).substr(0, kLongestCompared));
    size_t distance = EditDistance(wanted, other);
    if (distance >= std::max(wanted.size(), other.size())) continue;  // Nothing in common.
    const bool is_prefix = wanted.starts_with(other) || other.starts_with(wanted);
    const bool is_swap = distance == 1 && std::ranges::is_permutation(wanted, other);
    if (is_prefix && std::min(wanted.size(), other.size()) >= 3) {
      distance = std::min<size_t>(distance, 2);
    } else if (most_edits == 0 && !is_swap && 3 * distance > std::max(wanted.size(), other.size())) {
      continue;  // An edit or two turn a short name into many unrelated ones.
    }
    if (distance < least) {
      least = distance;
      nearest = &candidate;
    }
  }
  return nearest == nullptr ? "" : std::format("; did you mean {}?", *nearest);
}

}  // namespace bergy
