// Puffin files, which hold deletion vectors and statistics.
#pragma once

#include "bergy/options.h"
#include "datafile/positions.h"
#include "metadata/data_file.h"
#include "storage/storage.h"

namespace bergy {

struct PuffinBlob {
  std::string type;
  int64_t offset = 0;
  int64_t length = 0;
  Properties properties;
};

// What the file's footer lists.
Result<std::vector<PuffinBlob>> ReadPuffinFooter(const InputFile& input);

// The one that a manifest's entry describes. It is found by its offset, since some writers leave out the
// Puffin around it.
Result<Positions> ReadDeletionVector(const InputFile& input, const DataFile& entry);

}  // namespace bergy
