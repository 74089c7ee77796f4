#include "ingest/followed_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include <fcntl.h>
#include <cerrno>
#include <csignal>
#include "base/world.h"
#include "load/input_files.h"

namespace bergy {
namespace {

struct stat FactsOf(const Descriptor& file) {
  struct stat facts{};
  fstat(file.fd(), &facts);
  return facts;
}

// Up to so many, since the file may shrink at any time.
Result<std::string> ReadUpTo(const Descriptor& file, int64_t offset, size_t most) {
  std::string bytes(most, '\0');
  const ssize_t count = pread(file.fd(), bytes.data(), most, offset);
  if (count < 0) return SystemFailure("read", file.path());
  return bytes.erase(count);
}

}  // namespace

std::optional<bool> IsOpenForWriting(const Descriptor& file) {
  // A writer that comes meanwhile raises a signal, which would by default end the process.
  if (fcntl(file.fd(), F_SETSIG, SIGURG) != 0) return std::nullopt;
  if (fcntl(file.fd(), F_SETLEASE, F_RDLCK) != 0) return errno == EAGAIN ? std::optional(true) : std::nullopt;
  fcntl(file.fd(), F_SETLEASE, F_UNLCK);
  return false;
}

Result<FollowedFile> FollowedFile::Open(const std::string& path, Context context) {
  FollowedFile file;
  file.path_ = path;
  file.context_ = std::move(context);
  file.files_ = {TRY(OpenForReading(path))};
  return file;
}

Status FollowedFile::NoticeRotation() {
  Result<std::shared_ptr<Descriptor>> named = OpenForReading(path_);
  if (FailedWith(named, ErrorKind::kNotFound)) return {};
  const struct stat now = FactsOf(*TRY(named));
  const struct stat known = FactsOf(*files_.back());
  // Until the new file has something in it, its writer may still be adding to the old.
  if ((now.st_ino != known.st_ino || now.st_dev != known.st_dev) && now.st_size > 0) files_.push_back(*named);
  return {};
}

// It may have grown past the old length again, so its size does not tell.
Result<bool> FollowedFile::WasTruncated() const {
  return TRY(ReadUpTo(*files_.front(), offset_ - std::ssize(last_bytes_), last_bytes_.size())) != last_bytes_;
}

std::string FollowedFile::StartAnew() {
  offset_ = 0;
  last_bytes_.clear();
  leaving_since_ms_.reset();
  return "";
}

// One of several writers may be slow to move to the new file.
bool FollowedFile::MayLeaveOldFile() {
  constexpr int64_t kPatienceMs = 5000;
  if (IsOpenForWriting(*files_.front()) != true) return FactsOf(*files_.front()).st_size <= offset_;
  leaving_since_ms_ = leaving_since_ms_.value_or(NowMillis());
  if (NowMillis() < *leaving_since_ms_ + kPatienceMs) return false;
  context_.Warn(
      path_ + " was rotated, and the old file is still open; what is written to it from now on is not read");
  was_cut_ = true;
  return true;
}

Result<std::optional<std::string>> FollowedFile::Read() {
  constexpr size_t kBytesToRecognize = 256;
  TRY(NoticeRotation());
  // Asked before the file is read, since a writer may add to it and close it at any time.
  const bool is_closed =
      is_at_rest_ || (!last_bytes_.ends_with('\n') && IsOpenForWriting(*files_.front()) == false);
  const int64_t available = FactsOf(*files_.front()).st_size - offset_;
  std::string bytes = TRY(ReadUpTo(*files_.front(), offset_, std::clamp<int64_t>(available, 0, kChunkBytes)));
  const bool was_truncated = TRY(WasTruncated());
  was_cut_ = was_truncated && !is_at_rest_;
  is_at_rest_ = is_closed && !was_truncated && bytes.empty();
  if (was_truncated) {
    context_.Warn(path_ +
                  " was truncated, and is read from its start; what was cut before it was read is lost");
    return StartAnew();
  }
  if (!bytes.empty()) {
    // A writer that does not append goes on at its old place after a truncation, behind a hole.
    is_in_hole_ = offset_ == 0 ? bytes.starts_with(std::string(4, '\0')) : is_in_hole_;
    offset_ += std::ssize(bytes);
    last_bytes_ += bytes;
    last_bytes_.erase(0, last_bytes_.size() - std::min(last_bytes_.size(), kBytesToRecognize));
    if (is_in_hole_) bytes.erase(0, bytes.find_first_not_of('\0'));
    is_in_hole_ = bytes.empty();
    return is_in_hole_ ? std::nullopt : std::optional(std::move(bytes));
  }
  if (files_.size() == 1 || !MayLeaveOldFile()) return std::nullopt;
  files_.pop_front();
  return StartAnew();
}

int64_t FollowedFile::bytes_left() const {
  int64_t bytes = -offset_;
  for (const auto& file : files_) bytes += FactsOf(*file).st_size;
  return std::max<int64_t>(bytes, 0);
}

}  // namespace bergy
