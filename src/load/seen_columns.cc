#include "load/seen_columns.h"

#include "base/text.h"
#include "load/record_limits.h"

namespace bergy {
namespace {

Failure TooManyKeys() {
  return Invalid("the records have over {} different keys, each of which would be a column",
                 kMostLoadedColumns);
}

// Nanoseconds, which pandas writes by habit, become microseconds. The load fails if that would cut one.
void FitToFormat(Type& type, const Type& existing, int format_version) {
  if (type.id == TypeId::kUnknown && existing.id != TypeId::kUnknown) type = existing;
  if (type.id == TypeId::kUnknown) type.id = TypeId::kString;
  if (IsNanos(type.id) && format_version < FirstFormatVersion(type.id))
    type.id = HasZone(type.id) ? TypeId::kTimestampTz : TypeId::kTimestamp;
  for (Field& field : type.fields) {
    const std::optional<size_t> position = FindByName(existing.fields, field.name);
    FitToFormat(field.type, position ? existing.fields[*position].type : Type(), format_version);
  }
}

void DropValueless(std::vector<Field>& members) {
  for (Field& member : members) {
    if (member.type.id == TypeId::kStruct && std::ranges::any_of(member.type.fields, [](const Field& inner) {
          return inner.type.id != TypeId::kUnknown;
        }))
      DropValueless(member.type.fields);
  }
  std::erase_if(members, [](const Field& member) { return member.type.id == TypeId::kUnknown; });
}

Status ApplyChosenTypes(std::vector<Field>& fields, const Properties& types) {
  for (const auto& [name, text] : types) {
    const Type type = TRY(ChosenType(name, text));
    if (!FindByName(fields, name)) fields.push_back({.name = name});
    fields[FindByName(fields, name).value_or(0)].type = type;
  }
  return {};
}

}  // namespace

Result<Type> ChosenType(std::string_view column, std::string_view text) {
  Result<Type> type = ParsePrimitiveType(text);
  if (type) return type;
  return Invalid(
      "--type {}: {}; Iceberg has boolean, int, long, double, decimal(P, S), date, timestamp, timestamptz, "
      "string and more",
      column, type.error().message);
}

void SeenColumns::SeeNames(std::span<const std::string> names) {
  for (const std::string& name : names) guessed_.Member(name);
}

Status SeenColumns::SeeCsv(const CsvColumns& columns, const arrow::RecordBatch& cells,
                           const std::function<std::string(int64_t row)>& place, int threads) {
  const std::vector<std::string> names = columns.schema().field_names();
  SeeNames(names);
  return ParallelFor(names.size(), threads, [&](size_t i) {
    const auto column = static_cast<int>(i);
    TypeGuess& guess = guessed_.Member(names[i]);
    const ArrayPtr array = cells.column(column);
    const auto& texts = static_cast<const arrow::StringArray&>(*array);
    std::string scratch;
    int64_t row = 0;
    const PlaceNamer this_row = [&] { return place(row); };
    for (; row < texts.length(); ++row)
      guess.SeeText(columns.ForGuess(column, texts.GetView(row), scratch), this_row);
    return Status();
  });
}

Status SeenColumns::SeeJson(const Json& object, const PlaceNamer& place) {
  guessed_.SeeMembers(object, place, kMostLoadedColumns);
  return guessed_.member_count() > kMostLoadedColumns ? At(place(), Status(TooManyKeys())) : Status();
}

Status SeenColumns::SeeParts(size_t count, int threads,
                             const std::function<Status(size_t part, SeenColumns& seen)>& see) {
  const size_t at_once = 8UL * threads;
  for (size_t first = 0; first < count; first += at_once) {
    std::vector<std::pair<SeenColumns, Status>> parts(std::min(at_once, count - first));
    TRY(ParallelFor(parts.size(), threads, [&](size_t i) {
      parts[i].second = see(first + i, parts[i].first);
      return Status();
    }));
    for (const auto& [part, outcome] : parts) {
      TRY(outcome);
      Declare(part.declared_);
      guessed_.Merge(part.guessed_);
    }
    if (guessed_.member_count() > kMostLoadedColumns) return TooManyKeys();
  }
  return {};
}

bool SeenColumns::Has(std::string_view column) const {
  return FindByName(declared_.fields, column) || FindByName(guessed_.Members(false), column);
}

Result<Schema> SeenColumns::Needed(const Schema& existing, int format_version, Valueless valueless,
                                   const LoadOptions& options, const Context& context) const {
  const auto is_guessed = [&](const std::string& name) {
    return !FindByName(existing.fields, name) && std::ranges::none_of(options.types, [&](const auto& pair) {
      return EqualsIgnoreCase(pair.first, name);
    });
  };
  std::vector<Field> from_text = guessed_.MembersBeside(existing.fields, !options.timezone.empty());
  for (size_t i = 0; i < from_text.size(); ++i) {
    const std::string& name = from_text[i].name;
    if (FindByName(declared_.fields, name)) {
      from_text[i].type = {TypeId::kUnknown};
    } else if (is_guessed(name)) {
      guessed_.MemberAt(i).ForEachDoubt(name, [&](const std::string& column, const std::string& doubt) {
        context.Warn(std::format("column {} is kept as text, because {}", column, doubt));
      });
    }
  }
  Type table = CommonType(declared_, StructType(std::move(from_text)));
  // The record that has such a key is then refused, with its place.
  std::erase_if(table.fields,
                [](const Field& field) { return field.name.empty() || field.name.contains('\0'); });
  const bool has_value =
      !existing.fields.empty() ||
      std::ranges::any_of(table.fields, [](const Field& field) { return field.type.id != TypeId::kUnknown; });
  if (valueless == Valueless::kLeftOut && has_value) DropValueless(table.fields);
  for (const Field& field : table.fields) {
    if (has_value && field.type.id == TypeId::kUnknown && is_guessed(field.name) &&
        !FindByName(declared_.fields, field.name))
      context.Warn(std::format(
          "column {0} is made text, because it has no value; --type {0}=TYPE chooses another", field.name));
  }
  FitToFormat(table, StructType(existing.fields), format_version);
  TRY(ApplyChosenTypes(table.fields, options.types));
  return Schema{.fields = std::move(table.fields)};
}

}  // namespace bergy
