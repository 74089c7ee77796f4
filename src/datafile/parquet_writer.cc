#include "datafile/parquet_writer.h"

#include <arrow/io/interfaces.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <chrono>

#include "base/context.h"
#include "base/hash.h"
#include "datafile/block_checksums.h"
#include "datafile/parquet_file.h"
#include "datafile/parquet_statistics.h"
#include "datafile/sealed_output.h"

namespace bergy {
class ParquetWriter::Sink final : public arrow::io::OutputStream {
 public:
  explicit Sink(std::unique_ptr<OutputFile> output) : output_(std::move(output)) {
    WriteChecked(kParquetMagic);
  }

  using OutputStream::Write;
  arrow::Status Write(const void* data, int64_t length) override {
    WriteChecked({static_cast<const char*>(data), static_cast<size_t>(length)});
    return arrow::Status::OK();
  }
  arrow::Result<int64_t> Tell() const override { return output_.size(); }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

  const SealedOutput& output() const { return output_; }
  std::string block_checksums() const { return blocks_.ToString(); }

  Status Finish(std::string footer, DataFile& file) {
    const auto length = static_cast<uint32_t>(footer.size());
    footer.append(reinterpret_cast<const char*>(&length), sizeof length).append(kParquetMagic);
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
    file->schema_.Init(layout->schema);
    file->footer_ = parquet::FileMetaDataBuilder::Make(&file->schema_, layout->properties);
    file->page_index_ = parquet::PageIndexBuilder::Make(&file->schema_);
    file->bloom_filters_ = parquet::BloomFilterBuilder::Make(&file->schema_, layout->properties.get());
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

void ParquetWriter::BeginRowGroup() {
  const parquet::WriterProperties& properties = *layout_->properties;
  row_group_ = footer_->AppendRowGroup();
  page_index_->AppendRowGroup();
  bloom_filters_->AppendRowGroup();
  for (int leaf = 0; leaf < schema_.num_columns(); ++leaf) {
    parquet::ColumnChunkMetaDataBuilder* const metadata = row_group_->NextColumnChunk();
    const auto path = metadata->descr()->path();
    const auto open_pages = [&](bool is_buffered) {
      return parquet::PageWriter::Open(
          sink_, properties.compression(path), metadata, -1, -1, Pool(), is_buffered, nullptr, nullptr,
          /*page_write_checksum_enabled=*/true,
          properties.statistics_enabled(path) ? page_index_->GetColumnIndexBuilder(leaf) : nullptr,
          page_index_->GetOffsetIndexBuilder(leaf),
          arrow::util::CodecOptions(properties.compression_level(path)));
    };
    const ChunkOutlet outlet{*layout_, layout_->leaves[leaf], *metadata,
                             bloom_filters_->CreateBloomFilter(leaf), open_pages};
    std::unique_ptr<ChunkWriter> flat = MakeFlatChunkWriter(outlet);
    chunks_.push_back(flat ? std::move(flat) : MakeShreddingChunkWriter(outlet));
  }
}

Status ParquetWriter::AddToRowGroup(const arrow::RecordBatch& batch, int threads) {
  threads_ = threads;
  return Guarded([&] {
    if (row_group_ == nullptr) BeginRowGroup();
    row_group_rows_ += batch.num_rows();
    return ForEachChunk(batch.num_rows(), [&](size_t leaf) -> Status {
      nan_counts_[leaf] += TRY(chunks_[leaf]->Write(batch));
      return {};
    });
  });
}

Status ParquetWriter::ForEachChunk(int64_t rows, const std::function<Status(size_t leaf)>& work) {
  constexpr int64_t kCellsWorthThreads = 50'000;
  // The slowest go first, or one thread would be left alone with the last.
  std::ranges::sort(efforts_, std::greater());
  return ParallelFor(chunks_.size(), rows * std::ssize(chunks_) < kCellsWorthThreads ? 1 : threads_,
                     [&](size_t turn) {
                       auto& [effort, leaf] = efforts_[turn];
                       const auto start = std::chrono::steady_clock::now();
                       Status done = work(leaf);
                       effort += (std::chrono::steady_clock::now() - start).count();
                       return done;
                     });
}

Status ParquetWriter::FreeMemory() {
  if (row_group_ == nullptr) return {};
  return Guarded([&]() -> Status {
    TRY(ForEachChunk(row_group_rows_, [&](size_t leaf) { return chunks_[leaf]->Finish(); }));
    int64_t plain_bytes = 0;
    for (std::unique_ptr<ChunkWriter>& chunk : std::exchange(chunks_, {}))
      plain_bytes += TRY(std::exchange(chunk, nullptr)->Close());
    row_group_->set_num_rows(std::exchange(row_group_rows_, 0));
    std::exchange(row_group_, nullptr)->Finish(plain_bytes);
    return {};
  });
}

int64_t ParquetWriter::row_group_bytes() const {
  int64_t bytes = 0;
  for (const auto& chunk : chunks_) bytes += chunk->size();
  return bytes;
}

int64_t ParquetWriter::memory() const {
  int64_t bytes = 0;
  for (const auto& chunk : chunks_) bytes += chunk->memory();
  return bytes;
}

int64_t ParquetWriter::size() const { return sink_->output().size() + row_group_bytes(); }

// Gives the footer, which says where they are and has the checksums of all before it.
std::unique_ptr<parquet::FileMetaData> ParquetWriter::WriteIndexes() {
  footer_->SetIndexLocations(parquet::IndexKind::kBloomFilter, bloom_filters_->WriteTo(sink_.get()));
  page_index_->Finish();
  const parquet::PageIndexBuilder::WriteResult written = page_index_->WriteTo(sink_.get());
  footer_->SetIndexLocations(parquet::IndexKind::kColumnIndex, written.column_index_locations);
  footer_->SetIndexLocations(parquet::IndexKind::kOffsetIndex, written.offset_index_locations);
  return footer_->Finish(arrow::key_value_metadata({kBlockChecksumsKey}, {sink_->block_checksums()}));
}

Result<DataFile> ParquetWriter::Close() {
  TRY(FreeMemory());
  DataFile file{.format = "PARQUET"};
  std::string encoded;
  TRY(Guarded([&] {
    const std::unique_ptr<parquet::FileMetaData> footer = WriteIndexes();
    encoded = footer->SerializeToString();
    file.record_count = footer->num_rows();
    std::vector<int> leaf_ids;
    for (const FieldPath& leaf : layout_->leaves) leaf_ids.push_back(leaf.field->id);
    file.metrics = MetricsFromFooter(*footer, leaf_ids, layout_->fields);
    for (int i = 0; i < footer->num_row_groups(); ++i)
      file.split_offsets.push_back(StartOf(*footer->RowGroup(i)));
    return Status();
  }));
  for (size_t i = 0; i < nan_counts_.size(); ++i) {
    const FieldPath& leaf = layout_->leaves[i];
    if (!IsFloating(leaf.field->type.id) || leaf.repeated) continue;
    std::ranges::find(file.metrics, leaf.field->id, &ColumnMetrics::field_id)->nans = nan_counts_[i];
  }
  TRY(sink_->Finish(std::move(encoded), file));
  return file;
}

}  // namespace bergy
