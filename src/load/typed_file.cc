#include "load/typed_file.h"

#include "datafile/file_reader.h"
#include "load/arrow_file.h"

namespace bergy {
namespace {

TypedFile RowGroupsOf(const std::shared_ptr<const FileReader>& file) {
  return {{file, &file->schema()}, [file, next = 0]() mutable -> Result<TypedFile::Part> {
            if (next == std::ssize(file->row_groups())) return {};
            const RowGroup& row_group = file->row_groups()[next];
            return TypedFile::Part{TRY(file->ReadExactly(next++)), row_group.first_row, row_group.offset};
          }};
}

}  // namespace

Result<TypedFile> OpenTypedFile(const Input& input) {
  const std::shared_ptr<InputFile> file = TRY(input.open());
  Result<TypedFile> typed = input.format == InputFormat::kArrow
                                ? OpenArrowFile(file, input.memory_limit)
                                : OpenFileReader(file, NameOf(input.format), std::nullopt, input.memory_limit)
                                      .transform(RowGroupsOf);
  if (!typed && typed.error().kind != ErrorKind::kUnsupported && !typed.error().message.contains("cut short"))
    typed.error().message += std::format("; is it cut short, or not {}?", NameOf(input.format));
  return typed;
}

}  // namespace bergy
