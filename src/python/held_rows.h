// A stream whose first rows are kept, so that a short one can be read any number of times.
#pragma once

#include "python/streams.h"

namespace bergy::python {

class HeldRows {
 public:
  // Reads until it has `most_bytes`. `source` guards `rows` and keeps what makes them alive. The caller has
  // locked it.
  static Result<HeldRows> Read(Reader rows, int64_t most_bytes, Cancel cancel,
                               std::shared_ptr<std::mutex> source);

  // Only one of these can go past the rows that are held.
  Stream Open() const;
  // Nothing unless all are held.
  std::optional<int64_t> count() const;

 private:
  class Replay;
  struct State {
    std::shared_ptr<arrow::Schema> schema;
    Cancel cancel;
    std::shared_ptr<std::mutex> source;
    std::vector<Batch> head;
    bool is_whole = false;
    Reader tail;  // Until a stream takes it.
  };

  std::shared_ptr<State> state_;
};

}  // namespace bergy::python
