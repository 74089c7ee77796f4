#include <map>
#include <mutex>

#include "storage/storage.h"

namespace bergy {
namespace {

class MemoryFile final : public InputFile {
 public:
  explicit MemoryFile(std::shared_ptr<const std::string> bytes) : bytes_(std::move(bytes)) {}

  int64_t size() const override { return std::ssize(*bytes_); }
  Status ReadAt(int64_t offset, std::span<char> out) const override {
    return offset <= size() && bytes_->copy(out.data(), out.size(), offset) == out.size()
               ? Status()
               : IoError("the file ends early");
  }

 private:
  std::shared_ptr<const std::string> bytes_;
};

class MemoryOutput final : public OutputFile {
 public:
  explicit MemoryOutput(std::shared_ptr<std::string> bytes) : bytes_(std::move(bytes)) {}

  Status Write(std::string_view more) override {
    *bytes_ += more;
    return {};
  }
  Status Close() override { return {}; }

 private:
  std::shared_ptr<std::string> bytes_;
};

class MemoryStorage final : public Storage {
 public:
  Result<std::shared_ptr<InputFile>> Open(const std::string& location) override {
    const std::scoped_lock lock(mutex_);
    const auto found = files_.find(location);
    if (found == files_.end()) return NotFound("no file {}", location);
    return std::make_shared<MemoryFile>(found->second);
  }

  Result<std::unique_ptr<OutputFile>> Create(const std::string& location) override {
    const std::scoped_lock lock(mutex_);
    if (files_.contains(location)) return AlreadyExists("{} already exists", location);
    return std::make_unique<MemoryOutput>(files_[location] = std::make_shared<std::string>());
  }

  Status Sync(std::span<const std::string> /*locations*/) override { return {}; }

  Status Delete(const std::string& location) override {
    const std::scoped_lock lock(mutex_);
    files_.erase(location);
    return {};
  }

  Result<std::vector<ListedFile>> List(const std::string& folder) override {
    const std::scoped_lock lock(mutex_);
    std::vector<ListedFile> listed;
    for (const auto& [location, bytes] : files_) {
      if (location.starts_with(folder + "/")) listed.push_back({location, std::ssize(*bytes)});
    }
    return listed;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<std::string>> files_;
};

}  // namespace

std::shared_ptr<Storage> MakeMemoryStorage() { return std::make_shared<MemoryStorage>(); }

}  // namespace bergy
