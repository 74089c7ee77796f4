// The columns that a table needs for the values that were seen.
#pragma once

#include "load/csv_rows.h"
#include "load/type_guess.h"

namespace bergy {

// Of LoadOptions::types.
Result<Type> ChosenType(std::string_view column, std::string_view text);

class SeenColumns {
 public:
  // A struct of columns whose types are known. These beat any guess.
  void Declare(const Type& columns) { declared_ = CommonType(declared_, columns); }
  void SeeNames(std::span<const std::string> names);
  Status SeeCsv(const CsvColumns& columns, const arrow::RecordBatch& cells,
                const std::function<std::string(int64_t row)>& place, int threads);
  Status SeeJson(const Json& object, const PlaceNamer& place);

  // Calls `see` for 0 to count - 1 on all threads. The outcome is that of calling it in turn.
  Status SeeParts(size_t count, int threads,
                  const std::function<Status(size_t part, SeenColumns& seen)>& see);

  enum class Valueless : uint8_t { kAsText, kLeftOut };
  // `existing` is the table's schema so far, and is empty for a new one. Warns of what is text against
  // expectation.
  Result<Schema> Needed(const Schema& existing, int format_version, Valueless valueless,
                        const LoadOptions& options, const Context& context) const;

  bool Has(std::string_view column) const;
  bool empty() const { return declared_.fields.empty() && guessed_.member_count() == 0; }

 private:
  Type declared_ = StructType({});
  TypeGuess guessed_;
};

}  // namespace bergy
