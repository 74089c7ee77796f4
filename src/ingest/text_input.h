// A text file as UTF-8, whatever it is compressed with or encoded in.
#pragma once

#include <memory>
#include <string>

#include "storage/storage.h"

namespace bergy {

class TextInput {
 public:
  // `encoding` is a name that iconv knows, or empty for UTF-8. A byte order mark overrules it.
  static Result<TextInput> Open(std::shared_ptr<InputFile> file, const std::string& encoding);

  // Some more text, which may end within a character; empty at the end. What claims to be UTF-8 is not
  // checked here, where no line could be named.
  Result<std::string> Read();
  // Of the file itself.
  int64_t bytes_read() const;

 private:
  class FileStream;
  struct Decoder;

  Result<std::string> ReadBytes();
  Result<std::string> Transcode(bool at_end);

  std::shared_ptr<FileStream> file_;
  std::shared_ptr<Decoder> decoder_;
  std::string pending_;  // Read, but not yet given out.
};

// Checks a piece of such text that starts at this line.
Status CheckUtf8(std::string_view text, int64_t first_line);

}  // namespace bergy
