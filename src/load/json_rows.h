// JSON objects as a table's rows.
#pragma once

#include "base/json.h"
#include "columns/cells.h"
#include "columns/conform.h"
#include "load/byte_stream.h"
#include "load/spelling.h"

namespace bergy {

// `reopen` gives the file's bytes once more, and is empty for a stream.
SpellingPtr JsonSpelling(const LoadOptions& options, std::function<Result<ByteStream>()> reopen,
                         const Context& context);

// For one thread at a time. The arguments of Make must outlive it.
class JsonRows {
 public:
  static Result<JsonRows> Make(const std::vector<Field>& fields, const ConversionRules& rules,
                               const Spelling& spelling);

  // A key that is no column is refused unless its value is null; one left out takes its default. Errors name
  // the column, but not the record.
  Status Add(const Json& object);
  // `place` names a row that breaks a rule of the table.
  Result<BatchPtr> Finish(const std::function<std::string(int64_t row)>& place);

 private:
  JsonRows(const std::vector<Field>& fields, const ConversionRules& rules, const Spelling& spelling,
           ColumnBuilder rows)
      : fields_(fields), rules_(rules), spelling_(spelling), rows_(std::move(rows)) {}

  Result<Datum> Members(const Json& object, std::span<const Field> fields);
  Result<Datum> DatumOf(const Json& json, const Type& type);
  Result<Datum> Flat(const std::string& text, bool is_string, const Type& type) const;
  Failure Misfit(std::string_view problem) const;
  std::string Path() const;

  const std::vector<Field>& fields_;
  const ConversionRules& rules_;
  const Spelling& spelling_;
  ColumnBuilder rows_;
  std::vector<std::string_view> path_;
};

}  // namespace bergy
