#include "python/held_rows.h"

#include <arrow/util/byte_size.h>

#include "python/bindings.h"

namespace bergy::python {

class HeldRows::Replay final : public arrow::RecordBatchReader {
 public:
  explicit Replay(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<arrow::Schema> schema() const override { return state_->schema; }

  arrow::Status ReadNext(Batch* batch) override {
    *batch = next_ < state_->head.size() ? state_->head[next_++] : nullptr;
    if (*batch || state_->is_whole) return arrow::Status::OK();
    const std::scoped_lock lock(*state_->source);
    if (!tail_) tail_ = std::exchange(state_->tail, nullptr);
    if (tail_) return tail_->ReadNext(batch);
    return arrow::Status::Invalid("a result this large can be read once, and it was; run the query again");
  }

 private:
  std::shared_ptr<State> state_;
  size_t next_ = 0;
  Reader tail_;
};

Result<HeldRows> HeldRows::Read(Reader rows, int64_t most_bytes, Cancel cancel,
                                std::shared_ptr<std::mutex> source) {
  State state{rows->schema(), std::move(cancel)};
  while (most_bytes > 0 && !state.is_whole) {
    Result<Batch> batch = NextOf(*rows);
    if (!batch) return std::unexpected(batch.error());
    state.is_whole = !*batch;
    if (*batch) most_bytes -= arrow::util::TotalBufferSize(*state.head.emplace_back(*batch)) + 1000;
  }
  if (!state.is_whole) {
    state.source = std::move(source);
    state.tail = std::move(rows);
  }
  HeldRows held;
  held.state_ = OwnedByThisProcess(std::move(state));
  return held;
}

Stream HeldRows::Open() const { return {std::make_shared<Replay>(state_), state_->cancel}; }

std::optional<int64_t> HeldRows::count() const {
  int64_t rows = 0;
  for (const Batch& batch : state_->head) rows += batch->num_rows();
  return state_->is_whole ? std::optional(rows) : std::nullopt;
}

void BindHeldRows(nb::module_& module) {
  nb::class_<HeldRows>(module, "HeldRows").def("open", &HeldRows::Open).def("count", &HeldRows::count);
}

}  // namespace bergy::python
