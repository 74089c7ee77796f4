// A file being written, with its size and checksum so far.
#pragma once

#include "base/hash.h"
#include "metadata/data_file.h"
#include "storage/storage.h"

namespace bergy {

class SealedOutput {
 public:
  explicit SealedOutput(std::unique_ptr<OutputFile> output) : output_(std::move(output)) {}

  // A failure is kept for status(), since the libraries that write through here would reword it.
  void Write(std::string_view bytes) {
    checksum_.Add(bytes);
    size_ += std::ssize(bytes);
    if (status_) status_ = output_->Write(bytes);
  }

  // Fills in the file's size and seal.
  Status Close(DataFile& file, uint64_t footer_checksum = 0) {
    TRY(Status(status_));
    file.size = size_;
    file.seal = {checksum_.value(), footer_checksum};
    return output_->Close();
  }

  int64_t size() const { return size_; }
  const Status& status() const { return status_; }

 private:
  std::unique_ptr<OutputFile> output_;
  RunningChecksum checksum_;
  int64_t size_ = 0;
  Status status_;
};

}  // namespace bergy
