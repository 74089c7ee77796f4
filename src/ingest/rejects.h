// The file that bad records are set aside in.
#pragma once

#include <span>

#include "ingest/records.h"
#include "storage/descriptor.h"

namespace bergy {

struct BadRecord {
  RecordsPtr records;
  int64_t record = 0;
  std::string reason;

  // With its place.
  std::string Describe() const;
};

class RejectsFile {
 public:
  static Result<RejectsFile> Open(const std::string& path);

  // They are on stable storage when it returns.
  Status Append(std::span<const BadRecord> records) const;

 private:
  explicit RejectsFile(Descriptor file) : file_(std::move(file)) {}
  Status Write(std::string_view text) const;

  Descriptor file_;
};

}  // namespace bergy
