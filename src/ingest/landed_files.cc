#include "ingest/landed_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/hash.h"
#include "base/text.h"
#include "load/input_files.h"
#include "storage/location.h"

namespace bergy {
namespace {

// An inode is used again for a later file, so a file is known by its time of birth too, or failing that of
// its last write. The stamp has the time of any change, since that of the last write can be set.
std::pair<uint32_t, uint32_t> StampAndIdentity(const std::string& path) {
  struct statx facts{};
  statx(AT_FDCWD, path.c_str(), 0, STATX_BASIC_STATS | STATX_BTIME, &facts);
  const auto hash = [](uint64_t number, const statx_timestamp& time) {
    return static_cast<uint32_t>(Checksum(std::format("{} {} {}", number, time.tv_sec, time.tv_nsec)));
  };
  return {hash(facts.stx_size, facts.stx_ctime),
          hash(facts.stx_ino, (facts.stx_mask & STATX_BTIME) != 0 ? facts.stx_btime : facts.stx_mtime)};
}

}  // namespace

Result<std::vector<LandedFile>> ListLanded(const std::string& folder) {
  if (std::error_code error; !std::filesystem::is_directory(folder, error))
    return NotFound("the folder {} has gone", folder);
  std::vector<LandedFile> files;
  for (const ListedFile& file : TRY(DataFilesIn(folder))) {
    std::string name = file.location.substr(JoinPath(folder, "").size());
    if (IsTemporaryName(name)) continue;
    if (!IsValidUtf8(name)) name = ToHex(name);
    const auto [stamp, identity] = StampAndIdentity(file.location);
    files.push_back({file, name, Checksum(name), stamp, identity});
  }
  std::ranges::stable_sort(files, {}, [](const LandedFile& each) { return each.file.modified_ms; });
  return files;
}

bool IsStillThere(const LandedFile& file) {
  return StampAndIdentity(file.file.location).second == file.identity;
}

bool FollowRenames(std::span<const LandedFile> present, Position& position) {
  std::map<uint32_t, const LandedFile*> moved;  // Those that are not known under their present name.
  const std::string current = position.Text(kFileNameKey);
  const int64_t current_identity = position.Number(kFileIdentityKey);
  std::map<uint64_t, FinishedFile>& known = position.files.by_name;
  std::map<uint64_t, uint32_t> identities;
  for (const LandedFile& file : present) {
    identities[file.key] = file.identity;
    if (!known.contains(file.key) || known.at(file.key).identity != file.identity)
      moved[file.identity] = &file;
  }
  // A second link to a file is no rename.
  const auto new_name = [&](uint64_t key, uint32_t identity) {
    return identities[key] != identity && moved.contains(identity) ? moved.at(identity) : nullptr;
  };
  const LandedFile* renamed_current =
      current.empty() ? nullptr : new_name(Checksum(current), current_identity);
  if (renamed_current != nullptr) position.marks[kFileNameKey] = renamed_current->name;
  std::map<uint64_t, FinishedFile> renamed;
  std::erase_if(known, [&](const auto& pair) {
    const LandedFile* file = new_name(pair.first, pair.second.identity);
    if (file != nullptr) renamed[file->key] = pair.second;
    return file != nullptr;
  });
  for (const auto& [key, file] : renamed) known[key] = file;
  return renamed_current != nullptr || !renamed.empty();
}

Status UndoLaterFiles(Position& position) {
  FileList& list = position.files;
  const int64_t number = position.Number(kFileNumberKey);
  const uint64_t current = Checksum(position.Text(kFileNameKey));
  if (std::ranges::any_of(list.undone,
                          [&](const auto& range) { return number > range.first && number <= range.second; }))
    return Invalid(
        "the folder cannot be replayed from this snapshot, which an earlier replay or restart has undone; "
        "--resume skip goes on from the last commit");
  std::erase_if(list.by_name, [&](const auto& pair) {
    return pair.second.first_number > number || (pair.second.number > number && pair.first == current);
  });
  if (std::ranges::any_of(list.by_name, [&](const auto& pair) { return pair.second.number > number; }))
    return Invalid(
        "the folder cannot be replayed from this snapshot, since a file has grown after it; --resume skip "
        "goes on from the last commit");
  if (list.highest > number) list.undone[number] = list.highest;
  return {};
}

}  // namespace bergy
