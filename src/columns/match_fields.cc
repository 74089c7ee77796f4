#include "columns/match_fields.h"

#include <algorithm>

#include "base/text.h"
#include "columns/arrow_types.h"

namespace bergy {

Result<std::vector<int>> MatchByName(const arrow::FieldVector& sources, std::span<const Field> targets,
                                     const std::string& prefix) {
  std::vector<int> matches(targets.size(), -1);
  for (int i = 0; i < std::ssize(sources); ++i) {
    const std::string& name = sources[i]->name();
    // The members of (1, 'a') have no names, and go by position.
    const bool is_unnamed = name.empty() && !prefix.empty();
    if (is_unnamed && sources.size() != targets.size()) {
      return Invalid("column {} has {}, but {} given", prefix.substr(0, prefix.size() - 1),
                     Counted(std::ssize(targets), "member"), Counted(std::ssize(sources), "value"));
    }
    const std::optional<size_t> target = is_unnamed ? i : FindByName(targets, name);
    if (!target)
      return Invalid("the table has no column {}{}{}", prefix, name, Suggestion(name, FieldNames(targets)));
    if (matches[*target] >= 0) return Invalid("column {}{} is given twice", prefix, name);
    matches[*target] = i;
  }
  for (size_t i = 0; i < targets.size(); ++i) {
    if (matches[i] < 0 && targets[i].required && targets[i].write_default.empty()) {
      return Invalid("column {}{} is required (NOT NULL), but no value is given", prefix, targets[i].name);
    }
  }
  return matches;
}

std::vector<int> MatchById(const arrow::FieldVector& sources, std::span<const Field> targets) {
  std::vector<int> matches;
  for (const Field& target : targets) {
    const auto found =
        std::ranges::find(sources, target.id, [](const auto& source) { return FieldIdOf(*source); });
    matches.push_back(found == sources.end() ? -1 : static_cast<int>(found - sources.begin()));
  }
  return matches;
}

}  // namespace bergy
