// Text as UTF-8, whatever it is compressed with or encoded in.
#pragma once

#include "load/byte_stream.h"

namespace bergy {

class TextInput {
 public:
  // `encoding` is a name that iconv knows, or empty to judge by the content. A byte order mark overrules it.
  static Result<TextInput> Open(ByteStream bytes, const std::string& encoding);

  // Some more text, which may end within a character; empty at the end. What is taken for UTF-8 is not
  // checked here, where no line could be named.
  Result<std::string> Read();

  // Of the stream itself.
  int64_t bytes_read() const { return *bytes_read_; }
  // "gzip, UTF-16LE", as far as the text has been read.
  std::string Describe() const;
  // For a warning, if the encoding was guessed.
  std::string Guess() const;

 private:
  Status ConvertFrom(const std::string& encoding);
  Status Judge();
  std::string TakeWholeLines();
  Result<std::string> Transcode();

  Inflated input_;
  std::shared_ptr<int64_t> bytes_read_ = std::make_shared<int64_t>(0);
  std::string encoding_;  // Empty while all has been ASCII.
  bool is_guessed_ = false;
  bool at_end_ = false;
  std::shared_ptr<void> converter_;  // Null for UTF-8.
  std::string pending_;              // Read, but not yet given out.
  int64_t line_ = 1;                 // Not counted in UTF-8.
};

// Checks a piece of such text that starts at this line.
Status CheckUtf8(std::string_view text, int64_t first_line);

}  // namespace bergy
