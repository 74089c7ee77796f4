// Records on their way from a source to a commit.
#pragma once

#include <deque>

#include "base/world.h"
#include "ingest/position.h"
#include "ingest/records.h"

namespace bergy {

// Records that a source read together.
struct Piece {
  RecordsPtr records;  // Null if only the position moves.
  RecordRange range;
  // Moves a position past the records before `end`. It is called for each end in turn, the range's last.
  std::function<void(Position& position, int64_t end)> advance;
  bool must_commit = false;  // Even with no records.

  int64_t arrived_ms = NowMillis();

  // What the source had left after it.
  std::optional<int64_t> records_behind;
  std::optional<int64_t> bytes_behind;
  int64_t memory = 0;  // Of the range.
};

class Batch {
 public:
  const std::deque<Piece>& pieces() const { return pieces_; }
  int64_t records() const { return records_; }
  int64_t memory() const { return memory_; }
  // When the first piece came that is a reason to commit.
  std::optional<int64_t> waiting_since_ms() const;

  void Add(Piece piece);
  Piece TakeFirstPiece();
  // So many records from the front, with the pieces without records among and right after them.
  Batch First(int64_t count) const;
  // Takes away what First gave.
  void DropFirst(const Batch& first);
  void Advance(Position& position) const;

 private:
  std::deque<Piece> pieces_;
  int64_t records_ = 0;
  int64_t memory_ = 0;
};

}  // namespace bergy
