// Commits that land once, however often they are tried: for a source of your own that can be read again.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "bergy/transaction.h"

namespace bergy {

// Where to go on from, when the table's rows and its record of the stream disagree, as after a rollback.
enum class Resume : std::uint8_t {
  kAsk,      // Fail.
  kReplay,   // From the rows: what was rolled back is written again.
  kSkip,     // From the record: it stays out.
  kRestart,  // From the start, even if they agree.
};

// The one writer of a stream into a table. For one thread at a time. It keeps its table open and holds no
// lock, so destroying it does nothing. Keep to one copy: when one has committed, the others are left behind.
class StreamWriter {
 public:
  // Takes the stream over, with a commit. No earlier writer with this id can commit after it.
  static Result<StreamWriter> Claim(const Table& table, std::string id, Resume resume = Resume::kAsk,
                                    std::string branch = "main");

  // Where the source is to be read from: the text of the last commit, or empty at first.
  const std::string& position() const { return position_; }
  // As of the last commit. Commit changes what both of these refer to.
  const Table& table() const { return table_; }

  // Runs `work` as Table::Change does, taking no turn, and commits it with the position, which must be new.
  // If the table is at that position already, nothing is committed, so a call that failed may be repeated
  // even after kCommitUnknown. Fails with kInvalid once the stream was taken over or rolled back.
  Result<Table> Commit(std::string_view position, const std::function<Status(Transaction&)>& work);

 private:
  StreamWriter(Table table, std::string id, std::string branch)
      : table_(std::move(table)), id_(std::move(id)), branch_(std::move(branch)) {}

  Table table_;
  std::string id_;
  std::string branch_;
  std::int64_t epoch_ = 0;
  std::string position_;
};

}  // namespace bergy
