// POSIX file descriptors, with errors as values.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "storage/storage.h"

namespace bergy {

// From errno: "cannot write /a/b: No space left on device".
Failure SystemFailure(std::string_view action, std::string_view path);

class Descriptor {
 public:
  // `path` is for messages.
  Descriptor(int fd, std::string path) : fd_(fd), path_(std::move(path)) {}
  Descriptor(Descriptor&& other) noexcept
      : fd_(std::exchange(other.fd_, -1)), path_(std::move(other.path_)) {}
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor();

  static Result<Descriptor> Open(const std::string& path, int flags);
  // A file with no name, which cannot outlive the process. An empty folder means the system's.
  static Result<Descriptor> Temporary(const std::string& folder);

  int fd() const { return fd_; }
  const std::string& path() const { return path_; }

  Status ReadAt(int64_t offset, std::span<char> out) const;
  Status WriteAt(int64_t offset, std::string_view bytes) const;
  Status Close();

 private:
  int fd_;
  std::string path_;
};

std::shared_ptr<InputFile> InputFileOf(Descriptor file, int64_t size);

}  // namespace bergy
