#include "datafile/orc_reader.h"

#include <orc/OrcFile.hh>
#include "base/hash.h"
#include "columns/arrow_types.h"
#include "datafile/block_checksums.h"
#include "datafile/orc_memory.h"
#include "datafile/orc_types.h"
#include "datafile/orc_vectors.h"

namespace bergy {
namespace {

class OrcInput final : public orc::InputStream {
 public:
  explicit OrcInput(std::shared_ptr<InputFile> input) : input_(std::move(input)) {}

  uint64_t getLength() const override { return input_->size(); }
  uint64_t getNaturalReadSize() const override { return 128 << 10; }
  const std::string& getName() const override { return name_; }
  void read(void* out, uint64_t length, uint64_t offset) override {
    const Status done = input_->ReadAt(static_cast<int64_t>(offset), {static_cast<char*>(out), length});
    if (!done) throw std::runtime_error(done.error().message);
  }

 private:
  std::shared_ptr<InputFile> input_;
  std::string name_ = "the ORC file";
};

uint64_t TakeProtobufNumber(std::string_view& bytes) {
  uint64_t number = 0;
  for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(std::exchange(bytes, bytes.substr(1))[0]);
    number |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) break;
  }
  return number;
}

// The messages looked into here hold only numbers and bytes.
std::optional<std::string_view> ProtobufField(std::string_view message, uint64_t wanted) {
  while (!message.empty()) {
    const uint64_t tag = TakeProtobufNumber(message);
    const uint64_t number = TakeProtobufNumber(message);
    const std::string_view bytes = message.substr(0, (tag & 7U) == 2 ? number : 0);
    if (tag >> 3U == wanted) return bytes;
    message.remove_prefix(bytes.size());
  }
  return std::nullopt;
}

// The library knows nothing of encryption, and would give the masked values that stand in for the real ones.
bool HasEncryptedColumns(const std::string& tail) {
  constexpr uint64_t kFooterField = 2;
  constexpr uint64_t kEncryptionField = 10;
  return ProtobufField(ProtobufField(tail, kFooterField).value_or(""), kEncryptionField).has_value();
}

class OrcFile final : public FileReader {
 public:
  OrcFile(std::shared_ptr<InputFile> input, int64_t memory_limit)
      : input_(std::move(input)), memory_(input_->size(), memory_limit) {}

  Status Initialize(const std::optional<FileSeal>& seal) {
    // ORC has no checksums of its own, so without this a flipped bit would read as another value.
    if (seal && TRY(ChecksumOfFile(*input_)) != seal->whole)
      return Corrupt("the ORC file fails its checksum");
    if (TRY(FormatOfFile(*input_)) != "ORC") return Corrupt("this is not an ORC file");
    const std::unique_ptr<orc::Reader> reader = NewReader();
    tail_ = reader->getSerializedFileTail();
    if (HasEncryptedColumns(tail_)) return Unsupported("the ORC file is encrypted, which is not supported");
    const orc::Type& root = reader->getType();
    if (root.getKind() != orc::STRUCT) return Corrupt("the ORC file does not hold records");
    std::vector<Field> fields;
    for (size_t i = 0; i < root.getSubtypeCount(); ++i) {
      const orc::Type& type = *root.getSubtype(i);
      fields.push_back(columns_.emplace_back(FieldFromOrc(type, root.getFieldName(i)))
                           .value_or(Field{OrcFieldId(type), root.getFieldName(i)}));
    }
    SetSchema(ArrowSchemaWithIds(fields));
    int64_t rows = 0;
    for (size_t i = 0; i < reader->getNumberOfStripes(); ++i) {
      const auto stripe = reader->getStripe(i);
      AddRowGroup({static_cast<int64_t>(stripe->getOffset()), static_cast<int64_t>(stripe->getLength()), rows,
                   static_cast<int64_t>(stripe->getNumberOfRows())});
      if (__builtin_add_overflow(rows, stripe->getNumberOfRows(), &rows))
        return Corrupt("a stripe has an impossible length");
    }
    return {};
  }

  Result<BatchStream> ReadRowGroup(int row_group, const std::vector<int>& columns) const override {
    return Read(row_group, columns, Rounding::kDown);
  }
  Result<BatchStream> ReadExactly(int row_group) const override {
    return Read(row_group, AllColumns(), Rounding::kRefuse);
  }

 private:
  Result<BatchStream> Read(int row_group, const std::vector<int>& columns, Rounding times) const {
    return Catching(ErrorKind::kCorrupt, [&]() -> Result<BatchStream> {
      constexpr uint64_t kBatchRows = 4096;
      Cursor cursor{shared_from_this(), times, NewReader()};
      for (const int column : columns) cursor.types.push_back(TRY(Result(columns_[column])).type);
      cursor.rows =
          cursor.reader->createRowReader(orc::RowReaderOptions()
                                             .include(std::list<uint64_t>(columns.begin(), columns.end()))
                                             .range(row_groups()[row_group].offset, 1));
      cursor.batch = cursor.rows->createRowBatch(kBatchRows);
      return [cursor = std::move(cursor)]() mutable {
        return Catching(ErrorKind::kCorrupt, [&] { return cursor.Next(); });
      };
    });
  }

  struct Cursor {
    std::shared_ptr<const FileReader> file;
    Rounding times;
    std::unique_ptr<orc::Reader> reader;
    std::unique_ptr<orc::RowReader> rows;
    std::unique_ptr<orc::ColumnVectorBatch> batch;
    std::vector<Type> types;

    Result<BatchPtr> Next() {
      if (!rows->next(*batch)) return nullptr;
      const auto count = static_cast<int64_t>(batch->numElements);
      std::vector<ArrayPtr> arrays;
      for (size_t i = 0; i < types.size(); ++i)
        arrays.push_back(TRY(ArrayFromOrc(*static_cast<const orc::StructVectorBatch&>(*batch).fields.at(i),
                                          types[i], count, times)));
      return MakeBatch(count, std::move(arrays));
    }
  };

  // The library's readers are for one thread each.
  std::unique_ptr<orc::Reader> NewReader() const {
    orc::ReaderOptions options;
    options.setMemoryPool(memory_).setSerializedFileTail(tail_);
    return orc::createReader(std::make_unique<OrcInput>(input_), options);
  }

  std::shared_ptr<InputFile> input_;
  mutable OrcMemory memory_;
  std::string tail_;
  std::vector<Result<Field>> columns_;  // One that Iceberg has no type for is an error only if it is read.
};

}  // namespace

Result<std::shared_ptr<FileReader>> OpenOrcReader(std::shared_ptr<InputFile> input,
                                                  const std::optional<FileSeal>& seal, int64_t memory_limit) {
  auto file = std::make_shared<OrcFile>(std::move(input), memory_limit);
  TRY(Catching(ErrorKind::kCorrupt, [&] { return file->Initialize(seal); }));
  return file;
}

}  // namespace bergy
