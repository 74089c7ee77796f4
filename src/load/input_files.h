// From the paths that a user gives to files of known formats.
#pragma once

#include "load/byte_stream.h"

namespace bergy {

enum class InputFormat : uint8_t { kParquet, kOrc, kAvro, kArrow, kCsv, kJson };

// "Parquet".
std::string_view NameOf(InputFormat format);
inline bool IsText(InputFormat format) { return format >= InputFormat::kCsv; }
// As in LoadOptions. Nothing for an empty name.
Result<std::optional<InputFormat>> FormatNamed(const std::string& name);

struct Input {
  std::string name;  // For messages.
  InputFormat format = InputFormat::kCsv;
  int64_t size = 0;
  // May be called again, since a new table's files are read twice. Only text may still be compressed.
  std::function<Result<std::shared_ptr<InputFile>>()> open;
  int64_t memory_limit = 0;  // As for OpenFileReader.

  std::function<Result<ByteStream>()> Bytes() const {
    return [open = open] { return open().transform(BytesOfFile); };
  }
};

// What can be read only once, such as a pipe or "-", is copied to a temporary file. `format` is as in
// LoadOptions.
Result<Input> InputAt(const std::string& path, const std::string& format, const Context& context);
// Expands folders and patterns, in order of name. `stores` serves the URLs among them.
Result<std::vector<Input>> FindInputs(const std::vector<std::string>& paths, const std::string& format,
                                      const std::shared_ptr<Storage>& stores, const Context& context);
// Such as a download that is under way.
bool IsTemporaryName(std::string_view path);
// At any depth, but for hidden ones, in order of name. Refuses a folder whose files do not tell all.
Result<std::vector<ListedFile>> DataFilesIn(const std::string& folder,
                                            Storage& storage = *MakeLocalStorage(false));

// Of "-" too. Opening does not wait for a pipe's writer.
Result<std::shared_ptr<Descriptor>> OpenForReading(const std::string& path);

}  // namespace bergy
