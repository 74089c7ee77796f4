#include "write/table_writer.h"

#include <algorithm>
#include <mutex>

#include "metadata/folders.h"
#include "write/partition_finder.h"
#include "write/partition_writer.h"
#include "write/row_buffer.h"
#include "write/sort.h"
#include "write/spill.h"

namespace bergy {
namespace {

// How a write divides its memory. What is left over is for the source of its rows.
struct WriteBudget {
  int threads;
  int64_t buffer;
  int64_t open_files;  // For all row groups being encoded.
  int64_t batch;       // On its way to a file.
  int64_t spilled_batch;
  size_t runs_at_once;

  explicit WriteBudget(const Context& context)
      : threads(context.ThreadsWithin(int64_t{48} << 20U)),
        buffer(std::min<int64_t>(context.WorkingMemory() / 4, int64_t{threads} * (96 << 20))),
        open_files(context.WorkingMemory() / 4),
        batch(std::min<int64_t>(buffer / threads / 16, 4 << 20)),
        spilled_batch(std::min<int64_t>(batch / 4, 512 << 10)),
        runs_at_once(std::max<int64_t>(buffer / threads / spilled_batch / 2, 4)) {}
};

// As long as the first page that Java judges a dictionary by.
constexpr int64_t kSampleRows = 20'000;

struct Partition {
  PartitionValues values;
  std::vector<RowRef> rows;  // In the buffer.
  std::vector<SpilledRun> runs;
  std::unique_ptr<PartitionWriter> writer;
};

class TableWriter {
 public:
  TableWriter(const TableMetadata& table, Ledger& ledger, const Context& context, RowPlaced on_rows)
      : table_(table), ledger_(ledger), context_(context), on_rows_(std::move(on_rows)), budget_(context) {}

  Status Prepare() {
    if (table_.properties.contains("encryption.key-id"))
      return Unsupported("writing to an encrypted table is not supported");
    finder_.emplace(TRY(PartitionFinder::Make(table_.spec(), table_.schema())));
    sort_keys_ = TRY(RowKeys::Make(table_.sort_order().fields, table_.schema()));
    return {};
  }

  Status Add(BatchPtr batch) {
    if (batch->num_rows() == 0) return {};
    std::vector<uint32_t> places = TRY(finder_->PartitionsOf(*batch));
    while (partitions_.size() < finder_->count())
      partitions_.push_back({finder_->ValuesOf(partitions_.size())});
    if (sort_keys_.empty() && OwnBytesOf(*batch) <= budget_.batch)
      batch = TRY(GroupedByPartition(batch, places, finder_->count()));
    const uint32_t chunk = TRY(buffer_.Add(std::move(batch)));
    for (uint32_t row = 0; row < places.size(); ++row) partitions_[places[row]].rows.push_back({chunk, row});
    // With nothing to rearrange, rows go on while they are in the cache, and their source works meanwhile.
    const bool is_in_order =
        table_.spec().fields.empty() && sort_keys_.empty() && buffer_.rows() >= kSampleRows;
    return buffer_.bytes() < (is_in_order ? budget_.batch : budget_.buffer) ? Status() : Flush();
  }

  Status Finish(const std::function<Status(DataFile)>& on_file) {
    if (partitions_.empty()) return {};
    // Merging needs the memory that the buffer holds.
    if (spill_ && !sort_keys_.empty() && !buffer_.empty()) TRY(Flush());
    TRY(PrepareBuffer());
    std::mutex mutex;
    int64_t finished = 0;
    // Files that all fit in the buffer take longer to send than to encode.
    const bool mostly_waits = !spill_ && open_count_ == 0 && ledger_.storage().IsRemote(DataFolder(table_));
    const int at_once = mostly_waits ? context_.WaitingThreadsWithin(int64_t{48} << 20U) : budget_.threads;
    return ForEach(partitions_.size(), at_once, [&](size_t index, int threads) -> Status {
      Partition& partition = partitions_[index];
      TRY(WriteTo(partition, TRY(AllRowsOf(partition)), threads));
      std::vector<DataFile> files = TRY(std::exchange(partition.writer, nullptr)->Finish());
      const std::scoped_lock lock(mutex);
      for (DataFile& file : files) TRY(on_file(std::move(file)));
      context_.Report({"writing", ++finished, std::ssize(partitions_)});
      return {};
    });
  }

 private:
  // Threads that no item needs are left for `work` to use.
  Status ForEach(size_t count, int at_once,
                 const std::function<Status(size_t index, int threads)>& work) const {
    const int threads_each =
        std::max(budget_.threads / static_cast<int>(std::clamp<size_t>(count, 1, INT32_MAX)), 1);
    return ParallelFor(count, at_once, [&](size_t index) { return work(index, threads_each); });
  }

  Status PrepareBuffer() {
    if (buffer_.empty()) return {};
    buffer_.Seal();
    if (factory_) return {};
    const BatchPtr sample =
        TRY(buffer_.FirstRows(std::min<size_t>(kSampleRows, 4 * buffer_.RowsIn(budget_.batch))));
    factory_ = TRY(
        FileFactory::Make(table_, ledger_, SomeColumns(*sample, 0, table_.schema().fields.size()), on_rows_));
    return {};
  }

