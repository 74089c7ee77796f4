// Whatever Arrow columns arrive, from a file, a query or a caller, made into a table's plain columns.
#pragma once

#include <map>
#include "columns/batches.h"
#include "schema/convert.h"
#include "schema/datum.h"

namespace bergy {

struct ConformRules {
  enum class Purpose : uint8_t {
    // Fields are matched by id. One that is missing has its initial default, and others are left out.
    kReading,
    // Fields are matched by name. One that is missing has its write default, and others are refused, as
    // are nulls in required fields and repeated keys in a map.
    kWriting,
  };

  Purpose purpose = Purpose::kWriting;
  ConversionRules conversion;
  // Names a row of the batch in an error: "row 17".
  std::function<std::string(int64_t row)> place;
  // By field id: what a missing field has in every row, in place of its default.
  std::map<int, Datum> constants;
};

// `source` describes the array, whose own type may be a compact form of the field's.
Result<ArrayPtr> ConformColumn(const ArrayPtr& array, const arrow::Field& source, const Field& target,
                               const ConformRules& rules);

// `source` names the batch's columns.
Result<BatchPtr> ConformBatch(const arrow::RecordBatch& batch, const arrow::Schema& source,
                              std::span<const Field> target, const ConformRules& rules);

// What a field holds in rows that do not have it.
Result<Datum> ValueOfMissing(const Field& field, const ConformRules& rules);

// Whether the names fit, which can be known before any row comes.
Status CheckColumnNames(const arrow::Schema& source, std::span<const Field> target);

}  // namespace bergy
