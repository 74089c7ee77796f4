#include "base/json.h"

#include <simdjson.h>

#include "base/text.h"
#include "bergy/rows.h"

namespace bergy {
namespace {

// simdjson leaves a number unchecked until it is converted, which would lose digits.
bool IsJsonNumber(std::string_view text) {
  const auto take_digits = [&] {
    const size_t count = std::min(text.find_first_not_of("0123456789"), text.size());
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
Json ReadNode(Node& node, int depth, int raw_depth) {
  using simdjson::ondemand::json_type;
  if (depth > kMaxJsonDepth) throw simdjson::simdjson_error(simdjson::DEPTH_ERROR);
  const json_type type = node.type();
  Json json;
  if (type == json_type::object && depth >= raw_depth) {
    json = Json::Raw(Trim(std::string_view(node.raw_json())));
  } else if (type == json_type::object) {
    json = Json::Object();
    for (simdjson::ondemand::field member : node.get_object()) {
      const std::string_view key = member.unescaped_key(false);
      json.Set(key, ReadNode(member.value(), depth + 1, raw_depth));
    }
  } else if (type == json_type::array) {
    json = Json::Array();
    for (simdjson::ondemand::value item : node.get_array()) json.Push(ReadNode(item, depth + 1, raw_depth));
  } else if (type == json_type::string) {
    json = Json::String(std::string_view(node.get_string()));
  } else {
    const std::string_view token = Trim(std::string_view(node.raw_json_token()));
    // Python and DuckDB write these three, though JSON has no such numbers.
    const bool non_finite = token == "NaN" || token == "Infinity" || token == "-Infinity";
    if (token == "true" || token == "false") {
      json = Json::Boolean(token == "true");
    } else if (non_finite || IsJsonNumber(token)) {
      json = {Json::Kind::kNumber, std::string(token)};
    } else if (token != "null") {
      throw std::runtime_error(std::format("{} is not a JSON value", Excerpt(token)));
    }
  }
  return json;
}

}  // namespace

Json& Json::Set(std::string_view key, Json value) {
  keys.emplace_back(key);
  return Push(std::move(value));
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
  thread_local simdjson::ondemand::parser shared_parser;
  simdjson::ondemand::parser own_parser;
  auto& parser = text.size() < kSmall ? shared_parser : own_parser;
  const simdjson::padded_string padded(text);
  return At("malformed JSON", Catching(ErrorKind::kInvalid, [&]() -> Result<Json> {
              simdjson::ondemand::document document = parser.iterate(padded);
              Json json = ReadNode(document, 0, raw_depth);
              const bool is_container = json.kind >= Json::Kind::kArray;
              const bool is_whole = is_container
                                        ? document.at_end()
                                        : json.kind == Json::Kind::kString || ToString(json) == Trim(text);
              if (!is_whole) return Invalid("text follows the value");
              return json;
            }));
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
