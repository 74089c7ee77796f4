#include "load/type_guess.h"

#include <algorithm>

#include <bit>
#include "base/text.h"
#include "load/local_formats.h"
#include "schema/convert.h"

namespace bergy {
namespace {

// An object with more keys than this is keyed by data, and is kept as JSON text.
constexpr size_t kMostMembers = 1000;

// Such as 01/02/2024, 1,5 or $1,200: digits with only what dates and amounts put among them.
bool LooksLikeLocalFormat(std::string_view text) {
  if (std::ranges::any_of(text, IsDigit) && text.size() < 24 &&
      (text.contains("€") || text.contains("£") || text.starts_with("=\"")))
    return true;
  return text.find_first_not_of("0123456789.,/-: '$%()") == std::string_view::npos &&
         text.find_first_of(",/$%.") != std::string_view::npos && std::ranges::any_of(text, IsDigit);
}

int WholeDigitsOf(const Type& type) {
  if (type.id == TypeId::kDecimal) return type.precision - type.scale;
  return type.id == TypeId::kInt ? 10 : 19;
}

Type CommonNumberType(const Type& first, const Type& second) {
  if (IsFloating(first.id) || IsFloating(second.id)) return {TypeId::kDouble};
  if (IsInteger(first.id) && IsInteger(second.id)) return {TypeId::kLong};
  const int scale = std::max(first.scale, second.scale);
  return DecimalType(
      std::min(std::max(WholeDigitsOf(first), WholeDigitsOf(second)) + scale, kMaxDecimalPrecision), scale);
}

}  // namespace

void TypeGuess::SeeText(std::string_view text, const PlaceNamer& place) {
  const unsigned before = seen_;
  text = Trim(text);
  if (text.empty()) return;
  // "007" and "+4930" are codes, and as numbers they would lose their first character.
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  const bool is_code = (digits.size() > 1 && digits[0] == '0' && IsDigit(digits[1])) ||
                       (text[0] == '+' && !text.contains('.'));
  if (EqualsIgnoreCase(text, "true") || EqualsIgnoreCase(text, "false")) {
    seen_ |= kBoolean;
    ++typed_count_;
  } else if (!(!is_code && SeeNumber(text)) && !SeeDateTime(text)) {
    SeeOther(text, place);
  }
  NoteChange(before, text, place);
}

void TypeGuess::SeeJson(const Json& json, const PlaceNamer& place) {
  const unsigned before = seen_;
  if (json.kind == Json::Kind::kBoolean) seen_ |= kBoolean;
  if (json.kind == Json::Kind::kNumber && !SeeNumber(json.text)) SeeOther(json.text, place);
  if (json.kind == Json::Kind::kString && !SeeDateTime(json.text)) SeeOther(json.text, place);
  if (json.kind == Json::Kind::kArray) seen_ |= kArray;
  if (json.kind == Json::Kind::kObject) seen_ |= kObject;
  NoteChange(before, json.text, place);
  if (json.kind == Json::Kind::kArray) {
    element_.resize(1);
    for (const Json& item : json.items) element_[0].SeeJson(item, place);
  }

  SeeMembers(json, place, kMostMembers);
}

void TypeGuess::SeeMembers(const Json& object, const PlaceNamer& place, size_t most) {
  for (size_t i = 0; i < object.keys.size() && names_.size() <= most; ++i)
    (i < names_.size() && names_[i] == object.keys[i] ? members_[i] : Member(object.keys[i]))
        .SeeJson(object.items[i], place);
}

void TypeGuess::Merge(const TypeGuess& later) {
  if (text_count_ == 0)
    std::tie(first_text_, first_text_place_) = std::tie(later.first_text_, later.first_text_place_);
  const unsigned before = std::exchange(seen_, seen_ | later.seen_);
  if (first_change_.empty()) first_change_ = later.first_change_;
  if (first_change_.empty() && before != 0 && seen_ != before && IsMixed())
    first_change_ = later.first_value_;
  if (before == 0) first_value_ = later.first_value_;
  has_nanos_ |= later.has_nanos_;
  typed_count_ += later.typed_count_;
  text_count_ += later.text_count_;
  whole_digits_ = std::max(whole_digits_, later.whole_digits_);
  scale_ = std::max(scale_, later.scale_);
  for (const auto all : {&TypeGuess::all_long_, &TypeGuess::all_int_, &TypeGuess::all_float_,
                         &TypeGuess::all_double_, &TypeGuess::all_finite_})
    this->*all = this->*all && later.*all;
  element_.resize(std::max(element_.size(), later.element_.size()));
  if (!later.element_.empty()) element_[0].Merge(later.element_[0]);
  // The table itself has no kind, and its own limit.
  for (size_t i = 0; i < later.names_.size() && (seen_ == 0 || names_.size() <= kMostMembers); ++i)
    Member(later.names_[i]).Merge(later.members_[i]);
}

TypeGuess& TypeGuess::Member(const std::string& name) {
  const auto [found, is_new] = positions_.try_emplace(FoldCase(name), names_.size());
  if (is_new) {
    names_.push_back(name);
    members_.emplace_back();
  }
  return members_[found->second];
}

bool TypeGuess::SeeNumber(std::string_view text) {
  const std::optional<NumberText> number = ScanNumber(text);
  if (!number && !IsNonFiniteText(text)) return false;
  seen_ |= kNumber;
  ++typed_count_;
  all_finite_ &= number.has_value();
  all_long_ = all_long_ && ParseNumber<int64_t>(text).has_value();
  if (!number) return true;
  all_int_ = all_int_ && ParseNumber<int32_t>(text).has_value();
  constexpr size_t kDigitsOfAnyFloat = 6;
  all_float_ =
      all_float_ && ((number->digits.size() <= kDigitsOfAnyFloat && std::abs(number->exponent) < 30) ||
                     ParseValue(text, {TypeId::kFloat}).has_value());
  constexpr size_t kDigitsOfAnyDouble = 15;
  const bool is_plainly_double =
      number->digits.size() <= kDigitsOfAnyDouble && std::abs(number->exponent) < 200;
  all_double_ = all_double_ && (is_plainly_double || ParseValue(text, {TypeId::kDouble}).has_value());
  whole_digits_ = std::max(whole_digits_, std::ssize(number->digits) + number->exponent);
  scale_ = std::max(scale_, -number->exponent);
  return true;
}

bool TypeGuess::SeeDateTime(std::string_view text) {
  std::optional<DateTimeText> parsed = ParseDateTime(text);
  // Whichever way it is to be read, it has the same type.
  if (!parsed) parsed = ParseDateTime(ReadLocalDate(text).Any());
  // A bare 10:30 may as well be a duration or a score.
  if (!parsed || (!parsed->days && (parsed->offset_seconds || text.size() < 8))) return false;
  has_nanos_ |= parsed->nanos_of_day.value_or(0) % 1000 != 0;
  if (!parsed->days) {
    seen_ |= kTime;
  } else if (parsed->offset_seconds) {
    seen_ |= kZoned;
  } else {
    seen_ |= parsed->nanos_of_day ? kTimestamp : kDate;
  }
  ++typed_count_;
  return true;
}

void TypeGuess::SeeOther(std::string_view text, const PlaceNamer& place) {
  seen_ |= kText;
  if (text_count_++ > 0) return;
  first_text_ = text.substr(0, 100);
  first_text_place_ = place();
}

void TypeGuess::NoteChange(unsigned before, std::string_view text, const PlaceNamer& place) {
  if (seen_ == before) return;
  const std::string value = std::format("{} ({})", text.empty() ? "a value" : Excerpt(text), place());
  if (before == 0) first_value_ = value;
  if (first_change_.empty() && IsMixed()) first_change_ = value;
}

bool TypeGuess::IsMixed() const {
  return std::popcount(seen_) > 1 && (seen_ & ~unsigned{kDate | kTimestamp | kZoned}) != 0;
}

Type TypeGuess::NumberType() const {
  if (all_long_) return {TypeId::kLong};
  const bool is_decimal = all_finite_ && whole_digits_ + scale_ <= kMaxDecimalPrecision;
  const bool is_large_whole = scale_ == 0 && whole_digits_ > 15;
  if (is_decimal && (is_large_whole || !all_double_))
    return DecimalType(kMaxDecimalPrecision, static_cast<int>(scale_));
  return {all_double_ ? TypeId::kDouble : TypeId::kString};
}

Type TypeGuess::Guess(bool zoned) const {
  const bool has_usable_members =
      !names_.empty() && names_.size() <= kMostMembers && !positions_.contains("");
  if (seen_ == 0) return {TypeId::kUnknown};
  if (seen_ == kObject && has_usable_members) return StructType(Members(zoned));
  if (seen_ == kArray) return ListType(element_[0].Guess(zoned));
  if (seen_ == kBoolean) return {TypeId::kBoolean};
  if (seen_ == kNumber) return NumberType();
  if (seen_ == kDate) return {TypeId::kDate};
  if (seen_ == kTime) return {TypeId::kTime};
  if ((seen_ & ~unsigned{kDate | kTimestamp | kZoned}) != 0) return {TypeId::kString};
  if (zoned || (seen_ & kZoned) != 0) return {has_nanos_ ? TypeId::kTimestampTzNs : TypeId::kTimestampTz};
  return {has_nanos_ ? TypeId::kTimestampNs : TypeId::kTimestamp};
}

std::vector<Field> TypeGuess::Members(bool zoned) const {
  std::vector<Field> fields;
  for (size_t i = 0; i < names_.size(); ++i) fields.push_back({0, names_[i], members_[i].Guess(zoned)});
  return fields;
}

Type TypeGuess::GuessBeside(const Type& existing, bool zoned) const {
  if (existing.id == TypeId::kUnknown) return Guess(zoned);
  if (existing.id == TypeId::kStruct) return StructType(MembersBeside(existing.fields, zoned));
  if (existing.id == TypeId::kList && !element_.empty())
    return ListType(element_[0].GuessBeside(existing.fields[0].type, zoned));
  if (existing.id == TypeId::kInt && !all_int_ && all_long_) return {TypeId::kLong};
  if (existing.id == TypeId::kFloat && !all_float_) return {TypeId::kDouble};
  if (existing.id != TypeId::kDecimal) return existing;
  return DecimalType(static_cast<int>(std::clamp<int64_t>(whole_digits_ + existing.scale, existing.precision,
                                                          kMaxDecimalPrecision)),
                     existing.scale);
}

std::vector<Field> TypeGuess::MembersBeside(std::span<const Field> existing, bool zoned) const {
  std::vector<Field> fields;
  for (size_t i = 0; i < names_.size(); ++i) {
    const std::optional<size_t> position = FindByName(existing, names_[i]);
    fields.push_back(
        {0, names_[i], members_[i].GuessBeside(position ? existing[*position].type : Type(), zoned)});
  }
  return fields;
}

void TypeGuess::ForEachDoubt(
    const std::string& name,
    const std::function<void(const std::string& name, const std::string& doubt)>& visit) const {
  if (const std::string doubt = Doubt(); !doubt.empty()) visit(name, doubt);
  if (seen_ == kArray) element_[0].ForEachDoubt(name + ".element", visit);
  for (size_t i = 0; i < names_.size() && seen_ == kObject && names_.size() <= kMostMembers; ++i)
    members_[i].ForEachDoubt(name + "." + names_[i], visit);
}

std::string TypeGuess::Doubt() const {
  if (seen_ == kObject && names_.size() > kMostMembers)
    return std::format("its objects have over {} different keys", WithThousands(kMostMembers));
  if (seen_ == kObject && positions_.contains("")) return "one of its keys is empty";
  if (text_count_ == 0 || (seen_ & (kObject | kArray)) != 0)
    return first_change_.empty() ? "" : first_change_ + " is not of the kind of those before it";
  const std::string value = std::format("{} ({})", Excerpt(first_text_), first_text_place_);
  if (ReadLocalNumber(first_text_).with_comma && !ScanNumber(first_text_))
    return value + " is a number only with --decimal comma";
  if (ReadLocalDate(first_text_).day_first) return value + " is a date only with --date-order";
  if (LooksLikeLocalFormat(first_text_)) return value + " is not a plain number or a date";
  const bool is_code = IsDigit(first_text_.empty() ? ' ' : first_text_.back()) && ScanNumber(first_text_);
  if (typed_count_ < text_count_ || is_code) return "";
  if (first_text_.empty() || std::ranges::any_of(first_text_, IsDigit))
    return std::format("of values such as {} among its others", value);
  return std::format("of values such as {} among its others; if that means null, say --null {}{}", value,
                     Excerpt(first_text_),
                     text_count_ == 1 ? ", or if it is in a CSV footer, load --skip-footer 1" : "");
}

Type CommonType(const Type& first, const Type& second) {
  if (first.id == TypeId::kUnknown || first == second) return second;
  if (IsNumber(first.id) && IsNumber(second.id)) return CommonNumberType(first, second);
  if (IsDateOrTimestamp(first.id) && IsDateOrTimestamp(second.id)) {
    const bool nanos = IsNanos(first.id) || IsNanos(second.id);
    if (HasZone(first.id) || HasZone(second.id))
      return {nanos ? TypeId::kTimestampTzNs : TypeId::kTimestampTz};
    return {nanos ? TypeId::kTimestampNs : TypeId::kTimestamp};
  }
  // As a number, "007" would lose its zeros.
  if (IsNumber(first.id) && second.id == TypeId::kString) return second;
  if (first.id != second.id || !IsNested(first.id)) return first;
  Type common = first;
  for (const Field& field : second.fields) {
    if (const std::optional<size_t> position = FindByName(common.fields, field.name)) {
      common.fields[*position].type = CommonType(common.fields[*position].type, field.type);
    } else {
      common.fields.push_back(field);
    }
  }
  return common;
}

}  // namespace bergy
