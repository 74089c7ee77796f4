#include "datafile/orc_writer.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <orc/OrcFile.hh>
#include "datafile/metrics_collector.h"
#include "datafile/orc_memory.h"
#include "datafile/orc_types.h"
#include "datafile/orc_vectors.h"
#include "datafile/sealed_output.h"
#include "metadata/properties.h"

namespace bergy {
namespace {

class OrcOutput final : public orc::OutputStream {
 public:
  explicit OrcOutput(SealedOutput& output) : output_(output) {}

  uint64_t getLength() const override { return output_.size(); }
  uint64_t getNaturalWriteSize() const override { return 1 << 20; }
  const std::string& getName() const override { return name_; }
  void write(const void* bytes, size_t length) override {
    output_.Write({static_cast<const char*>(bytes), length});
  }
  void close() override {}
  void flush() override {}

 private:
  SealedOutput& output_;
  std::string name_ = "the ORC file";
};

class OrcFileWriter final : public FileWriter {
 public:
  OrcFileWriter(std::unique_ptr<OutputFile> output, const std::vector<Field>& fields,
                std::unique_ptr<orc::Type> schema, orc::WriterOptions options)
      : output_(std::move(output)),
        row_{.type = StructType(fields)},
        metrics_(fields),
        schema_(std::move(schema)),
        writer_(orc::createWriter(*schema_, &stream_, options.setMemoryPool(&memory_))) {}

  Status Write(const arrow::RecordBatch& batch, int /*threads*/) override {
    constexpr int64_t kSliceRows = 4096;
    TRY(metrics_.Add(batch));
    const ArrayPtr rows = TRY(FromArrow(batch.ToStructArray()));
    const int64_t row_bytes = RowBytesOf(batch) + 1;
    for (int64_t done = 0; done < rows->length(); done += kSliceRows) {
      const ArrayPtr slice = rows->Slice(done, kSliceRows);
      unwritten_bytes_ += slice->length() * row_bytes;
      TRY(NotingStripe([&]() -> Status {
        const auto vectors = writer_->createRowBatch(slice->length());
        TRY(FillOrcVector(*vectors, *slice, row_));
        writer_->add(*vectors);
        return {};
      }));
    }
    return {};
  }

  // The library has no other way to end a stripe. Readers pass over the footer that this leaves.
  Status FreeMemory() override {
    if (unwritten_bytes_ == 0) return {};
    return NotingStripe([&] {
      writer_->writeIntermediateFooter();
      return Status();
    });
  }

  Result<DataFile> Close() override {
    TRY(NotingStripe([&] {
      writer_->close();
      return Status();
    }));
    DataFile file{.format = "ORC",
                  .record_count = metrics_.rows(),
                  .metrics = metrics_.Metrics(),
                  .split_offsets = stripe_offsets_};
    TRY(output_.Close(file));
    return file;
  }

  int64_t memory() const override { return memory_.bytes(); }
  // What is not yet in a stripe is counted as if it will shrink to a third.
  int64_t size() const override { return output_.size() + (unwritten_bytes_ / 3); }

 private:
  template <typename Work>
  Status NotingStripe(const Work& work) {
    const int64_t before = output_.size();
    TRY(Catching(ErrorKind::kIo, work));
    if (output_.size() > before && std::exchange(unwritten_bytes_, 0) > 0) stripe_offsets_.push_back(before);
    return output_.status();
  }

  SealedOutput output_;
  OrcOutput stream_{output_};
  Field row_;
  MetricsCollector metrics_;
  int64_t unwritten_bytes_ = 0;
  std::vector<int64_t> stripe_offsets_;
  OrcMemory memory_;
  std::unique_ptr<orc::Type> schema_;
  std::unique_ptr<orc::Writer> writer_;
};

Result<orc::CompressionKind> OrcCodecNamed(const std::string& name) {
  if (name == "zlib") return orc::CompressionKind_ZLIB;
  if (name == "zstd") return orc::CompressionKind_ZSTD;
  if (name == "snappy") return orc::CompressionKind_SNAPPY;
  if (name == "lz4") return orc::CompressionKind_LZ4;
  if (name == "none") return orc::CompressionKind_NONE;
  return Unsupported("property write.orc.compression-codec: {} can be read but not written", name);
}

}  // namespace

Result<FileWriterMaker> OrcWriters(const std::vector<Field>& fields, const Properties& properties) {
  const bool for_speed = TRY(WordProperty(properties, "write.orc.compression-strategy")) == "speed";
  orc::WriterOptions options;
  options.setCompression(TRY(OrcCodecNamed(TRY(WordProperty(properties, "write.orc.compression-codec")))))
      .setCompressionStrategy(for_speed ? orc::CompressionStrategy_SPEED
                                        : orc::CompressionStrategy_COMPRESSION)
      .setStripeSize(TRY(LongProperty(properties, "write.orc.stripe-size-bytes")))
      .setOutputBufferCapacity(64 << 10);
  return [fields, options](std::unique_ptr<OutputFile> output) {
    return Catching(ErrorKind::kIo, [&]() -> Result<std::unique_ptr<FileWriter>> {
      std::unique_ptr<orc::Type> schema = TRY(OrcSchemaOf(fields));
      return std::make_unique<OrcFileWriter>(std::move(output), fields, std::move(schema), options);
    });
  };
}

}  // namespace bergy
