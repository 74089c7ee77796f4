// Position delete files and deletion vectors, with the paths inside them changed.
#pragma once

#include <unordered_set>
#include "maintain/rehome.h"

namespace bergy {

// A new file is named by its checksum, so that it never takes the place of another.
class MovedDeletes {
 public:
  // Both must outlive this.
  MovedDeletes(const ScanSpec& spec, const Move& move) : spec_(spec), move_(move) {}

  // For each data file of any snapshot, before the first delete.
  void AddDataFile(const std::string& recorded);

  // Changes an entry to that of the new file, which is written at its first live entry. False if the file has
  // no paths to change, or is gone.
  Result<bool> Rewrite(DataFile& file, bool is_live);

  int64_t count() const { return std::ssize(files_); }

 private:
  struct NewFile {
    DataFile file;
    std::map<int64_t, int64_t> offsets;  // Of vectors, by their old ones.
  };

  Result<std::string> PlaceOfData(const std::string& recorded) const;
  Result<std::optional<NewFile>> RewriteRows(const DataFile& file) const;
  Result<std::optional<NewFile>> RewritePuffin(const DataFile& file) const;
  Status Put(DataFile& file, const std::string& old_path, std::string_view extension,
             std::string_view bytes) const;

  const ScanSpec& spec_;
  const Move& move_;
  std::unordered_set<uint64_t> data_files_;
  std::map<std::string, NewFile> files_;
};

}  // namespace bergy
