// A manifest entry in the middle of being read.
#pragma once

#include "expr/evaluate.h"
#include "manifest/encoded_array.h"
#include "manifest/manifest.h"

namespace bergy {

// One view serves all the entries of a block in turn, and statistics are decoded only for the columns
// asked about, so a file that is pruned allocates nothing.
struct EntryView {
  ManifestEntry entry;  // Without metrics or split offsets.
  EncodedArray sizes;
  EncodedArray values;
  EncodedArray nulls;
  EncodedArray nans;
  EncodedArray lower;
  EncodedArray upper;
  EncodedArray split_offsets;

  bool is_live() const { return entry.status != EntryStatus::kDeleted; }
  ColumnRange Range(int field_id, const Type& type) const;
  // Of a position delete file or vector: the one data file that it is about, if that is known.
  std::optional<std::string> OnlyDataFile() const;
  // Whether the file, or for deletes the rows that they may remove, could have rows that the filter keeps.
  bool MayMatch(const Filter& filter, const PartitionSpec& spec) const;

  // The entry, to keep: whole, or with the metrics of only these columns.
  Result<ManifestEntry> Materialize(const std::optional<std::vector<int>>& columns = std::nullopt) const;
};

// What a manifest list says of one partition field.
ColumnRange RangeOf(const FieldSummary& summary, const Type& type);

Match EvaluateOnFilePartition(const Filter& predicate, const PartitionSpec& spec, const DataFile& file);

}  // namespace bergy
