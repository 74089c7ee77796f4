// The record of files written for a commit, which alone decides what is cleaned up.
#pragma once

#include <mutex>

#include "storage/storage.h"

namespace bergy {

// Deletes its files when it is destroyed, unless they were handed over. Safe to use from several
// threads at once.
class Ledger {
 public:
  explicit Ledger(std::shared_ptr<Storage> storage) : storage_(std::move(storage)) {}
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;
  ~Ledger();

  Storage& storage() const { return *storage_; }

  Result<std::unique_ptr<OutputFile>> Create(const std::string& location);
  Status Write(const std::string& location, std::string_view bytes);
  // Makes the files written since the last call durable.
  Status Sync();

  // Leaves the files to a longer-lived ledger.
  void MoveTo(Ledger& other);
  // Leaves them to the table: a commit refers to them, or may.
  void Keep();

 private:
  std::shared_ptr<Storage> storage_;
  std::mutex mutex_;
  std::vector<std::string> files_;
  size_t synced_ = 0;
};

}  // namespace bergy
