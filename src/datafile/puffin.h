// Puffin files, which hold deletion vectors and statistics.
#pragma once

#include "base/json.h"
#include "bergy/options.h"
#include "datafile/positions.h"
#include "metadata/data_file.h"
#include "storage/storage.h"

namespace bergy {

inline constexpr const char* kVectorBlobType = "deletion-vector-v1";
inline constexpr const char* kVectorDataFileKey = "referenced-data-file";  // Among its properties.

struct PuffinBlob {
  std::string type;
  int64_t offset = 0;
  int64_t length = 0;
  Properties properties;
  std::vector<int> field_ids;
  // Those that statistics are of. A deletion vector inherits them, and has -1.
  int64_t snapshot_id = -1;
  int64_t sequence_number = -1;
};

// Without its place in the file, as table metadata has it.
Json ToJson(const PuffinBlob& blob);

// What the file's footer lists.
Result<std::vector<PuffinBlob>> ReadPuffinFooter(const InputFile& input);

// The one that a manifest's entry describes. It is found by its offset, since some writers leave out the
// Puffin around it.
Result<Positions> ReadDeletionVector(const InputFile& input, const DataFile& entry);
Result<std::string> ReadVectorBytes(const InputFile& input, const DataFile& entry);

// Builds a file in memory.
class PuffinWriter {
 public:
  PuffinWriter();

  // Returns where the bytes are. The blob's own offset and length are not looked at.
  int64_t Add(PuffinBlob blob, std::string_view bytes);
  int64_t size() const { return std::ssize(bytes_); }
  std::string Finish() &&;

 private:
  std::string bytes_;
  std::vector<PuffinBlob> blobs_;
};

}  // namespace bergy
