#include "load/csv_rows.h"

#include <arrow/array/builder_binary.h>

#include <algorithm>

#include "base/text.h"
#include "schema/number_text.h"

namespace bergy {
namespace {

Status CheckNoWord(std::string_view cell, const Type& type) {
  constexpr size_t kLongestNull = 8;
  if (!IsLetter(cell[0]) || cell.size() > kLongestNull || std::ranges::any_of(cell, IsDigit) ||
      IsNonFiniteText(cell) || (!IsNumber(type.id) && !IsDateOrTimestamp(type.id)))
    return {};
  return Invalid("{} is not a valid {}; if it means null, say --null {}", Excerpt(cell), ToString(type),
                 Excerpt(cell));
}

Result<SpellingClues> SurveyCsv(CsvFile csv) {
  SpellingClues clues;
  while (const std::optional<CsvBlock> block = TRY(csv.NextBlock())) {
    for (int column = 0; column < block->cells->num_columns(); ++column) {
      for (const auto cell : static_cast<const arrow::StringArray&>(*block->cells->column(column)))
        clues.See(csv.names()[column], cell.value_or(""));
    }
  }
  return clues;
}

}  // namespace

CsvColumns::CsvColumns(const CsvFile& file, const LoadOptions& options, std::span<const Field> table,
                       std::function<Result<ByteStream>()> reopen, Context context)
    : null_texts_(options.null_texts), context_(std::move(context)) {
  arrow::FieldVector columns;
  for (const std::string& name : file.names()) columns.push_back(arrow::field(name, arrow::utf8()));
  schema_ = arrow::schema(std::move(columns));
  Spelling::Survey survey;
  if (reopen) {
    survey = [reopen = std::move(reopen), options, context = context_,
              fields = std::vector(table.begin(), table.end())]() -> Result<SpellingClues> {
      return SurveyCsv(TRY(CsvFile::Open(TRY(reopen()), options, fields, context)));
    };
  }
  spelling_ = std::make_shared<Spelling>(options, file.delimiter(), std::move(survey));
}

std::string_view CsvColumns::ForGuess(int column, std::string_view cell, std::string& scratch) const {
  if (std::ranges::contains(null_texts_, Trim(cell))) return {};
  std::optional<std::string> number = spelling_->PlainForGuess(schema_->field(column)->name(), cell);
  return number ? scratch = *std::move(number) : cell;
}

// In a column that does not hold text, a cell of only spaces or quotes is null too.
Result<ArrayPtr> CsvColumns::Respell(const arrow::StringArray& cells, const std::string& name,
                                     const Field& field, const ConformRules& rules) const {
  arrow::StringBuilder plain(Pool());
  for (int64_t row = 0; row < cells.length(); ++row) {
    const std::string_view cell = Trim(cells.GetView(row));
    const bool is_null = cell.empty() || std::ranges::contains(null_texts_, cell);
    const Result<std::optional<std::string>> text =
        is_null ? std::nullopt : CheckNoWord(cell, field.type).and_then([&] {
          return spelling_->Plain(name, cell, field.type);
        });
    if (!text)
      return Invalid("{}column {}: {}", rules.place ? rules.place(row) + ", " : "", field.name,
                     text.error().message);
    if (IsInteger(field.type.id) && cell.size() > 2 && cell[0] == '0' && IsDigit(cell[1]) &&
        !has_told_of_zeros_.test_and_set())
      context_.Warn(
          std::format("column {} holds numbers, so {} loses its leading zeros", field.name, Excerpt(cell)));
    const arrow::Status appended = is_null ? plain.AppendNull() : plain.Append(*text ? **text : cell);
    if (!appended.ok()) return Failure(ErrorFromArrow(appended));
  }
  return FromArrow(plain.Finish());
}

Result<BatchPtr> CsvColumns::Convert(const arrow::RecordBatch& cells, std::span<const Field> table,
                                     const ConformRules& rules) const {
  std::vector<ArrayPtr> columns = cells.columns();
  for (int i = 0; i < cells.num_columns(); ++i) {
    const std::string& name = schema_->field(i)->name();
    const std::optional<size_t> target = FindByName(table, name);
    if (!target || table[*target].type.id == TypeId::kString || table[*target].type.id == TypeId::kBinary)
      continue;
    columns[i] =
        TRY(Respell(static_cast<const arrow::StringArray&>(*columns[i]), name, table[*target], rules));
  }
  return ConformBatch(*MakeBatch(cells.num_rows(), std::move(columns)), *schema_, table, rules);
}

}  // namespace bergy
