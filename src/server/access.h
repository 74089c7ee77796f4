// Who may do what: the principals of an access file.
#pragma once

#include <mutex>

#include "bergy/server.h"
#include "catalog/catalog.h"

namespace bergy {

enum class Right : uint8_t { kRead, kWrite, kAdmin };

struct Caller {
  std::string name;
  std::string secret_hash;
  // An empty namespace stands for all.
  std::vector<std::pair<Namespace, Right>> grants;

  bool May(Right right, const Namespace& space) const;
  // Whether it may know of the namespace: it has a right on it, or on one within it.
  bool Sees(const Namespace& space) const;
  Status RequireSight(const Namespace& space) const;
  Status Require(Right right, const Namespace& space) const;
};
using Callers = std::vector<std::shared_ptr<const Caller>>;

// Secrets are 256 random bits, so they need no salt and no slow hash.
std::string NewSecret();
std::string HashOfSecret(std::string_view secret);

// Safe to use from several threads at once.
class AccessFile {
 public:
  explicit AccessFile(std::string path) : path_(std::move(path)) {}

  // As the file is now. While it cannot be read, nobody is let in.
  Result<std::shared_ptr<const Callers>> Current();

 private:
  std::string path_;
  std::mutex mutex_;
  std::array<int64_t, 4> version_{};
  std::shared_ptr<const Callers> callers_;
};

}  // namespace bergy
