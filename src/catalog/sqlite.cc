#include "catalog/sqlite.h"

#include <sqlite3.h>

namespace bergy {

Result<Sqlite> Sqlite::Open(const std::string& path, bool create, bool fsync) {
  constexpr int kPatienceMs = 60'000;
  sqlite3* handle = nullptr;
  // On a file that may not be written, SQLite falls back to reading.
  const int code = sqlite3_open_v2(path.c_str(), &handle,
                                   SQLITE_OPEN_READWRITE | (create ? SQLITE_OPEN_CREATE : 0), nullptr);
  Sqlite database;
  database.path_ = path;
  database.handle_ = {handle, sqlite3_close_v2};
  if (code != SQLITE_OK) return database.LastFailure();
  sqlite3_busy_timeout(handle, kPatienceMs);
  // FULL would not sync the folder after deleting the journal, and the commit could come undone.
  TRY(database.Run(fsync ? "PRAGMA synchronous = EXTRA" : "PRAGMA synchronous = OFF"));
  return database;
}

Result<Sqlite::Rows> Sqlite::Run(const std::string& statement, const std::vector<std::string>& arguments) {
  sqlite3_stmt* prepared = nullptr;
  if (sqlite3_prepare_v2(handle_.get(), statement.c_str(), -1, &prepared, nullptr) != SQLITE_OK)
    return LastFailure();
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(prepared, sqlite3_finalize);
  for (int i = 0; i < std::ssize(arguments); ++i) {
    sqlite3_bind_text64(prepared, i + 1, arguments[i].data(), arguments[i].size(), SQLITE_STATIC,
                        SQLITE_UTF8);
  }
  Rows rows;
  int code = sqlite3_step(prepared);
  for (; code == SQLITE_ROW; code = sqlite3_step(prepared)) {
    std::vector<std::string>& row = rows.emplace_back(sqlite3_column_count(prepared));
    for (int i = 0; i < std::ssize(row); ++i) {
      const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(prepared, i));
      if (text != nullptr) row[i].assign(text, sqlite3_column_bytes(prepared, i));
    }
  }
  if (code != SQLITE_DONE) return LastFailure();
  return rows;
}

Status Sqlite::Commit() {
  const int code = sqlite3_exec(handle_.get(), "COMMIT", nullptr, nullptr, nullptr);
  if (code == SQLITE_OK) return {};
  Failure failure = LastFailure();
  // A busy or full database commits nothing, but a failed sync may come after the decisive write.
  if (code != SQLITE_BUSY && code != SQLITE_FULL) failure.error().kind = ErrorKind::kCommitUnknown;
  return failure;
}

int Sqlite::changes() const { return sqlite3_changes(handle_.get()); }

Failure Sqlite::LastFailure() const {
  Failure failure = IoError("catalog {}: {}", path_, sqlite3_errmsg(handle_.get()));
  const int code = sqlite3_errcode(handle_.get());
  if (code == SQLITE_BUSY) failure.error().kind = ErrorKind::kConflict;
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) failure.error().kind = ErrorKind::kCorrupt;
  if (code == SQLITE_CONSTRAINT) failure.error().kind = ErrorKind::kAlreadyExists;
  return failure;
}

}  // namespace bergy
