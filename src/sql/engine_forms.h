// The types that DuckDB lacks, as SQL sees them: a variant is JSON text, and a timestamptz_ns is a
// TIMESTAMP_NS on the session's clock.
#pragma once

#include <atomic>
#include "base/context.h"
#include "columns/batches.h"
#include "schema/calendar.h"
#include "schema/datum.h"
#include "schema/types.h"

namespace bergy {

// A timestamptz_ns as SQL sees it. With `must_come_back`, a reading that would mean another instant is
// refused.
Result<Value> OnSessionClock(const Value& instant, const TimeZone& zone, bool must_come_back);

class EngineForms {
 public:
  // If the rows are to be stored again, it matters when a value would not come back the same.
  EngineForms(TimeZone zone, bool is_stored_again, Context context)
      : zone_(std::move(zone)), is_stored_again_(is_stored_again), context_(std::move(context)) {}

  // A column that has neither type in it is returned as it is. Safe to call from several threads at once.
  Result<ArrayPtr> Convert(const ArrayPtr& array, const Field& field) const;

 private:
  Status Convert(Datum& datum, const Field& field) const;

  TimeZone zone_;
  bool is_stored_again_;
  Context context_;
  mutable std::atomic_flag warned_;
};

}  // namespace bergy
