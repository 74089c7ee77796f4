// Making SQLite's file locks hold against another copy of SQLite in the same process, such as Python's.
//
// POSIX locks belong to the process: two copies would both get the write lock, and either one's close would
// drop the other's locks. So bergy's copy takes locks of the open file description, which exclude POSIX locks
// even within a process, and never closes a file while a lock is held on it.
#pragma once

#include <memory>
#include <string>

namespace bergy {

// Applies to the connections to this database that are opened while the result lives.
std::shared_ptr<void> UseOwnLocks(const std::string& path);

}  // namespace bergy
