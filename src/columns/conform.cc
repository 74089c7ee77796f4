#include "columns/conform.h"

#include <algorithm>

#include "base/text.h"
#include "columns/arrow_types.h"
#include "columns/bad_values.h"
#include "columns/cells.h"
#include "columns/match_fields.h"
#include "columns/plain.h"
#include "columns/variant_columns.h"
#include "schema/schema_json.h"

namespace bergy {
namespace {

using RowNamer = std::function<std::string(int64_t)>;

// An array on its way to a field, with what an error needs to say where it is.
struct Arrival {
  ArrayPtr array;
  const arrow::Field& source;
  const Field& target;
  std::string path;
  const RowNamer& place;
  const arrow::Array* parent = nullptr;  // The struct, whose nulls are not this field's.

  // The array's own type may lack the members' ids.
  const arrow::FieldVector& source_fields() const { return BareType(*source.type()).fields(); }

  Failure Misfit(std::optional<int64_t> row, std::string_view problem) const {
    return Invalid("{}column {}: {}", row && place ? place(*row) + ", " : "", path, problem);
  }
  Status Refuse(const std::optional<BadValue>& bad) const {
    return bad ? Misfit(bad->row, bad->problem) : Status();
  }
};

class Conformer {
 public:
  explicit Conformer(const ConformRules& rules)
      : rules_(rules), writing_(rules.purpose == ConformRules::Purpose::kWriting) {}

  Result<ArrayPtr> Column(Arrival arrival) const {
    arrival.array = TRY(Unwrapped(arrival.array));
    const arrow::Array& array = *arrival.array;
    const Type& type = arrival.target.type;
    if (writing_ && arrival.target.required) TRY(arrival.Refuse(FindNull(array, arrival.parent)));
    // NULL and [] come with whatever type their maker guessed.
    if (array.null_count() == array.length()) return RepeatValue({}, type, array.length());
    if (type.id == TypeId::kVariant) return Variants(arrival);

    const arrow::Type::type id = array.type_id();
    const bool is_list = id != arrow::Type::MAP && (arrow::is_list(id) || arrow::is_list_view(id));
    if (type.id == TypeId::kStruct && id == arrow::Type::STRUCT) return Struct(arrival);
    if ((type.id == TypeId::kList && is_list) || (type.id == TypeId::kMap && id == arrow::Type::MAP))
      return Repeated(arrival);
    return Flat(arrival);
  }

  // `whole` is the struct that the columns are members of, if any.
  Result<std::vector<ArrayPtr>> Members(const std::vector<ArrayPtr>& columns, int64_t rows,
                                        const arrow::FieldVector& sources, std::span<const Field> targets,
                                        const Arrival* whole) const {
    const std::string prefix = whole != nullptr ? whole->path + "." : "";
    const std::vector<int> matches =
        writing_ ? TRY(MatchByName(sources, targets, prefix)) : MatchById(sources, targets);
    std::vector<ArrayPtr> members;
    for (size_t i = 0; i < targets.size(); ++i) {
      const Field& target = targets[i];
      if (matches[i] < 0) {
        members.push_back(TRY(RepeatValue(TRY(ValueOfMissing(target, rules_)), target.type, rows)));
        continue;
      }
      members.push_back(TRY(Column({columns[matches[i]], *sources[matches[i]], target, prefix + target.name,
                                    whole != nullptr ? whole->place : rules_.place,
                                    whole != nullptr ? whole->array.get() : nullptr})));
    }
    return members;
  }

 private:
  Result<ArrayPtr> Struct(const Arrival& arrival) const {
    const auto& array = static_cast<const arrow::StructArray&>(*arrival.array);
    const Type& type = arrival.target.type;
    const auto data = arrow::ArrayData::Make(PlainArrowType(type), array.length(), {TRY(ValidityOf(array))});
    const std::vector<ArrayPtr> columns = TRY(FromArrow(array.Flatten()));
    for (const ArrayPtr& member :
         TRY(Members(columns, array.length(), arrival.source_fields(), type.fields, &arrival))) {
      data->child_data.push_back(member->data());
    }
    return arrow::MakeArray(data);
  }

  Result<ArrayPtr> Repeated(const Arrival& arrival) const {
    const arrow::Array& array = *arrival.array;
    const Type& type = arrival.target.type;
    const PackedList list = TRY(Pack(array));
    const auto* offsets = list.offsets->data_as<int32_t>();
    const RowNamer place = [&](int64_t element) {
      const int64_t row = std::upper_bound(offsets, offsets + array.length() + 1, element) - offsets - 1;
      return arrival.place ? arrival.place(row) : "a row";
    };
    const auto child = [&](const ArrayPtr& values, const arrow::Field& source, const Field& target) {
      return Column({values, source, target, arrival.path + "." + target.name, place});
    };
    const auto data =
        arrow::ArrayData::Make(PlainArrowType(type), array.length(), {TRY(ValidityOf(array)), list.offsets});
    if (type.id == TypeId::kList) {
      data->child_data = {TRY(child(list.elements, *arrival.source_fields()[0], type.fields[0]))->data()};
      return arrow::MakeArray(data);
    }
    const auto& pairs = static_cast<const arrow::StructArray&>(*list.elements);
    const arrow::DataType& pair = *arrival.source_fields()[0]->type();
    const ArrayPtr keys = TRY(child(pairs.field(0), *pair.field(0), type.fields[0]));
    const ArrayPtr values = TRY(child(pairs.field(1), *pair.field(1), type.fields[1]));
    if (writing_)
      TRY(arrival.Refuse(
          FindRepeatedMapKey(std::span(offsets, array.length() + 1), *keys, type.fields[0].type)));
    data->child_data = {arrow::ArrayData::Make(data->type->field(0)->type(), pairs.length(), {nullptr},
                                               {keys->data(), values->data()}, 0)};
    return arrow::MakeArray(data);
  }

