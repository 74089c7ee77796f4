// A file that is still being written, as `tail -F` reads it.
#pragma once

#include <deque>

#include "load/byte_stream.h"

namespace bergy {

// The kernel gives a read lease only if nobody has the file open for writing. Nothing if it cannot tell, as
// on a network or for another user's file.
std::optional<bool> IsOpenForWriting(const Descriptor& file);

class FollowedFile {
 public:
  static Result<FollowedFile> Open(const std::string& path, Context context);

  // What has been added, or nothing for now. Empty once the file was rotated or truncated; the call after
  // that starts on its successor.
  Result<std::optional<std::string>> Read();
  // Read does this too. A file that is rotated twice between two calls is missed.
  Status NoticeRotation();
  // To the start of the file that is being read.
  void Rewind() { StartAnew(); }
  int64_t bytes_left() const;
  // Whether the end that Read just gave may have come within a line: at a truncation, or of a rotated file
  // that is still open.
  bool was_cut() const { return was_cut_; }

 private:
  bool MayLeaveOldFile();
  Result<bool> WasTruncated() const;
  std::string StartAnew();

  std::string path_;
  Context context_;
  // The one being read, and those that took its name since. Each is opened at once, before it is rotated too.
  std::deque<std::shared_ptr<Descriptor>> files_;
  int64_t offset_ = 0;
  std::string last_bytes_;
  std::optional<int64_t> leaving_since_ms_;
  bool is_in_hole_ = false;
  bool is_at_rest_ = false;  // Read to its end, and closed by its writers.
  bool was_cut_ = false;
};

}  // namespace bergy
