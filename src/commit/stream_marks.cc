#include "commit/stream_marks.h"

#include <algorithm>
#include "base/text.h"
#include "metadata/history.h"
#include "metadata/metadata_json.h"

namespace bergy {
namespace {

constexpr std::string_view kStreamPrefix = "bergy.stream.";

std::string StreamValue(const Properties& properties, std::string_view id, std::string_view what) {
  const auto found = properties.find(StreamKey(id, what));
  return found == properties.end() ? "" : found->second;
}

}  // namespace

Status CheckStreamId(std::string_view id) {
  constexpr size_t kLongestId = 100;
  const auto is_allowed = [](char c) {
    return IsLetter(c) || IsDigit(c) || std::string_view("_-.").contains(c);
  };
  if (!id.empty() && id.size() <= kLongestId && std::ranges::all_of(id, is_allowed)) return {};
  return Invalid("a stream's id has 1 to {} letters, digits, dots, dashes and underscores, unlike {}",
                 kLongestId, Excerpt(id));
}

std::string StreamKey(std::string_view id, std::string_view what) {
  return std::format("{}{}.{}", kStreamPrefix, id, what);
}

StreamMark MarkIn(const Properties& properties, std::string_view id) {
  return {ParseNumber<int64_t>(StreamValue(properties, id, "epoch")).value_or(0),
          StreamValue(properties, id, "position")};
}

Properties AsProperties(const StreamMark& mark, std::string_view id) {
  return {{StreamKey(id, "epoch"), std::to_string(mark.epoch)}, {StreamKey(id, "position"), mark.position}};
}

Properties TimeOfMark(const TableMetadata& table, std::string_view id) {
  return {{StreamKey(id, "after-ms"), std::to_string(table.last_updated_ms)}};
}

Result<std::optional<std::string>> PositionInHistory(const TableMetadata& table, const Snapshot* head,
                                                     std::string_view id) {
  const std::string key = StreamKey(id, "position");
  const std::vector<const Snapshot*> ancestors = Ancestors(table, head);
  for (const Snapshot* snapshot : ancestors) {
    const Properties summary =
        snapshot->json.contains(key) ? TRY(DetailsOf(*snapshot)).summary : Properties();
    if (summary.contains(key)) return summary.at(key);
  }
  if (ancestors.empty() || !ancestors.back()->parent_id) return "";
  // Other engines carry no mark. If theirs are all newer than the stream's last commit, that has only
  // expired.
  const int64_t marked_after_ms =
      ParseNumber<int64_t>(StreamValue(table.properties, id, "after-ms")).value_or(0);
  if (ancestors.back()->timestamp_ms <= marked_after_ms) return std::nullopt;
  return StreamValue(table.properties, id, "position");
}

Result<Properties> CarriedMarks(const TableMetadata& table, const Snapshot* parent) {
  constexpr std::string_view kEnding = ".position";
  Properties marks;
  for (const auto& [key, value] : table.properties) {
    if (!key.starts_with(kStreamPrefix) || !key.ends_with(kEnding) ||
        key.size() <= kStreamPrefix.size() + kEnding.size())
      continue;
    const std::string id =
        key.substr(kStreamPrefix.size(), key.size() - kStreamPrefix.size() - kEnding.size());
    if (const std::optional<std::string> position = TRY(PositionInHistory(table, parent, id)))
      marks[key] = *position;
  }
  return marks;
}

}  // namespace bergy
