#include "cloud/arrow_store.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/io_util.h>

#include <atomic>
#include <cerrno>
#include <deque>
#include <mutex>

#include "base/patience.h"
#include "storage/location.h"

namespace bergy {
namespace {

// An SDK's message may quote a URL with a signature in its query.
Failure FailureOfArrow(const arrow::Status& status, const std::string& location, const std::string& advice) {
  if (arrow::internal::ErrnoFromStatus(status) == ENOENT || status.message().contains("BlobNotFound"))
    return NotFound("{}: no such object", location);
  if (status.message().contains("InvalidRange")) return Corrupt("{} is shorter than expected", location);
  std::string message = status.message().substr(0, status.message().find('\n'));
  for (size_t query = message.find('?'); query != std::string::npos; query = message.find('?', query))
    message.erase(query, message.find_first_of(" '\"", query) - query);
  return IoError("{}: {}; check {}", location, message, advice);
}

class ArrowUpload final : public OutputFile {
 public:
  using Check = std::function<Status(const arrow::Status&)>;
  ArrowUpload(std::shared_ptr<arrow::io::OutputStream> stream, Check check)
      : stream_(std::move(stream)), check_(std::move(check)) {}
  ArrowUpload(const ArrowUpload&) = delete;
  ArrowUpload& operator=(const ArrowUpload&) = delete;
  ~ArrowUpload() override {
    if (!stream_->closed()) std::ignore = stream_->Abort().ok();
  }

  Status Write(std::string_view bytes) override {
    return check_(stream_->Write(bytes.data(), std::ssize(bytes)));
  }
  Status Close() override { return check_(stream_->Close()); }

 private:
  std::shared_ptr<arrow::io::OutputStream> stream_;
  Check check_;
};

class ArrowStore final : public ObjectStore {
 public:
  ArrowStore(ArrowCloud cloud, SettingsSource settings, Context context)
      : cloud_(std::move(cloud)), settings_(std::move(settings)), context_(std::move(context)) {}

  Result<Fetched> Get(const std::string& location, int64_t offset, int64_t length) override {
    const std::jthread warning = CountRequest(location);
    const auto [files, path] = TRY(Locate(location));
    const Result<std::shared_ptr<arrow::Buffer>> bytes =
        Checked(Read(*files, path, offset, length), location);
    // An empty object has no range at all.
    if (FailedWith(bytes, ErrorKind::kCorrupt) && offset == 0) return Fetched();
    bytes_ += TRY(bytes)->size();
    return Fetched{(*bytes)->ToString()};
  }

  Result<int64_t> Size(const std::string& location) override {
    const std::jthread warning = CountRequest(location);
    const auto [files, path] = TRY(Locate(location));
    const arrow::fs::FileInfo info = TRY(Checked(files->GetFileInfo(path), location));
    if (!info.IsFile()) return NotFound("{}: no such object", location);
    return info.size();
  }

  Result<std::unique_ptr<OutputFile>> Upload(const std::string& location) override {
    const std::jthread warning = CountRequest(location);
    const auto [files, path] = TRY(Locate(location));
    std::unique_lock lock(mutex_);
    std::erase_if(kept_open_, [&](const OpenFile& open) { return open.first == path; });
    lock.unlock();
    return std::make_unique<ArrowUpload>(
        TRY(Checked(files->OpenOutputStream(path), location)),
        [files, location, advice = cloud_.advice](const arrow::Status& status) {
          return status.ok() ? Status() : FailureOfArrow(status, location, advice);
        });
  }

  Status Delete(std::span<const std::string> locations) override {
    constexpr int kAtOnce = 16;
    return ParallelFor(locations.size(), kAtOnce, [&](size_t i) -> Status {
      const std::jthread warning = CountRequest(locations[i]);
      const auto [files, path] = TRY(Locate(locations[i]));
      const arrow::Status deleted = files->DeleteFile(path);
      return deleted.ok() || FailedWith(Size(locations[i]), ErrorKind::kNotFound)
                 ? Status()
                 : FailureOfArrow(deleted, locations[i], cloud_.advice);
    });
  }

