// Arrow rows into and out of Python, by the PyCapsule protocol.
#pragma once

#include <arrow/record_batch.h>

#include <mutex>

#include "python/calls.h"

namespace bergy::python {

using Batch = std::shared_ptr<arrow::RecordBatch>;
using Reader = std::shared_ptr<arrow::RecordBatchReader>;

Result<Batch> NextOf(arrow::RecordBatchReader& rows);

// One of the library's streams, for any thread, with the GIL or without.
class Stream {
 public:
  // `cancel` is what stops `rows`.
  Stream(const Reader& rows, Cancel cancel);

  const std::shared_ptr<arrow::Schema>& schema() const { return state_->schema; }
  // These need the GIL, and raise.
  Batch Next() const;
  void RaiseIfFailed() const;
  nb::capsule Export() const;

 private:
  class Exported;
  struct Progress {
    Reader rows;
    std::optional<Error> error;
  };
  struct State {
    std::shared_ptr<arrow::Schema> schema;
    Cancel cancel;
    std::shared_ptr<Progress> progress;
    std::mutex mutex;
    pid_t owner = getpid();
  };

  Result<Batch> Read() const;

  std::shared_ptr<State> state_;
};

// Calls `function` as CallOn does, for a stream.
template <typename Function, typename... Arguments>
Stream StreamFrom(const Table& table, const Function& function, const Arguments&... arguments) {
  const Cancel cancel = NewCancel();
  return {Call(cancel, [&] { return std::invoke(function, table.CancelledBy(cancel), arguments...); }),
          cancel};
}

// The streams of a Python iterator of capsules, one after another. Made and destroyed with the GIL, and read
// without it.
class Input final : public arrow::RecordBatchReader {
 public:
  // `if_empty` gives the columns if there is no capsule.
  Input(nb::iterator capsules, const Schema& if_empty);

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }
  arrow::Status ReadNext(Batch* batch) override;

  // As Call, but an exception from the iterator is raised as it was.
  template <typename Work>
  auto CallReading(const Cancel& cancel, const Work& work) {
    try {
      return Call(cancel, work);
    } catch (const nb::python_error& error) {
      RaiseCause(error, thrown_);
    }
  }

 private:
  Reader NextStream();

  nb::iterator capsules_;
  std::shared_ptr<arrow::Schema> schema_;
  Reader current_;
  Batch rest_;  // Of the current batch.
  int64_t piece_rows_ = 0;
  std::exception_ptr thrown_;
};

// Takes the content of a capsule of a schema or of a stream.
std::shared_ptr<arrow::Schema> ImportSchema(const nb::capsule& capsule);

// Python's values for a column.
nb::list ValuesOf(const arrow::Array& array, const arrow::Field& field);

}  // namespace bergy::python
