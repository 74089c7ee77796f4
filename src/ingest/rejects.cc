#include "ingest/rejects.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "base/text.h"
#include "storage/location.h"

namespace bergy {
namespace {

Json TextOrHex(Json object, const std::string& key, const std::string& bytes) {
  const bool is_text = IsValidUtf8(bytes) && !bytes.contains('\0');
  object.Set(is_text ? key : key + "_hex", is_text ? bytes : ToHex(bytes));
  return object;
}

}  // namespace

std::string BadRecord::Describe() const {
  const std::string place = records->PlaceOf(record);
  // The reason may start with the end of the place: "line 7 has 3 cells".
  const size_t last_part = place.rfind(", ") + 2;
  return reason.starts_with(place.substr(last_part)) ? place.substr(0, last_part) + reason
                                                     : place + ": " + reason;
}

Result<RejectsFile> RejectsFile::Open(const std::string& path) {
  RejectsFile rejects(TRY(Descriptor::Open(path, O_RDWR | O_CREAT | O_APPEND)));
  const off_t size = lseek(rejects.file_.fd(), 0, SEEK_END);
  // A crash may have cut the last line, which must not spoil the next.
  if (char last = 0; size > 0 && rejects.file_.ReadAt(size - 1, {&last, 1}) && last != '\n')
    TRY(rejects.Write("\n"));
  // For a new file's name. If the disk fails, the first Append will say so.
  if (size == 0) std::ignore = MakeLocalStorage(/*fsync=*/true)->Sync(std::array{CanonicalLocation(path)});
  return rejects;
}

Status RejectsFile::Write(std::string_view text) const {
  while (!text.empty()) {
    const ssize_t count = write(file_.fd(), text.data(), text.size());
    if (count < 0 && errno != EINTR) return SystemFailure("write", file_.path());
    text.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return {};
}

Status RejectsFile::Append(std::span<const BadRecord> records) const {
  if (records.empty()) return {};
  std::string lines;
  for (const BadRecord& bad : records) {
    const Json entry =
        TextOrHex(Json::Object(), "position", bad.records->PlaceOf(bad.record)).Set("reason", bad.reason);
    lines += ToString(TextOrHex(entry, "record", bad.records->TextOf(bad.record))) + '\n';
    if (lines.size() > kChunkBytes) TRY(Write(std::exchange(lines, {})));
  }
  TRY(Write(lines));
  // A pipe or a terminal cannot be synced.
  return fsync(file_.fd()) == 0 || errno == EINVAL ? Status() : SystemFailure("sync", file_.path());
}

}  // namespace bergy
