// Opening one of a table's data or delete files.
#pragma once

#include "datafile/projection.h"
#include "scan/scan_spec.h"

namespace bergy {

// By the id of the source column: the values that the file's identity partition gives all its rows.
std::map<int, Datum> IdentityValues(const DataFile& file, const TableMetadata& table);

// Columns that have no ids get them by name. `fields` are those that will be read. Errors name the file.
Result<std::shared_ptr<const FileReader>> OpenTableFile(const ScanSpec& spec, const DataFile& file,
                                                        std::span<const Field> fields);

}  // namespace bergy
