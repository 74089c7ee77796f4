// How one file writes its numbers and dates: by the user's options, or else by what its own values show.
#pragma once

#include <functional>
#include <map>

#include "base/once.h"
#include "bergy/load.h"
#include "schema/types.h"

namespace bergy {

// What the values that can be read in only one way say about those that can be read in two.
class SpellingClues {
 public:
  void See(std::string_view column, std::string_view text);

  // By the column's values, or else by all the file's. Nothing if they do not tell, or disagree.
  std::optional<bool> HasDecimalComma(std::string_view column) const {
    return Choose(column, kComma, kPoint);
  }
  std::optional<bool> HasDayFirst(std::string_view column) const {
    return Choose(column, kDayFirst, kMonthFirst);
  }

  // By its values alone.
  bool HasOwnMonthFirst(std::string_view column) const { return (Own(column) & kMonthFirst) != 0; }
  bool HasBothOrders(std::string_view column) const {
    return HasOwnMonthFirst(column) && (Own(column) & kDayFirst) != 0;
  }

 private:
  static constexpr unsigned kPoint = 1;
  static constexpr unsigned kComma = 2;
  static constexpr unsigned kDayFirst = 4;
  static constexpr unsigned kMonthFirst = 8;
  static constexpr unsigned kWords = 16;

  static unsigned ClueIn(std::string_view text);
  unsigned Own(std::string_view column) const;
  std::optional<bool> Choose(std::string_view column, unsigned yes, unsigned no) const;

  std::map<std::string, unsigned, std::less<>> by_column_;
};

// Safe to use from several threads at once.
class Spelling {
 public:
  // Reads the whole file. It is called at most once, and only for a value that is in doubt.
  using Survey = std::function<Result<SpellingClues>()>;

  // A stream has no survey. `delimiter` is the one between the cells, and a comma for JSON.
  Spelling(LoadOptions options, char delimiter, Survey survey)
      : options_(std::move(options)), delimiter_(delimiter), survey_(std::move(survey)) {}

  // The text as ParseValue takes it for the type, or nothing if it is to stay as it is.
  Result<std::optional<std::string>> Plain(std::string_view column, std::string_view text,
                                           const Type& type) const;
  // The same for a column of no type yet, if the text is some number or date. One in doubt fails when it is
  // read.
  std::optional<std::string> PlainForGuess(std::string_view column, std::string_view text) const;

 private:
  bool IsPlainNumber(std::string_view text) const;
  Result<const SpellingClues*> Clues() const;
  Result<std::optional<std::string>> Number(std::string_view column, std::string_view text) const;
  Result<std::optional<std::string>> Date(std::string_view column, std::string_view text) const;
  Result<std::optional<std::string>> CountedTime(std::string_view text, const Type& type) const;

  LoadOptions options_;
  char delimiter_;
  Survey survey_;
  Once<SpellingClues> clues_;
};
using SpellingPtr = std::shared_ptr<const Spelling>;

// Refuses the values that the options of these names cannot have.
Status CheckSpellingOptions(const LoadOptions& options);

}  // namespace bergy
