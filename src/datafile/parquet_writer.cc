#include "datafile/parquet_writer.h"

#include <arrow/io/interfaces.h>

#include <algorithm>
#include <chrono>
#include <cstring>

#include <arrow/util/key_value_metadata.h>
#include "base/context.h"
#include "base/hash.h"
#include "datafile/block_checksums.h"
#include "datafile/parquet_file.h"
#include "datafile/parquet_statistics.h"
#include "datafile/sealed_output.h"
#include "datafile/shred.h"

namespace bergy {

namespace {

constexpr std::string_view kChecksumsToCome = "?";

// As the second field of a KeyValue, in Thrift's compact encoding.
std::string ThriftValue(std::string_view text) {
  std::string bytes = "\x18";
  size_t size = text.size();
  for (; size > 0x7F; size >>= 7U) bytes += static_cast<char>(size | 0x80U);
  return bytes + static_cast<char>(size) + std::string(text);
}

// Arrow writes the bloom filters and the footer in one call, so their checksums can only be put in
// afterwards.
Result<std::string> WithChecksums(std::string footer, std::string_view checksums) {
  constexpr size_t kTrailer = 8;
  const std::string key = kBlockChecksumsKey;
  const std::string unfilled = key + ThriftValue(kChecksumsToCome);
  const size_t at = footer.rfind(unfilled);
  if (at == std::string::npos) return IoError("the Parquet footer has no place for its checksums");
  footer.replace(at, unfilled.size(), key + ThriftValue(checksums));
  const auto length = static_cast<uint32_t>(footer.size() - kTrailer);
  std::memcpy(&footer[length], &length, sizeof length);
  return footer;
}

}  // namespace

class ParquetWriter::Sink final : public arrow::io::OutputStream {
 public:
  explicit Sink(std::unique_ptr<OutputFile> output) : output_(std::move(output)) {}

  using OutputStream::Write;
  arrow::Status Write(const void* data, int64_t length) override {
    const std::string_view bytes(static_cast<const char*>(data), length);
    if (tail_) {
      *tail_ += bytes;
    } else {
      WriteChecked(bytes);
    }
    return arrow::Status::OK();
  }
  arrow::Result<int64_t> Tell() const override { return output_.size() + (tail_ ? std::ssize(*tail_) : 0); }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

  const SealedOutput& output() const { return output_; }
  // What follows the last row group is held back, to find the footer in it.
  void StartTail() { tail_.emplace(); }

  Status Finish(DataFile& file) {
    const std::string_view unfilled = FooterIn(*tail_).value_or("");
    WriteChecked(std::string_view(*tail_).substr(0, tail_->size() - unfilled.size()));
    const std::string footer = TRY(WithChecksums(std::string(unfilled), blocks_.ToString()));
    output_.Write(footer);
    return output_.Close(file, Checksum(footer));
  }

 private:
  void WriteChecked(std::string_view bytes) {
    output_.Write(bytes);
    blocks_.Add(bytes);
  }

