// An in-memory DuckDB that runs the queries.
#pragma once

#include <thread>

#include "sql/scan_function.h"

namespace bergy {

struct QueryRows {
  ReaderPtr rows;                          // Fails if it is read after the engine's next statement has begun.
  std::function<Result<Schema>()> schema;  // Of a table that could hold them.
};

// For one thread at a time.
class Engine : public std::enable_shared_from_this<Engine> {
 public:
  static Result<std::shared_ptr<Engine>> Open(const Context& context, const TimeZone& zone);

  // Ends the statement before, and starts a transaction, within which now() stands still.
  Status BeginStatement();
  // The same, but what the statement reads is kept.
  Status Restart();
  // Stops the running query and lets go of what it reads.
  void EndStatement();

  ScanSources& scans() { return scans_; }

  Result<QueryRows> Stream(const std::string& sql);
  // Runs statements to their end, and returns the last one's first cell, which must be text or null.
  Result<std::optional<std::string>> Run(const std::string& sql);

  // Keeps the query's rows in a table that outlives the statement, and returns its name.
  Result<std::string> MakeTemporaryTable(const std::string& query);
  void DropTemporaryTables();

 private:
  Status Start(const TimeZone& zone);
  Failure FailureOf(const char* message);
  Result<duck::Owned<duck::QueryResult>> Execute(duck::Statements* statements, duck::Index index,
                                                 bool streaming);
  Error CauseOf(Error error, const std::string& sql);
  Result<BatchPtr> Fetch(const std::shared_ptr<arrow::Schema>& schema);

  Context context_;
  std::string zone_name_;
  ScanSources scans_;
  duck::Owned<duck::Database> database_;
  duck::Owned<duck::Connection> connection_;
  duck::Owned<duck::QueryResult> running_;
  int64_t query_count_ = 0;
  std::vector<std::string> temporary_tables_;
  bool in_transaction_ = false;
  std::jthread interrupter_;  // Last, so that it ends before the connection.
};

}  // namespace bergy
