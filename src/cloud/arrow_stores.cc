// GCS and Azure, through Arrow's file systems.
#include <arrow/buffer.h>
#include <arrow/filesystem/azurefs.h>
#include <arrow/filesystem/gcsfs.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/io_util.h>

#include <atomic>
#include <cerrno>
#include <mutex>

#include <deque>
#include "base/text.h"
#include "cloud/stores.h"
#include "storage/location.h"

namespace bergy {
namespace {

using FileSystemPtr = std::shared_ptr<arrow::fs::FileSystem>;

struct ArrowCloud {
  // "bucket/key", and what besides the settings chooses the file system.
  std::function<std::pair<std::string, std::string>(const std::string& location)> split;
  std::function<arrow::Result<FileSystemPtr>(const Properties& settings, const std::string& account)> connect;
  std::string advice;
  // Its file system reads from the middle of an object only once it has asked for the size.
  bool asks_size_to_seek = false;
};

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
  ArrowStore(ArrowCloud cloud, SettingsSource settings)
      : cloud_(std::move(cloud)), settings_(std::move(settings)) {}

  Result<Fetched> Get(const std::string& location, int64_t offset, int64_t length) override {
    const auto [files, path] = TRY(Locate(location));
    ++requests_;
    const Result<std::shared_ptr<arrow::Buffer>> bytes =
        Checked(Read(*files, path, offset, length), location);
    // An empty object has no range at all.
    if (FailedWith(bytes, ErrorKind::kCorrupt) && offset == 0) return Fetched();
    bytes_ += TRY(bytes)->size();
    return Fetched{(*bytes)->ToString()};
  }

  Result<int64_t> Size(const std::string& location) override {
    const auto [files, path] = TRY(Locate(location));
    ++requests_;
    const arrow::fs::FileInfo info = TRY(Checked(files->GetFileInfo(path), location));
    if (!info.IsFile()) return NotFound("{}: no such object", location);
    return info.size();
  }

  Result<std::unique_ptr<OutputFile>> Upload(const std::string& location) override {
    const auto [files, path] = TRY(Locate(location));
    ++requests_;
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
      const auto [files, path] = TRY(Locate(locations[i]));
      ++requests_;
      const arrow::Status deleted = files->DeleteFile(path);
      return deleted.ok() || FailedWith(Size(locations[i]), ErrorKind::kNotFound)
                 ? Status()
                 : FailureOfArrow(deleted, locations[i], cloud_.advice);
    });
  }

  Result<std::vector<ListedFile>> List(const std::string& folder) override {
    const auto [files, path] = TRY(Locate(CanonicalLocation(folder)));
    arrow::fs::FileSelector selector;
    std::tie(selector.base_dir, selector.allow_not_found, selector.recursive) = std::tuple(path, true, true);
    ++requests_;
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
  std::mutex mutex_;
  Properties known_settings_;
  std::map<std::string, FileSystemPtr> by_account_;
  using OpenFile = std::pair<std::string, std::shared_ptr<arrow::io::RandomAccessFile>>;
  std::deque<OpenFile> kept_open_;
  std::atomic<int64_t> requests_ = 0;
  std::atomic<int64_t> bytes_ = 0;
};

// "http" and "host:port".
std::pair<std::string, std::string> SchemeAndHost(const std::string& url) {
  return url.contains("://") ? std::pair(std::string(SchemeOf(url)), std::string(BucketOf(url)))
                             : std::pair(std::string("https"), url);
}

arrow::Result<FileSystemPtr> ConnectToGcs(const Properties& settings, const std::string& /*account*/) {
  // The SDK checks this between pauses. Three of them take 7 to 14 s, and a fourth would add up to 16 s.
  constexpr double kPatienceSeconds = 6;
  const std::string token = FirstOf(settings, {"gcs.oauth2.token"});
  arrow::fs::GcsOptions options = Lower(FirstOf(settings, {"gcs.no-auth"})) == "true"
                                      ? arrow::fs::GcsOptions::Anonymous()
                                      : arrow::fs::GcsOptions::Defaults();
  // The server says when it has expired.
  if (!token.empty())
    options = arrow::fs::GcsOptions::FromAccessToken(
        token, std::chrono::system_clock::now() + std::chrono::years(1));
  if (const std::string host = FirstOf(settings, {"gcs.service.host"}); !host.empty())
    std::tie(options.scheme, options.endpoint_override) = SchemeAndHost(host);
  if (const std::string project = FirstOf(settings, {"gcs.project-id"}); !project.empty())
    options.project_id = project;
  options.retry_limit_seconds = kPatienceSeconds;
  return arrow::fs::GcsFileSystem::Make(options);
}