  // Text is read as JSON.
  Result<VariantSource> ConvertedVariants(const Arrival& arrival) const {
    const Field natural{.name = arrival.target.name, .type = TRY(TypeFromArrow(arrival.source))};
    const ArrayPtr plain = TRY(Column({arrival.array, arrival.source, natural, arrival.path, arrival.place}));
    return [plain, type = natural.type](int64_t row) -> Result<Variant> {
      if (type.id != TypeId::kString) return VariantOfDatum(DatumAt(*plain, row), type);
      const std::string_view text = static_cast<const arrow::StringArray&>(*plain).GetView(row);
      const Result<Json> json = ParseJson(text);
      if (!json)
        return Invalid("{} is not JSON, which is how text holds a variant ({})", Excerpt(text),
                       json.error().message);
      return VariantFromJson(*json);
    };
  }

  Result<ArrayPtr> Variants(const Arrival& arrival) const {
    const arrow::Array& array = *arrival.array;
    const Type& type = arrival.target.type;
    if (!writing_ && array.type()->Equals(PlainArrowType(type))) return arrival.array;
    const bool is_stored = HoldsVariants(*array.type());
    if (!is_stored && !writing_) return arrival.Misfit({}, "the file does not hold variants there");
    const VariantSource source =
        TRY(is_stored ? StoredVariants(arrival.array, arrival.source) : ConvertedVariants(arrival));
    ColumnBuilder builder = TRY(ColumnBuilder::Make(type));
    for (int64_t row = 0; row < array.length(); ++row) {
      const Result<Datum> encoded = array.IsNull(row) ? Datum() : source(row).and_then(EncodeVariant);
      if (!encoded) return arrival.Misfit(row, encoded.error().message);
      TRY(builder.Append(*encoded));
    }
    return builder.Finish();
  }

  Result<ArrayPtr> Flat(const Arrival& arrival) const {
    const Type& to = arrival.target.type;
    const bool is_compact = IsCompactFormOf(*arrival.array->type(), to);
    const Result<Type> from = is_compact ? to : TypeFromArrow(arrival.source);
    if (!from) return arrival.Misfit({}, from.error().message);
    if (!IsConvertible(from->id, to.id)) {
      return arrival.Misfit(
          {}, std::format("a value of type {} cannot be stored as {}", ToString(*from), ToString(to)));
    }
    const Result<ArrayPtr> plain = ToPlain(arrival.array, *from);
    if (!plain) return arrival.Misfit({}, plain.error().message);
    if (writing_) TRY(arrival.Refuse(FindUnrealTime(**plain, from->id)));
    if (*from == to && (!writing_ || IsSurelyValid(**plain, to))) return plain;
    if (IsNumber(to.id) && !writing_ && CanPromote(*from, to, /*format_version=*/2))
      return ToPlain(*plain, to);
    // Files often leave out that bytes are text, or that times are in UTC.
    const bool only_unmarked = IsTimestamp(to.id)
                                   ? IsTimestamp(from->id) && IsNanos(from->id) == IsNanos(to.id)
                                   : from->id == TypeId::kBinary && to.id == TypeId::kString;
    if (only_unmarked && !writing_) {
      ArrayPtr marked = TRY(FromArrow((*plain)->View(PlainArrowType(to))));
      if (IsSurelyValid(*marked, to)) return marked;
    }

    ColumnBuilder builder = TRY(ColumnBuilder::Make(to));
    for (int64_t row = 0; row < (*plain)->length(); ++row) {
      Result<Value> value = ConvertValue(ValueAt(**plain, row), *from, to, rules_.conversion);
      if (!value) return arrival.Misfit(row, value.error().message);
      TRY(builder.Append(*std::move(value)));
    }
    return builder.Finish();
  }

  const ConformRules& rules_;
  bool writing_;
};

}  // namespace

Result<ArrayPtr> ConformColumn(const ArrayPtr& array, const arrow::Field& source, const Field& target,
                               const ConformRules& rules) {
  return Conformer(rules).Column({array, source, target, target.name, rules.place});
}

Result<BatchPtr> ConformBatch(const arrow::RecordBatch& batch, const arrow::Schema& source,
                              std::span<const Field> target, const ConformRules& rules) {
  return MakeBatch(batch.num_rows(), TRY(Conformer(rules).Members(batch.columns(), batch.num_rows(),
                                                                  source.fields(), target, nullptr)));
}

Result<Datum> ValueOfMissing(const Field& field, const ConformRules& rules) {
  if (rules.purpose == ConformRules::Purpose::kWriting) return DefaultOf(field, &Field::write_default);
  if (const auto constant = rules.constants.find(field.id); constant != rules.constants.end())
    return constant->second;
  const bool holds_constant = std::ranges::any_of(rules.constants, [&](const auto& constant) {
    return !constant.second.is_null() && FindField(field.type.fields, constant.first);
  });
  if (!holds_constant) return DefaultOf(field, &Field::initial_default);
  Datum members = Datum::Nested();
  for (const Field& member : field.type.fields)
    members.children.push_back(TRY(ValueOfMissing(member, rules)));
  return members;
}

Status CheckColumnNames(const arrow::Schema& source, std::span<const Field> target) {
  TRY(MatchByName(source.fields(), target, ""));
  return {};
}

}  // namespace bergy
