// From the paths that a user gives to files of known formats.
#pragma once

#include "base/context.h"
#include "storage/storage.h"

namespace bergy {

enum class InputFormat : uint8_t { kParquet, kCsv, kJson };

struct Input {
  std::string name;  // For messages.
  InputFormat format = InputFormat::kCsv;
  int64_t size = 0;
  // May be called again, since a new table's files are read twice.
  std::function<Result<std::shared_ptr<InputFile>>()> open;
};

// Expands folders and patterns, in order of name. What can be read only once, such as a pipe, is copied to
// a temporary file. `format` is as in LoadOptions.
Result<std::vector<Input>> FindInputs(const std::vector<std::string>& paths, const std::string& format,
                                      const Context& context);

}  // namespace bergy