  Result<std::vector<ListedFile>> List(const std::string& folder) override {
    const std::jthread warning = CountRequest(folder);
    const auto [files, path] = TRY(Locate(CanonicalLocation(folder)));
    arrow::fs::FileSelector selector;
    std::tie(selector.base_dir, selector.allow_not_found, selector.recursive) = std::tuple(path, true, true);
    std::vector<ListedFile> listed;
    for (const arrow::fs::FileInfo& info : TRY(Checked(files->GetFileInfo(selector), folder))) {
      if (!info.IsFile() || !info.path().starts_with(path + "/")) continue;
      listed.push_back({JoinPath(folder, info.path().substr(path.size() + 1)), info.size(),
                        info.mtime().time_since_epoch() / std::chrono::milliseconds(1)});
    }
    return listed;
  }

  Traffic traffic() const override { return {requests_, bytes_}; }

 private:
  // The SDKs wait minutes for a silent server, and Arrow cannot tell them otherwise. Only the first request,
  // which finds a wrong endpoint, is worth a thread.
  std::jthread CountRequest(const std::string& location) {
    return requests_++ == 0 ? WarnIfSlow(context_, location) : std::jthread();
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(arrow::fs::FileSystem& files, const std::string& path,
                                                     int64_t offset, int64_t length) {
    if (cloud_.asks_size_to_seek && offset == 0) {
      ARROW_ASSIGN_OR_RAISE(const auto stream, files.OpenInputStream(path));
      return stream->Read(length);
    }
    // Told that the range is there, Arrow does not ask.
    arrow::fs::FileInfo info(path, arrow::fs::FileType::File);
    info.set_size(offset + length);
    ARROW_ASSIGN_OR_RAISE(const auto file,
                          cloud_.asks_size_to_seek ? KeptOpen(files, path) : files.OpenInputFile(info));
    ARROW_ASSIGN_OR_RAISE(const int64_t size, file->GetSize());
    if (offset >= size) return std::make_shared<arrow::Buffer>("");
    return file->ReadAt(offset, std::min(length, size - offset));
  }

  // So that a file's size is asked for once, and not for each range.
  arrow::Result<std::shared_ptr<arrow::io::RandomAccessFile>> KeptOpen(arrow::fs::FileSystem& files,
                                                                       const std::string& path) {
    constexpr size_t kMostKept = 256;
    std::unique_lock lock(mutex_);
    const auto kept = std::ranges::find(kept_open_, path, &OpenFile::first);
    if (kept != kept_open_.end()) return kept->second;
    lock.unlock();
    ++requests_;
    ARROW_ASSIGN_OR_RAISE(const auto file, files.OpenInputFile(path));
    lock.lock();
    if (kept_open_.size() == kMostKept) kept_open_.pop_front();
    kept_open_.emplace_back(path, file);
    return file;
  }

  template <typename T>
  Result<T> Checked(arrow::Result<T> result, const std::string& location) const {
    if (!result.ok()) return FailureOfArrow(result.status(), location, cloud_.advice);
    return std::move(result).ValueUnsafe();
  }

  // A file system has its credentials for life, so renewed ones need another.
  Result<std::pair<FileSystemPtr, std::string>> Locate(const std::string& location) {
    Properties settings = TRY(settings_());
    const auto [path, account] = cloud_.split(location);
    const std::scoped_lock lock(mutex_);
    if (settings != known_settings_) {
      by_account_.clear();
      kept_open_.clear();
    }
    known_settings_ = std::move(settings);
    FileSystemPtr& files = by_account_[account];
    if (!files) files = TRY(Checked(cloud_.connect(known_settings_, account), location));
    return std::pair(files, path);
  }

  ArrowCloud cloud_;
  SettingsSource settings_;
  Context context_;
  std::mutex mutex_;
  Properties known_settings_;
  std::map<std::string, FileSystemPtr> by_account_;
  using OpenFile = std::pair<std::string, std::shared_ptr<arrow::io::RandomAccessFile>>;
  std::deque<OpenFile> kept_open_;
  std::atomic<int64_t> requests_ = 0;
  std::atomic<int64_t> bytes_ = 0;
};

}  // namespace

std::shared_ptr<ObjectStore> MakeArrowStore(ArrowCloud cloud, SettingsSource settings, Context context) {
  return std::make_shared<ArrowStore>(std::move(cloud), std::move(settings), std::move(context));
}

std::pair<std::string, std::string> SchemeAndHost(const std::string& url) {
  return url.contains("://") ? std::pair(std::string(SchemeOf(url)), std::string(BucketOf(url)))
                             : std::pair(std::string("https"), url);
}

}  // namespace bergy
