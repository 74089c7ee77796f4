// Where the tables are, and what the library may spend on them.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/result.h"

namespace bergy {

using Properties = std::map<std::string, std::string, std::less<>>;

// Files recorded under `from` are found under `to`.
struct Relocation {
  std::string from;
  std::string to;
};

struct Progress {
  std::string_view stage;  // Such as "loading". Valid during the call.
  std::int64_t done = 0;
  std::int64_t total = 0;  // In the unit of `done`; 0 if unknown.
};

struct Options {
  std::string warehouse;  // Empty: that of a named catalog, or else ./warehouse.
  // A URI, or a name from .bergy.yaml or .pyiceberg.yaml. Empty: catalog.db in the warehouse.
  std::string catalog;
  Properties properties;  // Of the catalog and storage, such as fsync=false.
  std::vector<Relocation> relocations;

  int threads = 0;                // 0: every core that the process may use.
  std::int64_t memory_limit = 0;  // Bytes. 0: half of what the process may use.

  // While true, work stops with kCancelled. May be set from any thread or a signal handler.
  std::shared_ptr<const std::atomic<bool>> cancel;
  // Called from any threads, possibly at once, while a handle or reader lives. They must not use either.
  std::function<void(const Progress&)> on_progress;
  std::function<void(std::string_view)> on_warning;
};

// The property for the most memory in which a warehouse keeps the manifests that it has planned: "1GB", or
// "0".
inline constexpr std::string_view kManifestCacheKey = "manifest-cache.size";

// Reads "512MB", "1.5GiB" or "4096". KB is 1000 bytes and KiB is 1024.
Result<std::int64_t> ParseByteSize(std::string_view text);
// Writes "1.5 GB".
std::string FormatByteSize(std::int64_t bytes);
// Writes "1 file" or "1,204 files".
std::string Counted(std::int64_t count, std::string_view noun);
// As one word of a POSIX shell's command.
std::string QuoteForShell(std::string_view text);

// The library's version, such as "0.1.0". The text is static.
std::string_view Version();

}  // namespace bergy
