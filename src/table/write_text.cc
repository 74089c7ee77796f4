#include <arrow/util/key_value_metadata.h>

#include "base/json.h"
#include "base/text.h"
#include "bergy/rows.h"
#include "table/aligned_table.h"
#include "table/cell_text.h"

namespace bergy {
namespace {

using Columns = std::vector<PrintableColumn>;

std::string CsvCell(const std::string& text) {
  return text.empty() || text.find_first_of(",\"\r\n") != std::string::npos ? Quote(text, '"') : text;
}

std::string Guarded(std::string text) {
  return text.find_first_of("=+-@\t\r") == 0 ? "'" + text : std::move(text);
}

class TextWriter {
 public:
  TextWriter(TextFormat format, const std::vector<std::string>& names, const TextOptions& options)
      : format_(format), guards_formulas_(options.guard_formulas), table_(names) {
    for (const std::string& name : names)
      names_.push_back(format == TextFormat::kCsv ? CsvCell(guards_formulas_ ? Guarded(name) : name)
                                                  : QuoteJson(name));
    if (format == TextFormat::kCsv) out_ = Join(names_, ",") + '\n';
    if (format == TextFormat::kJson) out_ = "[";
  }

  int64_t rows() const { return rows_; }
  std::string TakeText() { return std::exchange(out_, {}); }

  void AddRow(const Columns& columns, int64_t row) {
    if (format_ == TextFormat::kTable) {
      AddTableRow(columns, row);
    } else if (format_ == TextFormat::kCsv) {
      AddCsvRow(columns, row);
    } else {
      AddJsonRow(columns, row);
    }
    ++rows_;
  }

  void Finish() {
    if (format_ == TextFormat::kTable) table_.Finish(out_);
    if (format_ == TextFormat::kJson) out_ += rows_ > 0 ? "\n]\n" : "]\n";
  }

 private:
  void AddTableRow(const Columns& columns, int64_t row) {
    std::vector<std::string> cells;
    for (size_t i = 0; i < columns.size(); ++i) {
      if (columns[i].is_number()) table_.AlignRight(i);
      std::string& cell = cells.emplace_back(columns[i].IsNull(row) ? "NULL" : columns[i].Text(row));
      if (columns[i].is_timestamp() && cell.contains('T')) cell[cell.find('T')] = ' ';
    }
    table_.AddRow(std::move(cells), out_);
  }

  void AddCsvRow(const Columns& columns, int64_t row) {
    for (size_t i = 0; i < columns.size(); ++i) {
      if (i > 0) out_ += ',';
      if (columns[i].IsNull(row)) continue;
      const std::string text = columns[i].Text(row);
      out_ += CsvCell(guards_formulas_ && !columns[i].is_number() ? Guarded(text) : text);
    }
    out_ += '\n';
  }

  void AddJsonRow(const Columns& columns, int64_t row) {
    if (format_ == TextFormat::kJson) out_ += rows_ > 0 ? ",\n" : "\n";
    out_ += '{';
    for (size_t i = 0; i < columns.size(); ++i) {
      if (i > 0) out_ += ',';
      out_.append(names_[i]).append(":");
      columns[i].AppendJson(row, out_);
    }
    out_ += format_ == TextFormat::kJson ? "}" : "}\n";
  }

  TextFormat format_;
  bool guards_formulas_;
  std::vector<std::string> names_;  // Quoted as the format needs.
  AlignedTable table_;
  std::string out_;
  int64_t rows_ = 0;
};

}  // namespace

Result<int64_t> WriteText(arrow::RecordBatchReader& rows, TextFormat format,
                          const std::function<Status(std::string_view)>& write, const TextOptions& options) {
  const std::shared_ptr<arrow::Schema> schema = rows.schema();
  const std::string zone_name = schema->metadata() ? schema->metadata()->Get(kTimeZoneKey).ValueOr("") : "";
  const TimeZone zone = TRY(zone_name.empty() ? TimeZone::Local() : TimeZone::Find(zone_name));
  TextWriter writer(format, schema->field_names(), options);
  while (const BatchPtr batch = TRY(FromArrow(rows.Next()))) {
    Columns columns;
    for (int i = 0; i < batch->num_columns(); ++i)
      columns.push_back(TRY(PrintableColumn::Make(batch->column(i), *schema->field(i), zone)));
    for (int64_t row = 0; row < batch->num_rows(); ++row) writer.AddRow(columns, row);
    TRY(write(writer.TakeText()));
  }
  writer.Finish();
  TRY(write(writer.TakeText()));
  return writer.rows();
}

}  // namespace bergy
