#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <mutex>
#include <set>

#include "base/context.h"
#include "storage/descriptor.h"
#include "storage/location.h"
#include "storage/storage.h"

namespace bergy {
namespace {

class LocalInput final : public InputFile {
 public:
  LocalInput(Descriptor file, int64_t size) : file_(std::move(file)), size_(size) {}
  int64_t size() const override { return size_; }
  Status ReadAt(int64_t offset, std::span<char> out) const override { return file_.ReadAt(offset, out); }

 private:
  Descriptor file_;
  int64_t size_;
};

class LocalOutput final : public OutputFile {
 public:
  LocalOutput(Descriptor file, bool will_sync) : file_(std::move(file)), will_sync_(will_sync) {}

  Status Write(std::string_view bytes) override {
    TRY(file_.WriteAt(size_, bytes));
    size_ += std::ssize(bytes);
    return {};
  }

  Status Close() override {
    // Start the disk on it now, so that the commit has less to wait for.
    if (will_sync_) sync_file_range(file_.fd(), 0, 0, SYNC_FILE_RANGE_WRITE);
    return file_.Close();
  }

 private:
  Descriptor file_;
  bool will_sync_;
  int64_t size_ = 0;
};

Result<std::string> PathOf(const std::string& location) {
  std::optional<std::string> path = LocalPath(location);
  if (!path) return Unsupported("{}: storage of the kind {}: is not supported", location, SchemeOf(location));
  return *std::move(path);
}

Status SyncPath(const std::string& path, bool is_folder) {
  const Result<Descriptor> file = Descriptor::Open(path, O_RDONLY);
  // A folder that may be passed through but not read is not one that we made.
  if (!file) return is_folder && errno == EACCES ? Status() : Failure(file.error());
  if (fsync(file->fd()) == 0 || (is_folder && (errno == EINVAL || errno == EROFS))) return {};
  return SystemFailure("sync", path);
}

// Whether a folder is a link to one that it is in.
bool LeadsUpward(const std::filesystem::path& folder) {
  std::error_code error;
  return std::filesystem::is_symlink(folder, error) &&
         PathWithin(CanonicalLocation(folder.parent_path().native()), CanonicalLocation(folder.native()));
}

// Whatever is deleted meanwhile is left out, and so are links that lead nowhere.
Status ListInto(const std::filesystem::path& path, const std::string& location,
                std::vector<ListedFile>& files) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path, error), end; entry != end; entry.increment(error)) {
    struct stat facts{};
    std::string inner = JoinPath(location, entry->path().filename().native());
    if (stat(entry->path().c_str(), &facts) != 0) {
      if (errno == ENOENT || errno == ENOTDIR || errno == ELOOP) continue;
      return SystemFailure("examine", inner);
    }
    if (S_ISDIR(facts.st_mode) && !LeadsUpward(entry->path())) TRY(ListInto(entry->path(), inner, files));
    if (S_ISREG(facts.st_mode))
      files.push_back({std::move(inner), facts.st_size,
                       (facts.st_mtim.tv_sec * 1000) + (facts.st_mtim.tv_nsec / 1'000'000)});
  }
  const bool absent = error == std::errc::no_such_file_or_directory || error == std::errc::not_a_directory;
  return error && !absent ? IoError("cannot list {}: {}", location, error.message()) : Status();
}

class LocalStorage final : public Storage {
 public:
  explicit LocalStorage(bool fsync) : fsync_(fsync) {}

  Result<std::shared_ptr<InputFile>> Open(const std::string& location) override {
    // Without O_NONBLOCK, opening a pipe would wait for ever.
    Descriptor file = TRY(Descriptor::Open(TRY(PathOf(location)), O_RDONLY | O_NONBLOCK));
    struct stat facts{};
    if (fstat(file.fd(), &facts) != 0) return SystemFailure("examine", location);
    if (!S_ISREG(facts.st_mode)) return IoError("{} is not a file", location);
    return InputFileOf(std::move(file), facts.st_size);
  }

  Result<std::unique_ptr<OutputFile>> Create(const std::string& location) override {
    const std::string path = TRY(PathOf(location));
    // Another writer may clear away an empty folder between our making it and our using it.
    constexpr int kAttempts = 8;
    for (int attempt = 1;; ++attempt) {
      Result<Descriptor> file = Descriptor::Open(path, O_WRONLY | O_CREAT | O_EXCL);
      if (file) return std::make_unique<LocalOutput>(*std::move(file), fsync_);
      if (!FailedWith(file, ErrorKind::kNotFound) || attempt == kAttempts) return Failure(file.error());
      const Status made = MakeFolders(std::string(ParentOf(path)));
      if (!FailedWith(made, ErrorKind::kNotFound)) TRY(made);
    }
  }

