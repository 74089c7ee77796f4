// The narrowest type that holds every value of a column of text, with nothing lost.
#pragma once

#include <map>

#include <functional>
#include "base/json.h"
#include "schema/types.h"

namespace bergy {

// Names where a value is, and is called only for the few that a warning may cite.
using PlaceNamer = std::function<std::string()>;

class TypeGuess {
 public:
  // A cell of CSV, which may be anything.
  void SeeText(std::string_view text, const PlaceNamer& place);
  // A JSON string is never taken for a number or a boolean, though it may be a date.
  void SeeJson(const Json& json, const PlaceNamer& place);
  // Of a struct; made if it is new. Case does not tell members apart.
  TypeGuess& Member(const std::string& name);
  void SeeMembers(const Json& object, const PlaceNamer& place, size_t most);
  // As if it had seen the values that `later` has, after its own.
  void Merge(const TypeGuess& later);

  // Unknown if there was no value. Times without a zone are timestamptz if `zoned`.
  Type Guess(bool zoned) const;
  std::vector<Field> Members(bool zoned) const;
  // What a table with these columns would need for the values seen: each column that holds them as it is,
  // a wider type for one that does not, and a guess for each that is new.
  std::vector<Field> MembersBeside(std::span<const Field> existing, bool zoned) const;

  // Tells why the column, or a member of it, is text though it seems to hold numbers or dates.
  void ForEachDoubt(
      const std::string& name,
      const std::function<void(const std::string& name, const std::string& doubt)>& visit) const;
  const TypeGuess& MemberAt(size_t position) const { return members_[position]; }
  size_t member_count() const { return members_.size(); }

 private:
  enum Seen : uint16_t {  // NOLINT(cppcoreguidelines-use-enum-class): a set of bits.
    kBoolean = 1,
    kNumber = 2,
    kDate = 4,
    kTimestamp = 8,
    kZoned = 16,
    kTime = 32,
    kText = 64,
    kObject = 128,
    kArray = 256,
  };

  bool SeeNumber(std::string_view text);
  bool SeeDateTime(std::string_view text);
  void SeeOther(std::string_view text, const PlaceNamer& place);
  void NoteChange(unsigned before, std::string_view text, const PlaceNamer& place);
  std::string Doubt() const;
  bool IsMixed() const;
  Type NumberType() const;
  Type GuessBeside(const Type& existing, bool zoned) const;

  unsigned seen_ = 0;
  int64_t typed_count_ = 0;
  int64_t text_count_ = 0;
  std::string first_text_;
  std::string first_text_place_;
  // Each with its place: the first value, and the first of another kind than those before it.
  std::string first_value_;
  std::string first_change_;

  int64_t whole_digits_ = 0;
  int64_t scale_ = 0;
  bool all_long_ = true;
  bool all_int_ = true;
  bool all_float_ = true;
  bool all_double_ = true;
  bool all_finite_ = true;
  bool has_nanos_ = false;

  std::vector<std::string> names_;
  std::map<std::string, size_t> positions_;  // By name in lower case.
  std::vector<TypeGuess> members_;
  std::vector<TypeGuess> element_;  // One, or none.
};

// A type for the values of both: for files of one load that disagree. If there is none, the first.
Type CommonType(const Type& first, const Type& second);

}  // namespace bergy
