// How far a stream has come, as the table's properties and its snapshots' summaries both record it.
#pragma once

#include "metadata/table_metadata.h"

namespace bergy {

struct StreamMark {
  int64_t epoch = 0;  // Of the one writer that may commit.
  std::string position;
};

Status CheckStreamId(std::string_view id);
// "bergy.stream.ID.WHAT".
std::string StreamKey(std::string_view id, std::string_view what);
StreamMark MarkIn(const Properties& properties, std::string_view id);
Properties AsProperties(const StreamMark& mark, std::string_view id);
// What goes into the properties beside a mark that a new snapshot of `table` has too.
Properties TimeOfMark(const TableMetadata& table, std::string_view id);

// The position that a snapshot's rows stand for. Nothing if it was rolled back to a time of which that is no
// longer known.
Result<std::optional<std::string>> PositionInHistory(const TableMetadata& table, const Snapshot* head,
                                                     std::string_view id);

// The streams' positions as of the parent, which a new snapshot repeats, so that it still tells them when
// those before it expire.
Result<Properties> CarriedMarks(const TableMetadata& table, const Snapshot* parent);

}  // namespace bergy
