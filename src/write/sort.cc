#include "write/sort.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include "schema/sort_key.h"
#include "write/spill.h"

namespace bergy {
namespace {

// Most comparisons are settled by the start of the key, which is kept here to spare a trip to memory.
struct SortItem {
  Uint128 prefix;
  uint32_t position;
};

class Merger {
 public:
  Merger(std::vector<BatchStream> inputs, const RowKeys& keys) : keys_(&keys) {
    for (BatchStream& input : inputs) cursors_.push_back({std::move(input)});
    for (size_t i = 0; i < cursors_.size(); ++i) drained_.push_back(i);
  }

  Result<BatchPtr> Next() {
    for (const size_t index : std::exchange(drained_, {})) TRY(Refill(index));
    if (heap_.empty()) return nullptr;
    // A batch ends when an input's does, so that no more than one of each is ever held.
    std::vector<BatchPtr> batches;
    std::vector<RowRef> rows;
    std::vector<uint32_t> chunk_of(cursors_.size(), UINT32_MAX);
    while (drained_.empty() && std::ssize(rows) < most_rows_) {
      std::ranges::pop_heap(heap_, Later());
      const size_t index = heap_.back();
      heap_.pop_back();
      Cursor& cursor = cursors_[index];
      if (chunk_of[index] == UINT32_MAX) {
        chunk_of[index] = batches.size();
        batches.push_back(cursor.batch);
      }
      rows.push_back({chunk_of[index], cursor.row++});
      if (cursor.row < cursor.batch->num_rows()) {
        Enqueue(index);
      } else {
        drained_.push_back(index);
      }
    }
    return BatchGatherer(batches).Gather(rows);
  }

 private:
  struct Cursor {
    BatchStream input;
    BatchPtr batch;
    RowKeys::OfBatch keys;
    uint32_t row = 0;
    std::string key;
  };

  struct LaterCursor {
    const std::vector<Cursor>& cursors;
    bool operator()(size_t a, size_t b) const {
      return std::tie(cursors[a].key, a) > std::tie(cursors[b].key, b);
    }
  };
  LaterCursor Later() const { return {cursors_}; }

  Status Refill(size_t index) {
    Cursor& cursor = cursors_[index];
    cursor.keys = {};
    cursor.batch = TRY(cursor.input());
    if (!cursor.batch) return {};
    most_rows_ = std::max(most_rows_, cursor.batch->num_rows());
    cursor.keys = TRY(keys_->Over(*cursor.batch));
    cursor.row = 0;
    Enqueue(index);
    return {};
  }

  void Enqueue(size_t index) {
    Cursor& cursor = cursors_[index];
    cursor.key.clear();
    cursor.keys.Append(cursor.row, cursor.key);
    heap_.push_back(index);
    std::ranges::push_heap(heap_, Later());
  }

  const RowKeys* keys_;
  std::vector<Cursor> cursors_;
  std::vector<size_t> heap_;
  std::vector<size_t> drained_;
  int64_t most_rows_ = 0;  // Batches come out no longer than they went in.
};

Result<BatchStream> SortedInMemory(const std::vector<BatchPtr>& batches, const RowKeys& keys,
                                   int64_t batch_bytes) {
  if (batches.empty()) return StreamOf({});
  std::vector<RowRef> rows;
  std::vector<RowKeys::OfBatch> of_batches;
  for (const BatchPtr& batch : batches) {
    for (uint32_t row = 0; row < batch->num_rows(); ++row)
      rows.push_back({static_cast<uint32_t>(of_batches.size()), row});
    of_batches.push_back(TRY(keys.Over(*batch)));
  }
  SortRows(rows, of_batches);
  return [gatherer = BatchGatherer(batches), rows = std::move(rows),
          most = static_cast<size_t>((batch_bytes / (RowBytesOf(*batches[0]) + 1)) + 1),
          done = size_t{0}]() mutable -> Result<BatchPtr> {
    const size_t count = std::min(most, rows.size() - done);
    return count == 0 ? nullptr
                      : gatherer.Gather(std::span(rows).subspan(std::exchange(done, done + count), count));
  };
}

}  // namespace

void SortRows(std::vector<RowRef>& rows, std::span<const RowKeys::OfBatch> keys) {
  std::vector<SortItem> items;
  items.reserve(rows.size());
  std::string tails;  // What the prefixes leave out.
  std::vector<size_t> tail_ends = {0};
  tail_ends.reserve(rows.size() + 1);
  std::string key;
  for (const RowRef row : rows) {
    key.clear();
    keys[row.chunk].Append(row.row, key);
    items.push_back({PrefixOfKey(key), static_cast<uint32_t>(items.size())});
    tails.append(key, std::min(key.size(), sizeof(Uint128)));
    tail_ends.push_back(tails.size());
  }
  const auto tail = [&](uint32_t i) {
    return std::string_view(tails).substr(tail_ends[i], tail_ends[i + 1] - tail_ends[i]);
  };
  std::ranges::sort(items, [&](const SortItem& a, const SortItem& b) {
    if (a.prefix != b.prefix) return a.prefix < b.prefix;
    const int order = tails.empty() ? 0 : tail(a.position).compare(tail(b.position));
    return order != 0 ? order < 0 : a.position < b.position;
  });
  const std::vector<RowRef> unsorted = rows;
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = unsorted[items[i].position];
}

BatchStream MergeSorted(std::vector<BatchStream> inputs, const RowKeys& keys) {
  if (inputs.size() == 1) return std::move(inputs[0]);
  return [merger = Merger(std::move(inputs), keys)]() mutable { return merger.Next(); };
}

Result<BatchStream> SortedRows(BatchStream input, const RowKeys& keys, const Context& context) {
  constexpr int64_t kBatchBytes = 64 << 10;
  std::shared_ptr<Spill> spill;
  std::vector<BatchStream> runs;
  std::vector<BatchPtr> buffer;
  int64_t bytes = 0;
  while (BatchPtr batch = TRY(input())) {
    if (batch->num_rows() == 0) continue;
    bytes += BytesOf(*batch) + (kBytesToSortRow * batch->num_rows());
    buffer.push_back(std::move(batch));
    if (bytes < context.WorkingMemory() / 4) continue;
    if (!spill) spill = std::make_shared<Spill>(context.spill_folder, buffer[0]->schema());
    runs.push_back(
        spill->Read(TRY(spill->Write(TRY(SortedInMemory(std::exchange(buffer, {}), keys, kBatchBytes))))));
    bytes = 0;
  }
  runs.push_back(TRY(SortedInMemory(buffer, keys, kBatchBytes)));
  return [spill, merged = MergeSorted(std::move(runs), keys)]() mutable { return merged(); };
}

}  // namespace bergy
