// Checksums of a file's every few kilobytes, so that whatever part is read can be checked. Parquet's own CRCs
// leave out the page headers and bloom filters.
#pragma once

#include "base/hash.h"
#include "storage/storage.h"

namespace bergy {

// In a Parquet footer.
inline constexpr const char* kBlockChecksumsKey = "bergy.block-checksums";

class BlockChecksummer {
 public:
  void Add(std::string_view bytes);
  // Of all the bytes so far.
  std::string ToString() const;

 private:
  int64_t size_ = 0;
  std::string open_block_;
  std::string digits_;
};

// The same file, whose reads fail if they touch a block that has changed.
Result<std::shared_ptr<InputFile>> WithBlockChecksums(std::shared_ptr<InputFile> input,
                                                      std::string_view checksums);

// As in FileSeal::whole.
Result<uint64_t> ChecksumOfFile(const InputFile& input);

}  // namespace bergy