// abfss://container@account.dfs.core.windows.net/key, or with only a container.
std::pair<std::string, std::string> SplitAzure(const std::string& location) {
  const std::string_view authority = BucketOf(location);
  const size_t at = std::min(authority.find('@'), authority.size());
  return {CanonicalLocation(std::format("az://{}/{}", authority.substr(0, at), KeyInBucket(location)))
              .substr(std::string_view("az://").size()),
          std::string(authority.substr(std::min(at + 1, authority.size())))};
}

arrow::Status ChooseAzureCredential(arrow::fs::AzureOptions& options, const Properties& settings,
                                    const std::string& host) {
  const std::string key = FirstOf(settings, {"adls.account-key", "adls.auth.shared-key.account.key"});
  const std::string signature = FirstOf(
      settings, {"adls.sas-token." + host, "adls.sas-token." + options.account_name, "adls.sas-token"});
  const std::string secret = FirstOf(settings, {"adls.client-secret"});
  if (!signature.empty())
    return options.ConfigureSASCredential(signature.starts_with('?') ? signature : "?" + signature);
  if (!key.empty()) return options.ConfigureAccountKeyCredential(key);
  if (!secret.empty())
    return options.ConfigureClientSecretCredential(FirstOf(settings, {"adls.tenant-id"}),
                                                   FirstOf(settings, {"adls.client-id"}), secret);
  return options.ConfigureDefaultCredential();
}

arrow::Result<FileSystemPtr> ConnectToAzure(Properties settings, const std::string& host) {
  const std::string account = host.substr(0, host.find('.'));
  const std::map<std::string, std::string> names = {{"AccountName", "adls.account-name"},
                                                    {"AccountKey", "adls.account-key"},
                                                    {"SharedAccessSignature", "adls.sas-token"},
                                                    {"BlobEndpoint", "adls.blob-endpoint"}};
  for (const std::string& part :
       Split(FirstOf(settings, {"adls.connection-string." + account, "adls.connection-string"}), ';')) {
    const auto name = names.find(part.substr(0, part.find('=')));
    if (name != names.end()) settings.emplace(name->second, part.substr(part.find('=') + 1));
  }
  arrow::fs::AzureOptions options;
  options.account_name = account.empty()
                             ? FirstOf(settings, {"adls.account-name", "adls.auth.shared-key.account.name"})
                             : account;
  if (options.account_name.empty()) return arrow::Status::Invalid("the location names no account");
  if (const size_t domain = host.find(".core."); domain != std::string::npos) {
    options.blob_storage_authority = ".blob" + host.substr(domain);
    options.dfs_storage_authority = ".dfs" + host.substr(domain);
  }
  if (const std::string endpoint = FirstOf(settings, {"adls.blob-endpoint"});
      !endpoint.empty() && !endpoint.contains(".blob.")) {
    std::tie(options.blob_storage_scheme, options.blob_storage_authority) = SchemeAndHost(endpoint);
    std::tie(options.dfs_storage_scheme, options.dfs_storage_authority) = SchemeAndHost(endpoint);
  }
  for (const auto& [key, value] : {std::pair{"adls.blob-storage-authority", &options.blob_storage_authority},
                                   {"adls.dfs-storage-authority", &options.dfs_storage_authority},
                                   {"adls.blob-storage-scheme", &options.blob_storage_scheme},
                                   {"adls.dfs-storage-scheme", &options.dfs_storage_scheme}}) {
    if (settings.contains(key)) *value = settings.at(key);
  }
  ARROW_RETURN_NOT_OK(ChooseAzureCredential(options, settings, host));
  return arrow::fs::AzureFileSystem::Make(options);
}

}  // namespace

std::shared_ptr<ObjectStore> OpenGcs(SettingsSource settings) {
  const auto split = [](const std::string& location) {
    return std::pair(location.substr(location.find("://") + 3), std::string());
  };
  return std::make_shared<ArrowStore>(
      ArrowCloud{split, ConnectToGcs,
                 "gcs.oauth2.token or GOOGLE_APPLICATION_CREDENTIALS, and gcs.service.host",
                 /*asks_size_to_seek=*/true},
      std::move(settings));
}

std::shared_ptr<ObjectStore> OpenAzure(SettingsSource settings) {
  return std::make_shared<ArrowStore>(
      ArrowCloud{SplitAzure, ConnectToAzure,
                 "adls.account-name, adls.account-key or adls.sas-token, and adls.blob-storage-authority"},
      std::move(settings));
}

}  // namespace bergy