  Status Sync(std::span<const std::string> locations) override {
    if (!fsync_) return {};
    std::vector<std::string> paths;
    for (const std::string& location : locations) paths.push_back(TRY(PathOf(location)));
    const std::set<std::string> folders = FoldersToSync(paths);
    paths.insert(paths.end(), folders.begin(), folders.end());
    // Syncs that wait together share a flush of the journal.
    constexpr int kSyncsAtOnce = 16;
    TRY(ParallelFor(paths.size(), kSyncsAtOnce,
                    [&](size_t i) { return SyncPath(paths[i], i >= locations.size()); }));
    const std::scoped_lock lock(mutex_);
    durable_folders_.insert(folders.begin(), folders.end());
    return {};
  }

  Status Delete(const std::string& location) override {
    const std::string path = TRY(PathOf(location));
    if (unlink(path.c_str()) != 0 && errno != ENOENT && errno != ENOTDIR)
      return SystemFailure("delete", path);
    // Hadoop keeps a checksum beside each local file that it writes.
    unlink(std::format("{}/.{}.crc", ParentOf(path), FileNameOf(path)).c_str());
    // A write that failed should not leave even its folders behind.
    const std::scoped_lock lock(mutex_);
    std::string folder(ParentOf(path));
    for (; made_folders_.contains(folder) && rmdir(folder.c_str()) == 0;
         folder = std::string(ParentOf(folder))) {
      made_folders_.erase(folder);
    }
    return {};
  }

  Result<std::vector<ListedFile>> List(const std::string& folder) override {
    std::vector<ListedFile> files;
    TRY(ListInto(TRY(PathOf(folder)), folder, files));
    return files;
  }

  // The lock is on the folder itself, so there is no lock file to leave behind.
  std::shared_ptr<void> TakeTurn(const std::string& folder,
                                 const std::function<bool(int64_t)>& waits_on) override {
    Result<Descriptor> handle = Descriptor::Open(LocalPath(folder).value_or(""), O_RDONLY | O_DIRECTORY);
    if (!handle) return nullptr;
    for (int64_t waited_ms = 0; flock(handle->fd(), LOCK_EX | LOCK_NB) != 0; ++waited_ms) {
      if (errno != EWOULDBLOCK || !waits_on(waited_ms)) return nullptr;
      usleep(1000);
    }
    // Closing would not be enough while a forked child has the descriptor too.
    const auto held = std::make_shared<Descriptor>(*std::move(handle));
    return {held.get(), [held](void*) { flock(held->fd(), LOCK_UN); }};
  }

 private:
  Status MakeFolders(const std::string& folder) {
    if (folder.empty() || access(folder.c_str(), F_OK) == 0) return {};
    TRY(MakeFolders(std::string(ParentOf(folder))));
    if (mkdir(folder.c_str(), 0777) != 0) return errno == EEXIST ? Status() : SystemFailure("create", folder);
    const std::scoped_lock lock(mutex_);
    made_folders_.insert(folder);
    durable_folders_.erase(folder);
    return {};
  }

  // A file's own folder, and above it each one that may not yet hold its child for good. Whoever made
  // those folders may have died before syncing them.
  std::set<std::string> FoldersToSync(std::span<const std::string> paths) {
    const std::scoped_lock lock(mutex_);
    std::set<std::string> folders;
    for (const std::string& path : paths) {
      std::string folder(ParentOf(path));
      while (!folder.empty() && folders.insert(folder).second && !durable_folders_.contains(folder)) {
        folder = std::string(ParentOf(folder));
      }
    }
    return folders;
  }

  bool fsync_;
  std::mutex mutex_;
  std::set<std::string> made_folders_;
  std::set<std::string> durable_folders_;
};

}  // namespace

std::shared_ptr<InputFile> InputFileOf(Descriptor file, int64_t size) {
  return std::make_shared<LocalInput>(std::move(file), size);
}

std::shared_ptr<Storage> MakeLocalStorage(bool fsync) { return std::make_shared<LocalStorage>(fsync); }

}  // namespace bergy
