// The fields of manifests and lists as trees of values: what both the Avro writer and the metadata
// tables are filled from.
#pragma once

#include "manifest/manifest.h"
#include "schema/datum.h"

namespace bergy {

// `field` is one of those in fields.h. A partition comes in its own spec's order.
Datum FieldOf(const DataFile& file, const Field& field);
Datum FieldOf(const ManifestEntry& entry, const Field& field);
Datum FieldOf(const ManifestFile& manifest, const Field& field);

template <typename Record>
Datum RecordOf(const Record& record, std::span<const Field> fields) {
  Datum datum = Datum::Nested();
  datum.children.reserve(fields.size());
  for (const Field& field : fields) datum.children.push_back(FieldOf(record, field));
  return datum;
}

}  // namespace bergy
