// A SQLite connection whose values are all text.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/error.h"

struct sqlite3;

namespace bergy {

// For one thread at a time.
class Sqlite {
 public:
  using Rows = std::vector<std::vector<std::string>>;

  // Makes the file only if `create`.
  static Result<Sqlite> Open(const std::string& path, bool create, bool fsync);

  // Runs one statement, with ?1, ?2… bound to `arguments`. Null comes back as empty. Waits for other
  // processes' locks, and gives kConflict if they are held too long.
  Result<Rows> Run(const std::string& statement, const std::vector<std::string>& arguments = {});
  // Ends a transaction. An error is kCommitUnknown unless nothing was committed.
  Status Commit();
  // How many rows the last statement changed.
  int changes() const;

 private:
  Failure LastFailure() const;

  std::string path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, nullptr};
};

}  // namespace bergy
