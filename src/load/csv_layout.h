// What the first lines of a CSV file say about it: its delimiter, and where its header is.
#pragma once

#include <span>

#include "load/csv_records.h"
#include "schema/types.h"

namespace bergy {

char LikeliestDelimiter(std::string_view start, char escape);

// A number or a date, which a header seldom has.
bool LooksLikeData(std::string_view cell);
// All else, and years.
bool CouldBeName(std::string_view cell);

// How many records that are not blank stand above the header. None unless the header is plain to see.
// `columns` are those of the table, if it exists.
size_t CountTitleRecords(std::string_view start, char delimiter, char escape, std::span<const Field> columns);

}  // namespace bergy
