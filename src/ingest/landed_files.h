// The files of a folder, and how they relate to those that a stream has read.
#pragma once

#include "ingest/position.h"
#include "storage/storage.h"

namespace bergy {

// A folder's marks: the number of the last file whose end was reached, and the file that the cursor is in.
inline constexpr const char* kFileNumberKey = "files";
inline constexpr const char* kFileNameKey = "file";
inline constexpr const char* kFileIdentityKey = "identity";

struct LandedFile {
  ListedFile file;
  std::string name;  // Within the folder, as text.
  uint64_t key = 0;  // As in FileList, and so are the next two.
  uint32_t stamp = 0;
  uint32_t identity = 0;
};

// Oldest first, without those that are named as temporary.
Result<std::vector<LandedFile>> ListLanded(const std::string& folder);

bool IsStillThere(const LandedFile& file);

// Gives the files that were renamed their new names, in the list and in the marks. False if there are none.
bool FollowRenames(std::span<const LandedFile> present, Position& position);

// After a rollback or a restart, takes out of the list what the marks have not come to.
Status UndoLaterFiles(Position& position);

}  // namespace bergy