  Status Flush() {
    TRY(PrepareBuffer());
    std::vector<Partition*> active;
    for (Partition& partition : partitions_) {
      if (partition.rows.empty()) continue;
      active.push_back(&partition);
      ChooseOutlet(partition);
    }
    TRY(ForEach(active.size(), budget_.threads, [&](size_t index, int threads) -> Status {
      Partition& partition = *active[index];
      if (!partition.writer) {
        partition.runs.push_back(TRY(spill_->Write(BufferedRowsOf(partition, budget_.spilled_batch))));
        return {};
      }
      TRY(WriteTo(partition, BufferedRowsOf(partition, budget_.batch), threads));
      // The partitions that no thread is working on share half of the memory for open files.
      const bool may_keep =
          std::cmp_less_equal(active.size(), budget_.threads) && open_count_ == active.size();
      if (may_keep) return {};
      const bool fits =
          partition.writer->memory() < budget_.open_files / 2 / static_cast<int64_t>(open_count_);
      return fits ? Status() : partition.writer->FreeMemory();
    }));
    for (Partition& partition : partitions_) {
      const bool was_idle = partition.writer && !std::ranges::contains(active, &partition);
      if (was_idle) TRY(partition.writer->FreeMemory());
    }
    buffer_ = RowBuffer(sort_keys_);
    context_.ReleaseFreedMemory();
    return {};
  }

  // Gives the partition a file to write to now, or makes sure that there is one to spill to.
  void ChooseOutlet(Partition& partition) {
    constexpr size_t kMostOpenFiles = 128;
    constexpr int64_t kLeastShare = 8;
    if (partition.writer) return;
    if (sort_keys_.empty() && partition.runs.empty() && open_count_ < kMostOpenFiles &&
        std::ssize(partition.rows) * kLeastShare >= buffer_.rows()) {
      partition.writer = std::make_unique<PartitionWriter>(*factory_, partition.values);
      ++open_count_;
    } else if (!spill_) {
      spill_.emplace(context_.spill_folder, buffer_.schema());
    }
  }

  // Takes the partition's rows out of the buffer, in the table's order.
  BatchStream BufferedRowsOf(Partition& partition, int64_t batch_bytes) const {
    return Mapped(
        buffer_.Read(std::exchange(partition.rows, {}), batch_bytes),
        [this](const BatchPtr& batch) { return context_.CheckCancelled().transform([&] { return batch; }); });
  }

  BatchStream Combined(std::span<const SpilledRun> runs, BatchStream last) const {
    std::vector<BatchStream> streams;
    for (const SpilledRun run : runs) streams.push_back(spill_->Read(run));
    streams.push_back(std::move(last));
    if (!sort_keys_.empty()) return MergeSorted(std::move(streams), sort_keys_);
    return Concatenated([streams = std::move(streams), next = size_t{0}]() mutable {
      return next < streams.size() ? std::move(streams[next++]) : BatchStream();
    });
  }

  Result<BatchStream> AllRowsOf(Partition& partition) {
    std::vector<SpilledRun> runs = std::move(partition.runs);
    while (!sort_keys_.empty() && runs.size() > budget_.runs_at_once) {
      std::vector<SpilledRun> longer;
      for (size_t first = 0; first < runs.size(); first += budget_.runs_at_once) {
        TRY(context_.CheckCancelled());
        const auto group =
            std::span(runs).subspan(first, std::min(budget_.runs_at_once, runs.size() - first));
        longer.push_back(TRY(spill_->Write(Combined(group, StreamOf({})))));
      }
      runs = std::move(longer);
    }
    return Combined(runs, BufferedRowsOf(partition, budget_.batch));
  }

  Status WriteTo(Partition& partition, BatchStream rows, int threads) {
    if (!partition.writer) partition.writer = std::make_unique<PartitionWriter>(*factory_, partition.values);
    while (const BatchPtr batch = TRY(rows())) {
      TRY(context_.CheckCancelled());
      TRY(partition.writer->Write(*batch, threads, budget_.open_files / budget_.threads * threads));
      context_.ReleaseFreedMemory();
    }
    return {};
  }

  const TableMetadata& table_;
  Ledger& ledger_;
  const Context& context_;
  RowPlaced on_rows_;
  WriteBudget budget_;
  std::optional<PartitionFinder> finder_;
  RowKeys sort_keys_;
  std::unique_ptr<FileFactory> factory_;
  std::optional<Spill> spill_;

  std::vector<Partition> partitions_;
  size_t open_count_ = 0;

  RowBuffer buffer_{sort_keys_};
};

}  // namespace

Status WriteDataFiles(const TableMetadata& table, BatchStream rows, Ledger& ledger, const Context& context,
                      const std::function<Status(DataFile)>& on_file, const RowPlaced& on_rows) {
  TableWriter writer(table, ledger, context, on_rows);
  TRY(writer.Prepare());
  int64_t rows_read = 0;
  while (BatchPtr batch = TRY(rows())) {
    TRY(context.CheckCancelled());
    context.Report({"rows read", rows_read += batch->num_rows()});
    TRY(writer.Add(std::move(batch)));
  }
  rows = nullptr;  // Frees the source's memory and threads.
  return writer.Finish(on_file);
}

}  // namespace bergy
