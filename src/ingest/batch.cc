#include "ingest/batch.h"

namespace bergy {

std::optional<int64_t> Batch::waiting_since_ms() const {
  for (const Piece& piece : pieces_) {
    if (piece.range.size() > 0 || piece.must_commit) return piece.arrived_ms;
  }
  return std::nullopt;
}

void Batch::Add(Piece piece) {
  records_ += piece.range.size();
  memory_ += piece.memory;
  pieces_.push_back(std::move(piece));
}

Piece Batch::TakeFirstPiece() {
  Piece piece = std::move(pieces_.front());
  pieces_.pop_front();
  records_ -= piece.range.size();
  memory_ -= piece.memory;
  return piece;
}

Batch Batch::First(int64_t count) const {
  Batch first;
  for (const Piece& piece : pieces_) {
    const int64_t left_out = std::max<int64_t>(first.records_ + piece.range.size() - count, 0);
    if (left_out > 0 && first.records_ == count) break;
    Piece part = piece;
    if (left_out > 0) {
      const int64_t memory_left = piece.memory * left_out / piece.range.size();
      part.range.end -= left_out;
      part.memory -= memory_left;
      if (part.records_behind) *part.records_behind += left_out;
      if (part.bytes_behind) *part.bytes_behind += memory_left;
    }
    first.Add(std::move(part));
    if (left_out > 0) break;
  }
  return first;
}

void Batch::DropFirst(const Batch& first) {
  records_ -= first.records_;
  memory_ -= first.memory_;
  for (const Piece& taken : first.pieces_) {
    Piece& piece = pieces_.front();
    piece.range.begin = taken.range.end;
    piece.memory -= taken.memory;
    if (piece.range.size() == 0) pieces_.pop_front();
  }
}

void Batch::Advance(Position& position) const {
  for (const Piece& piece : pieces_) piece.advance(position, piece.range.end);
}

}  // namespace bergy