  SealedOutput output_;
  BlockChecksummer blocks_;
  std::optional<std::string> tail_;
};

template <typename Work>
Status ParquetWriter::Guarded(const Work& work) {
  TRY(Catching(ErrorKind::kIo, work));
  return sink_->output().status();
}

Result<std::unique_ptr<FileWriter>> ParquetWriter::Open(std::unique_ptr<OutputFile> output,
                                                        std::shared_ptr<const ParquetLayout> layout) {
  auto file = std::make_unique<ParquetWriter>();
  file->sink_ = std::make_shared<Sink>(std::move(output));
  file->nan_counts_.resize(layout->leaves.size());
  for (size_t leaf = 0; leaf < layout->leaves.size(); ++leaf) file->efforts_.emplace_back(0, leaf);
  TRY(file->Guarded([&] {
    file->writer_ = parquet::ParquetFileWriter::Open(file->sink_, layout->schema, layout->properties);
    return Status();
  }));
  file->layout_ = std::move(layout);
  return file;
}

Status ParquetWriter::Write(const arrow::RecordBatch& batch, int threads) {
  for (int64_t done = 0; done < batch.num_rows();) {
    const BatchPtr slice =
        batch.Slice(done, std::min(RowsThatFit(batch, layout_->row_group_bytes - row_group_bytes()),
                                   layout_->row_group_rows - row_group_rows_));
    TRY(AddToRowGroup(*slice, threads));
    done += slice->num_rows();
    if (row_group_bytes() >= layout_->row_group_bytes || row_group_rows_ >= layout_->row_group_rows)
      TRY(FreeMemory());
  }
  return {};
}

Status ParquetWriter::AddToRowGroup(const arrow::RecordBatch& batch, int threads) {
  constexpr int64_t kCellsWorthThreads = 50'000;
  const std::vector<FieldPath>& leaves = layout_->leaves;
  return Guarded([&] {
    if (row_group_ == nullptr) row_group_ = writer_->AppendBufferedRowGroup();
    row_group_rows_ += batch.num_rows();
    // The slowest go first, or one thread would be left alone with the last.
    std::ranges::sort(efforts_, std::greater());
    return ParallelFor(
        leaves.size(), batch.num_rows() * std::ssize(leaves) < kCellsWorthThreads ? 1 : threads,
        [&](size_t turn) {
          auto& [effort, i] = efforts_[turn];
          const auto start = std::chrono::steady_clock::now();
          nan_counts_[i] +=
              WriteLeaf(*row_group_->column(static_cast<int>(i)), batch, layout_->fields, leaves[i]);
          effort += (std::chrono::steady_clock::now() - start).count();
          return Status();
        });
  });
}

Status ParquetWriter::FreeMemory() {
  row_group_rows_ = 0;
  return Guarded([&] {
    if (row_group_ != nullptr) std::exchange(row_group_, nullptr)->Close();
    return Status();
  });
}

int64_t ParquetWriter::row_group_bytes() const {
  if (row_group_ == nullptr) return 0;
  // What is not yet in a page is counted as if it will shrink by half.
  const auto pending = row_group_->estimated_buffered_stats();
  return row_group_->total_compressed_bytes() + row_group_->total_compressed_bytes_written() +
         ((pending.value_bytes + pending.dict_bytes) / 2);
}

int64_t ParquetWriter::memory() const {
  if (row_group_ == nullptr) return 0;
  // Buffers grow by doubling, and a dictionary's hash table is several times its values.
  constexpr int64_t kPerColumn = 200 << 10;
  const auto pending = row_group_->estimated_buffered_stats();
  return (2 * row_group_bytes()) + (2 * pending.value_bytes) + (10 * pending.dict_bytes) +
         (kPerColumn * row_group_->num_columns());
}

int64_t ParquetWriter::size() const { return sink_->output().size() + row_group_bytes(); }

Result<DataFile> ParquetWriter::Close() {
  TRY(FreeMemory());
  sink_->StartTail();
  DataFile file{.format = "PARQUET"};
  TRY(Guarded([&] {
    writer_->AddKeyValueMetadata(
        arrow::key_value_metadata({kBlockChecksumsKey}, {std::string(kChecksumsToCome)}));
    writer_->Close();
    const parquet::FileMetaData& footer = *writer_->metadata();
    file.record_count = footer.num_rows();
    std::vector<int> leaf_ids;
    for (const FieldPath& leaf : layout_->leaves) leaf_ids.push_back(leaf.field->id);
    file.metrics = MetricsFromFooter(footer, leaf_ids, layout_->fields);
    for (int i = 0; i < footer.num_row_groups(); ++i)
      file.split_offsets.push_back(StartOf(*footer.RowGroup(i)));
    return Status();
  }));
  for (size_t i = 0; i < nan_counts_.size(); ++i) {
    const FieldPath& leaf = layout_->leaves[i];
    if (!IsFloating(leaf.field->type.id) || leaf.repeated) continue;
    std::ranges::find(file.metrics, leaf.field->id, &ColumnMetrics::field_id)->nans = nan_counts_[i];
  }
  TRY(sink_->Finish(file));
  return file;
}

}  // namespace bergy
