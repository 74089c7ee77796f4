// JSON as a plain tree. Numbers keep their text, so none loses a digit.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"

namespace bergy {

struct Json {
  enum class Kind : uint8_t {
    kNull,
    kBoolean,
    kNumber,
    kString,
    kArray,
    kObject,
    kRaw,  // JSON text that was left unparsed, and is written back as it is.
  };

  Kind kind = Kind::kNull;
  std::string text;               // Of a boolean, number, string or raw value.
  std::vector<Json> items;        // Of an array, or the values of an object.
  std::vector<std::string> keys;  // Of an object, in order.

  static Json Boolean(bool value) { return {Kind::kBoolean, value ? "true" : "false"}; }
  static Json Number(int64_t value) { return {Kind::kNumber, std::to_string(value)}; }
  static Json String(std::string_view value) { return {Kind::kString, std::string(value)}; }
  static Json Raw(std::string_view json) { return {Kind::kRaw, std::string(json)}; }
  static Json Array() { return {Kind::kArray}; }
  static Json Object() { return {Kind::kObject}; }

  // Adds a member to an object.
  Json& Set(std::string_view key, Json value);
  Json& Set(std::string_view key, std::string_view value) { return Set(key, String(value)); }
  Json& Set(std::string_view key, int64_t value) { return Set(key, Number(value)); }
  Json& Push(Json item);
  // As Set, but in the place of a member that has the key.
  Json& Replace(std::string_view key, Json value);

  // The member, or a null if there is none.
  const Json& operator[](std::string_view key) const;
  bool is_null() const { return kind == Kind::kNull; }

  bool operator==(const Json&) const = default;
};

// Objects nested `raw_depth` or deeper are left raw; the root is at depth 0.
Result<Json> ParseJson(std::string_view text, int raw_depth = INT32_MAX);

void AppendJson(std::string& out, const Json& json);
void AppendJsonString(std::string& out, std::string_view text);
std::string ToString(const Json& json);

}  // namespace bergy
