#include "ingest/position.h"

#include <array>

#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"

namespace bergy {
namespace {

// Short text for lists of numbers, most of them hashes.
constexpr int kPackedBase = 36;

std::string Packed(std::initializer_list<int64_t> numbers) {
  std::string text;
  for (const int64_t number : numbers) {
    std::array<char, 16> digits{};
    if (!text.empty()) text += ':';
    text.append(digits.begin(), std::to_chars(digits.begin(), digits.end(), number, kPackedBase).ptr);
  }
  return text;
}

// Empty if it is no such list.
std::vector<int64_t> Unpacked(std::string_view text) {
  std::vector<int64_t> numbers;
  for (const std::string& part : Split(text, ':')) {
    const char* const end = std::to_address(part.end());
    const auto [stop, error] = std::from_chars(part.data(), end, numbers.emplace_back(), kPackedBase);
    if (error != std::errc() || stop != end) return {};
  }
  return numbers;
}

}  // namespace

void Cursor::Pass(uint64_t record_hash) {
  if (records++ == 0) first = static_cast<uint32_t>(record_hash);
  all = Checksum({reinterpret_cast<const char*>(&record_hash), sizeof record_hash}, all);
}

std::string Position::Text(std::string_view key) const {
  const auto found = marks.find(key);
  return found == marks.end() ? "" : found->second;
}

int64_t Position::Number(std::string_view key) const { return ParseNumber<int64_t>(Text(key)).value_or(0); }

Cursor Position::cursor() const {
  std::vector<int64_t> hashes = Unpacked(Text("check"));
  hashes.resize(2);
  return {Number("records"), static_cast<uint32_t>(hashes[0]), static_cast<uint64_t>(hashes[1])};
}

void Position::SetCursor(const Cursor& cursor) {
  marks["records"] = std::to_string(cursor.records);
  marks["check"] = Packed({cursor.first, static_cast<int64_t>(cursor.all)});
}

std::string TextOfMarks(const Properties& marks) {
  Json object = Json::Object();
  for (const auto& [key, value] : marks) {
    const std::optional<int64_t> number = ParseNumber<int64_t>(value);
    object.Set(key, number && std::to_string(*number) == value ? Json::Number(*number) : Json::String(value));
  }
  return marks.empty() ? "" : ToString(object);
}

std::string TextOfFiles(const FileList& files) {
  std::vector<std::string> entries = {Packed({files.highest})};
  for (const auto& [above, up_to] : files.undone) entries.push_back(Packed({above, up_to}));
  for (const auto& [name, file] : files.by_name) {
    entries.push_back(
        Packed({static_cast<int64_t>(name), file.first_number, file.number, file.stamp, file.identity,
                file.cursor.records, file.cursor.first, static_cast<int64_t>(file.cursor.all)}));
  }
  return Join(entries, " ");
}

Result<Position> ParsePosition(std::string_view marks, std::string_view files) {
  Position position;
  const Json object = ParseJson(marks).value_or({});
  if (!marks.empty() && object["source"].is_null())
    return Invalid("the position {} was not written by ingest; choose another --id", Excerpt(marks));
  for (size_t i = 0; i < object.keys.size(); ++i) position.marks[object.keys[i]] = object.items[i].text;
  for (const std::string& entry : files.empty() ? std::vector<std::string>() : Split(files, ' ')) {
    const std::vector<int64_t> parts = Unpacked(entry);
    switch (parts.size()) {
      case 1: position.files.highest = parts[0]; break;
      case 2: position.files.undone[parts[0]] = parts[1]; break;
      case 8:
        position.files.by_name[parts[0]] = {
            parts[1],
            parts[2],
            static_cast<uint32_t>(parts[3]),
            static_cast<uint32_t>(parts[4]),
            {parts[5], static_cast<uint32_t>(parts[6]), static_cast<uint64_t>(parts[7])}};
        break;
      default: return Corrupt("the stream's list of files is damaged at {}", Excerpt(entry));
    }
  }
  return position;
}

}  // namespace bergy
