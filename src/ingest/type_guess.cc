#include "ingest/type_guess.h"

#include <algorithm>

#include "base/text.h"
#include "schema/convert.h"

namespace bergy {
namespace {

// An object with more keys than this is keyed by data, and is kept as JSON text.
constexpr size_t kMostMembers = 1000;

// Such as 01/02/2024, 1,5 or $1,200: digits with only what dates and amounts put among them.
bool LooksLikeLocalFormat(std::string_view text) {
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

void TypeGuess::SeeText(std::string_view text) {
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
    SeeOther(text);
  }
}

void TypeGuess::SeeJson(const Json& json) {
  if (json.kind == Json::Kind::kBoolean) seen_ |= kBoolean;
  if (json.kind == Json::Kind::kNumber && !SeeNumber(json.text)) SeeOther(json.text);
  if (json.kind == Json::Kind::kString && !SeeDateTime(json.text)) SeeOther(json.text);
  if (json.kind == Json::Kind::kArray) {
    seen_ |= kArray;
    element_.resize(1);
    for (const Json& item : json.items) element_[0].SeeJson(item);
  }
  if (json.kind != Json::Kind::kObject) return;
  seen_ |= kObject;
  for (size_t i = 0; i < json.keys.size() && names_.size() <= kMostMembers; ++i)
    Member(json.keys[i]).SeeJson(json.items[i]);
}

TypeGuess& TypeGuess::Member(const std::string& name) {
  const auto [found, is_new] = positions_.try_emplace(Lower(name), names_.size());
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
  const std::optional<DateTimeText> parsed = ParseDateTime(text);
  // A bare 10:30 may as well be a duration or a score.
  if (!parsed || (!parsed->days && (parsed->offset_seconds || text.size() < 8))) return false;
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

void TypeGuess::SeeOther(std::string_view text) {
  seen_ |= kText;
  if (text_count_++ == 0) first_text_ = text.substr(0, 100);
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
  return {zoned || (seen_ & kZoned) != 0 ? TypeId::kTimestampTz : TypeId::kTimestamp};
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

std::string TypeGuess::Doubt() const {
  if (text_count_ == 0) return "";
  if (LooksLikeLocalFormat(first_text_))
    return std::format("{} is not a plain number or an ISO date, and could be read in more than one way",
                       Excerpt(first_text_));
  const bool is_code = IsDigit(first_text_.empty() ? ' ' : first_text_.back()) && ScanNumber(first_text_);
  if (typed_count_ < text_count_ || is_code) return "";
  return std::format("of values such as {} among its others; if that means null, say --null {}",
                     Excerpt(first_text_), Excerpt(first_text_));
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
