#include "storage/descriptor.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "storage/location.h"

namespace bergy {

Failure SystemFailure(std::string_view action, std::string_view path) {
  const int code = errno;
  Failure failure = IoError("cannot {} {}: {}", action, path, std::generic_category().message(code));
  if (code == ENOENT) failure.error().kind = ErrorKind::kNotFound;
  return failure;
}

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

Result<Descriptor> Descriptor::Open(const std::string& path, int flags) {
  if (path.contains('\0')) return Invalid("a path cannot hold a zero byte");
  const int fd = open(path.c_str(), flags | O_CLOEXEC, 0666);
  if (fd < 0) return SystemFailure((flags & O_CREAT) != 0 ? "create" : "open", path);
  return Descriptor(fd, path);
}

Result<Descriptor> Descriptor::Temporary(const std::string& folder) {
  const char* variable = std::getenv("TMPDIR");
  const std::string usual = variable != nullptr && *variable != '\0' ? variable : "/tmp";
  const std::string& parent = folder.empty() ? usual : folder;
  const std::string description = std::format("a temporary file in {} (spill.dir or TMPDIR)", parent);
  std::string path = JoinPath(parent, "bergy-XXXXXX");
  const int fd = mkostemp(path.data(), O_CLOEXEC);
  if (fd < 0) return SystemFailure("create", description);
  unlink(path.c_str());
  return Descriptor(fd, description);
}

Status Descriptor::ReadAt(int64_t offset, std::span<char> out) const {
  while (!out.empty()) {
    const ssize_t count = pread(fd_, out.data(), out.size(), offset);
    if (count == 0) return Corrupt("{} ends early, at byte {}", path_, offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return SystemFailure("read", path_);
    out = out.subspan(count);
    offset += count;
  }
  return {};
}

Status Descriptor::WriteAt(int64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(fd_, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return SystemFailure("write", path_);
    bytes.remove_prefix(count);
    offset += count;
  }
  return {};
}

Status Descriptor::Close() {
  if (close(std::exchange(fd_, -1)) != 0 && errno != EINTR) return SystemFailure("write", path_);
  return {};
}

}  // namespace bergy
