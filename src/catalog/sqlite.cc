#include "catalog/sqlite.h"

#include <sqlite3.h>

#include <filesystem>

#include "catalog/sqlite_locks.h"
#include "storage/location.h"

namespace bergy {
namespace {

class Sqlite final : public SqlDatabase {
 public:
  Sqlite(std::string path, bool fsync) : path_(std::move(path)), fsync_(fsync) {}

  Result<Rows> Run(const std::string& statement, const std::vector<std::string>& arguments) override {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(handle_.get(), statement.c_str(), -1, &prepared, nullptr) != SQLITE_OK)
      return LastFailure();
    const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(prepared, sqlite3_finalize);
    for (int i = 0; i < std::min<int64_t>(std::ssize(arguments), sqlite3_bind_parameter_count(prepared));
         ++i) {
      // A value that is refused would pass for null.
      if (sqlite3_bind_text64(prepared, i + 1, arguments[i].data(), arguments[i].size(), SQLITE_STATIC,
                              SQLITE_UTF8) != SQLITE_OK)
        return LastFailure();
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

  int changes() const override { return sqlite3_changes(handle_.get()); }

  Result<bool> HasColumn(const std::string& table, const std::string& column) override {
    if (std::error_code error; !handle_ && !std::filesystem::exists(path_, error) && !error) return false;
    TRY(Connect(/*create=*/false));
    return !TRY(Run("SELECT 1 FROM pragma_table_info(?1) WHERE ?2 IN (name, '')", {table, column})).empty();
  }

  Status Begin(bool /*alone*/) override {
    if (std::error_code error;
        !handle_ && !std::filesystem::create_directories(ParentOf(path_), error) && error)
      return IoError("cannot create {}: {}", ParentOf(path_), error.message());
    TRY(Connect(/*create=*/true));
    TRY(Run("BEGIN IMMEDIATE", {}));
    return {};
  }

  Status Commit() override {
    const int code = sqlite3_exec(handle_.get(), "COMMIT", nullptr, nullptr, nullptr);
    if (code == SQLITE_OK) return {};
    Failure failure = LastFailure();
    // A busy or full database commits nothing, but a failed sync may come after the decisive write.
    if (code != SQLITE_BUSY && code != SQLITE_FULL) failure.error().kind = ErrorKind::kCommitUnknown;
    return failure;
  }

  // SQLite may have done it already.
  void Rollback() override {
    if (handle_) std::ignore = Run("ROLLBACK", {});
  }

 private:
  Status Connect(bool create) {
    constexpr int kPatienceMs = 60'000;
    if (handle_) return {};
    own_locks_ = UseOwnLocks(path_);
    sqlite3* handle = nullptr;
    // On a file that may not be written, SQLite falls back to reading.
    const int code = sqlite3_open_v2(path_.c_str(), &handle,
                                     SQLITE_OPEN_READWRITE | (create ? SQLITE_OPEN_CREATE : 0), nullptr);
    handle_.reset(handle);
    if (code == SQLITE_OK) sqlite3_busy_timeout(handle, kPatienceMs);
    // FULL would not sync the folder after deleting the journal, and the commit could come undone.
    const Result<Rows> ready =
        code == SQLITE_OK ? Run(fsync_ ? "PRAGMA synchronous = EXTRA" : "PRAGMA synchronous = OFF", {})
                          : LastFailure();
    if (ready) return {};
    handle_.reset();
    return Failure(ready.error());
  }

  Failure LastFailure() const {
    Failure failure = IoError("catalog {}: {}", path_, sqlite3_errmsg(handle_.get()));
    const int code = sqlite3_errcode(handle_.get());
    if (code == SQLITE_BUSY) failure.error().kind = ErrorKind::kConflict;
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) {
      failure.error().kind = ErrorKind::kCorrupt;
      failure.error().message +=
          "; the tables are not in it, and CALL system.register_table adds them to a new one";
    }
    if (code == SQLITE_CONSTRAINT) failure.error().kind = ErrorKind::kAlreadyExists;
    return failure;
  }

  std::string path_;
  bool fsync_;
  std::shared_ptr<void> own_locks_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close_v2};
};

}  // namespace

std::unique_ptr<SqlDatabase> MakeSqlite(std::string path, bool fsync) {
  return std::make_unique<Sqlite>(std::move(path), fsync);
}

}  // namespace bergy
