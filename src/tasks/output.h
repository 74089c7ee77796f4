// What a task that writes gives back.
#pragma once

#include "bergy/tasks.h"
#include "maintain/row_moves.h"
#include "storage/ledger.h"
#include "tasks/packing.h"

namespace bergy {

auto MembersOf(Is<RowMoves::Run> auto& run) {
  return std::tie(run.origin, run.position, run.path, run.length);
}
auto MembersOf(Is<RowMoves::Few> auto& moves) { return std::tie(moves.paths, moves.runs); }

struct TaskOutput {
  static constexpr std::string_view kKind = "task's output";

  std::vector<DataFile> files;
  int schema_id = 0;            // That they were written by.
  int64_t sequence_number = 0;  // The table's by then. No older manifest can list them.

  // Of a rewrite task only.
  int64_t compaction_id = 0;
  size_t task_number = 0;
  std::optional<RowMoves::Few> moves;

  auto Members(this auto& self) {
    return std::tie(self.files, self.schema_id, self.sequence_number, self.compaction_id, self.task_number,
                    self.moves);
  }
};

// Syncs the files, which from then on are the caller's.
Result<Parcel> HandOver(const Table& table, const TaskOutput& output, Ledger& written);

}  // namespace bergy
