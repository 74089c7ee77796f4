#include "catalog/sqlite_locks.h"

#include <fcntl.h>
#include <pthread.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdarg>
#include <cstdio>
#include <map>
#include <mutex>
#include <set>

namespace bergy {
namespace {

// SQLite counts locks by file, and may release through one descriptor what it took through another. So all
// connections to a file share one.
struct SharedFile {
  dev_t device = 0;
  ino_t inode = 0;
  bool is_writable = false;
  int users = 0;
};

struct LockedFiles {
  std::mutex mutex;
  std::multiset<std::string> databases;
  std::map<int, SharedFile> by_descriptor;
};

// Never destroyed, since connections may be closed during exit.
LockedFiles& TheLockedFiles() {
  static LockedFiles& files = *new LockedFiles;
  return files;
}

bool LockWhole(int descriptor, int16_t type) {
  struct flock whole = {.l_type = type, .l_whence = SEEK_SET};
  return fcntl(descriptor, F_OFD_SETLK, &whole) == 0;
}

// Whoever gets the whole lock knows that nobody else has one to lose. The others wait for a later call.
void CloseUnused(LockedFiles& files) {
  std::erase_if(files.by_descriptor, [](const auto& pair) {
    if (pair.second.users > 0 || !LockWhole(pair.first, pair.second.is_writable ? F_WRLCK : F_RDLCK))
      return false;
    close(pair.first);
    return true;
  });
}

int OpenShared(const char* path, int flags, int mode) {
  LockedFiles& files = TheLockedFiles();
  const std::scoped_lock lock(files.mutex);
  std::string_view database = path;
  if (database.ends_with("-shm")) database.remove_suffix(4);  // Has the locks of a database in WAL mode.
  if (!files.databases.contains(std::string(database))) return open(path, flags, mode);
  struct stat found = {};
  const bool exists = stat(path, &found) == 0;
  const bool writes = (static_cast<unsigned>(flags) & O_ACCMODE) != O_RDONLY;
  for (auto& [descriptor, file] : files.by_descriptor) {
    if (!exists || file.device != found.st_dev || file.inode != found.st_ino || (writes && !file.is_writable))
      continue;
    ++file.users;
    return descriptor;
  }
  const int descriptor = open(path, flags, mode);
  if (descriptor >= 0 && fstat(descriptor, &found) == 0)
    files.by_descriptor[descriptor] = {found.st_dev, found.st_ino, writes, 1};
  return descriptor;
}

int CloseShared(int descriptor) {
  LockedFiles& files = TheLockedFiles();
  const std::scoped_lock lock(files.mutex);
  const auto file = files.by_descriptor.find(descriptor);
  if (file == files.by_descriptor.end()) return close(descriptor);
  if (--file->second.users == 0) LockWhole(descriptor, F_UNLCK);
  CloseUnused(files);
  return 0;
}

bool IsSharedFile(int descriptor) {
  const std::scoped_lock lock(TheLockedFiles().mutex);
  return TheLockedFiles().by_descriptor.contains(descriptor);
}

// NOLINTNEXTLINE(*-avoid-variadic-functions,cert-dcl50-cpp): SQLite calls it as it would fcntl.
int ControlShared(int descriptor, int command, ...) {
  va_list arguments;
  va_start(arguments, command);
  void* argument = va_arg(arguments, void*);
  va_end(arguments);
  const bool is_lock = command == F_GETLK || command == F_SETLK || command == F_SETLKW;
  if (!is_lock || !IsSharedFile(descriptor)) return fcntl(descriptor, command, argument);
  static_cast<struct flock*>(argument)->l_pid = 0;
  if (command == F_GETLK) return fcntl(descriptor, F_OFD_GETLK, argument);
  return fcntl(descriptor, command == F_SETLK ? F_OFD_SETLK : F_OFD_SETLKW, argument);
}

// A child that kept its parent's descriptions would share their locks. If it cannot have its own, it gets a
// descriptor on which every call fails.
void ReopenInChild() {
  for (const auto& [descriptor, file] : TheLockedFiles().by_descriptor) {
    std::array<char, 32> path{};
    std::ignore = std::snprintf(path.data(), path.size(), "/proc/self/fd/%d", descriptor);
    int own = open(path.data(), O_CLOEXEC | (file.is_writable ? O_RDWR : O_RDONLY));
    if (own < 0) own = open("/", O_CLOEXEC | O_PATH);
    dup3(own, descriptor, O_CLOEXEC);
    close(own);
  }
  TheLockedFiles().mutex.unlock();
}

void ReplaceSystemCalls() {
  sqlite3_vfs* const system = sqlite3_vfs_find("unix");
  system->xSetSystemCall(system, "open", reinterpret_cast<sqlite3_syscall_ptr>(OpenShared));
  system->xSetSystemCall(system, "close", reinterpret_cast<sqlite3_syscall_ptr>(CloseShared));
  system->xSetSystemCall(system, "fcntl", reinterpret_cast<sqlite3_syscall_ptr>(ControlShared));
  pthread_atfork([] { TheLockedFiles().mutex.lock(); }, [] { TheLockedFiles().mutex.unlock(); },
                 ReopenInChild);
}

}  // namespace

std::shared_ptr<void> UseOwnLocks(const std::string& path) {
  static std::once_flag once;
  std::call_once(once, ReplaceSystemCalls);
  // As SQLite will spell it.
  std::array<char, 4096> full{};
  sqlite3_vfs* const system = sqlite3_vfs_find("unix");
  system->xFullPathname(system, path.c_str(), full.size(), full.data());
  LockedFiles& files = TheLockedFiles();
  const std::scoped_lock lock(files.mutex);
  return {nullptr, [&files, entry = files.databases.emplace(full.data())](void*) {
            const std::scoped_lock ending(files.mutex);
            files.databases.erase(entry);
          }};
}

}  // namespace bergy
