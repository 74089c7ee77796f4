#include "base/json.h"

#include <simdjson.h>

#include "base/limits.h"
#include "base/text.h"
#include "bergy/rows.h"

namespace bergy {
namespace {

// simdjson leaves a number unchecked until it is converted, which would lose digits.
bool IsJsonNumber(std::string_view text) {
  const auto take_digits = [&] {
    const size_t count = std::ranges::find_if_not(text, IsDigit) - text.begin();
    text.remove_prefix(count);
    return count;
  };
  const auto take = [&](std::string_view any_of) {
    const bool found = !text.empty() && any_of.contains(text.front());
    if (found) text.remove_prefix(1);
    return found;
  };
  take("-");
  if (!take("0") && take_digits() == 0) return false;
  if (take(".") && take_digits() == 0) return false;
  if (take("eE")) {
    take("+-");
    if (take_digits() == 0) return false;
  }
  return text.empty();
}

// `Node` is a document or a value within one. Throws simdjson_error.
template <typename Node>
void ReadNode(Node& node, int depth, int raw_depth, Json& json) {
  using simdjson::ondemand::json_type;
  constexpr size_t kUsualMembers = 8;
  if (depth > kMaxJsonDepth)
    throw std::runtime_error(std::format("it nests deeper than {} levels", kMaxJsonDepth));
  const json_type type = node.type();
  if (type == json_type::object && depth >= raw_depth) {
    json = Json::Raw(Trim(std::string_view(node.raw_json())));
  } else if (type == json_type::object) {
    json.kind = Json::Kind::kObject;
    // Records come by the million, and most of their cost is in growing these.
    json.keys.reserve(depth == 0 ? kUsualMembers : 0);
    json.items.reserve(json.keys.capacity());
    for (simdjson::ondemand::field member : node.get_object()) {
      json.keys.emplace_back(std::string_view(member.unescaped_key(false)));
      ReadNode(member.value(), depth + 1, raw_depth, json.items.emplace_back());
    }
  } else if (type == json_type::array) {
    json.kind = Json::Kind::kArray;
    for (simdjson::ondemand::value item : node.get_array())
      ReadNode(item, depth + 1, raw_depth, json.items.emplace_back());
  } else if (type == json_type::string) {
    json.kind = Json::Kind::kString;
    json.text = std::string_view(node.get_string());
  } else if (const std::string_view token = Trim(std::string_view(node.raw_json_token())); token != "null") {
    json.kind = token == "true" || token == "false" ? Json::Kind::kBoolean : Json::Kind::kNumber;
    json.text = token;
    // Python and DuckDB write the last three, though JSON has no such numbers.
    if (json.kind == Json::Kind::kNumber && !IsJsonNumber(token) && token != "NaN" && token != "Infinity" &&
        token != "-Infinity")
      throw std::runtime_error(std::format("{} is not a JSON value", Excerpt(token)));
  }
}

struct JsonParser {
  simdjson::ondemand::parser parser;
  std::string padded;

  Result<Json> Parse(std::string_view text, int raw_depth) {
    padded.reserve(text.size() + simdjson::SIMDJSON_PADDING);
    padded = text;
    simdjson::ondemand::document document = parser.iterate(padded, padded.capacity());
    Result<Json> json;
    ReadNode(document, 0, raw_depth, *json);
    const bool is_container = json->kind >= Json::Kind::kArray;
    const bool is_whole =
        is_container ? document.at_end() : json->kind == Json::Kind::kString || ToString(*json) == Trim(text);
    if (!is_whole) json = Invalid("text follows the value");
    return json;
  }
};

}  // namespace

Json& Json::Set(std::string_view key, Json value) {
  keys.emplace_back(key);
  return Push(std::move(value));
}

Json& Json::Replace(std::string_view key, Json value) {
  const auto found = std::ranges::find(keys, key);
  if (found == keys.end()) return Set(key, std::move(value));
  items[found - keys.begin()] = std::move(value);
  return *this;
}

Json& Json::Push(Json item) {
  items.push_back(std::move(item));
  return *this;
}

const Json& Json::operator[](std::string_view key) const {
  static const Json kAbsent;
  for (size_t i = 0; i < keys.size(); ++i) {
    if (keys[i] == key) return items[i];
  }
  return kAbsent;
}

Result<Json> ParseJson(std::string_view text, int raw_depth) {
  // Small documents come by the million and share a parser; a large one must not leave its buffers behind.
  constexpr size_t kSmall = 1 << 16;
  thread_local JsonParser shared;
  Result<Json> json = Catching(ErrorKind::kInvalid, [&] {
    return text.size() < kSmall ? shared.Parse(text, raw_depth) : JsonParser().Parse(text, raw_depth);
  });
  if (json) return json;
  // simdjson puts a code before its reason, and advice for programmers after it.
  std::string_view reason = json.error().message;
  if (const size_t code_end = reason.find(": ");
      code_end != std::string_view::npos && Upper(reason.substr(0, code_end)) == reason.substr(0, code_end) &&
      IsLetter(reason[0]))
    reason = reason.substr(code_end + 2, reason.find('.') - code_end - 2);
  return Failure(Error{json.error().kind, std::format("malformed JSON: {}", reason)});
}

void AppendJsonString(std::string& out, std::string_view text) {
  out += '"';
  for (const char c : text) {
    if (c == '"' || c == '\\') {
      out += '\\';
      out += c;
    } else if (c == '\n') {
      out += "\\n";
    } else if (static_cast<unsigned char>(c) < 0x20) {
      out += std::format("\\u{:04x}", static_cast<int>(c));
    } else {
      out += c;
    }
  }
  out += '"';
}

std::string QuoteJson(std::string_view text) { return ToString(Json::String(text)); }

void AppendJson(std::string& out, const Json& json) {
  const bool is_object = json.kind == Json::Kind::kObject;
  if (json.kind == Json::Kind::kString) {
    AppendJsonString(out, json.text);
  } else if (is_object || json.kind == Json::Kind::kArray) {
    out += is_object ? '{' : '[';
    for (size_t i = 0; i < json.items.size(); ++i) {
      if (i > 0) out += ',';
      if (is_object) {
        AppendJsonString(out, json.keys[i]);
        out += ':';
      }
      AppendJson(out, json.items[i]);
    }
    out += is_object ? '}' : ']';
  } else {
    out += json.is_null() ? std::string_view("null") : json.text;
  }
}

std::string ToString(const Json& json) {
  std::string text;
  AppendJson(text, json);
  return text;
}

}  // namespace bergy
