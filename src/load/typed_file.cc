#include "load/typed_file.h"

#include <arrow/ipc/reader.h>

#include "datafile/arrow_input.h"
#include "datafile/file_reader.h"

namespace bergy {
namespace {

TypedFile RowGroupsOf(const std::shared_ptr<const FileReader>& file) {
  return {{file, &file->schema()}, [file, next = 0]() mutable -> Result<TypedFile::Part> {
            if (next == std::ssize(file->row_groups())) return {};
            const RowGroup& row_group = file->row_groups()[next];
            return TypedFile::Part{TRY(file->ReadExactly(next++)), row_group.first_row, row_group.offset};
          }};
}

// A batch may be the whole file, and the rest of a load works best on small ones.
TypedFile BatchesOf(std::shared_ptr<arrow::Schema> schema, BatchStream batches) {
  return {std::move(schema),
          [batches = std::move(batches), rest = BatchPtr(),
           rows = int64_t{0}]() mutable -> Result<TypedFile::Part> {
            constexpr int64_t kPartRows = 32 << 10;
            while (!rest || rest->num_rows() == 0) {
              rest = TRY(batches());
              if (!rest) return {};
              // Arrow's reader trusts the offsets in a file.
              TRY(At("the Arrow file is damaged", FromArrow(rest->ValidateFull())));
            }
            const BatchPtr part = rest->Slice(0, kPartRows);
            rest = rest->Slice(part->num_rows());
            return TypedFile::Part{StreamOf({part}), std::exchange(rows, rows + part->num_rows())};
          }};
}

Result<TypedFile> OpenArrow(const std::shared_ptr<InputFile>& file) {
  const auto input = std::make_shared<ArrowInput>(file);
  const arrow::ipc::IpcReadOptions options{.memory_pool = Pool(), .use_threads = false};
  if (TRY(ReadRange(*file, 0, std::min<int64_t>(file->size(), 6))) == "ARROW1") {
    const auto reader = TRY(FromArrow(arrow::ipc::RecordBatchFileReader::Open(input, options)));
    return BatchesOf(reader->schema(), [reader, next = 0]() mutable -> Result<BatchPtr> {
      return next < reader->num_record_batches() ? FromArrow(reader->ReadRecordBatch(next++)) : nullptr;
    });
  }
  const auto stream = TRY(FromArrow(arrow::io::RandomAccessFile::GetStream(input, 0, file->size())));
  const auto reader = TRY(FromArrow(arrow::ipc::RecordBatchStreamReader::Open(stream, options)));
  return BatchesOf(reader->schema(), [reader, stream, size = file->size()]() -> Result<BatchPtr> {
    BatchPtr batch = TRY(FromArrow(reader->Next()));
    if (!batch && TRY(FromArrow(stream->Tell())) < size)
      return Invalid("bytes follow the end of the Arrow stream; load each stream by itself");
    return batch;
  });
}

}  // namespace

Result<TypedFile> OpenTypedFile(const Input& input) {
  const std::shared_ptr<InputFile> file = TRY(input.open());
  Result<TypedFile> typed =
      input.format == InputFormat::kArrow
          ? OpenArrow(file)
          : OpenFileReader(file, NameOf(input.format), std::nullopt).transform(RowGroupsOf);
  if (!typed && typed.error().kind != ErrorKind::kUnsupported && !typed.error().message.contains("cut short"))
    typed.error().message += std::format("; is it cut short, or not {}?", NameOf(input.format));
  return typed;
}

}  // namespace bergy
