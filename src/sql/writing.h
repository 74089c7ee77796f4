// How a statement gets its change committed: by itself, or with the others since BEGIN.
#pragma once

#include "sql/statements.h"

namespace bergy {

// A table as a statement that changes it names it: "db.t" or "db.t.branch_audit".
struct WriteTarget {
  std::vector<std::string> parts;  // As written.
  Table table;
  std::string branch;  // Empty unless it is named.
};
Result<WriteTarget> ParseWriteTarget(Session& session, TokenCursor& cursor);

// Returns what it did, for people, or nothing if that was nothing. It may be run several times.
using Work = std::function<Result<std::string>(Transaction& transaction)>;

enum class WriteKind : uint8_t {
  kMetadata,
  kAppend,
  kRowChange,  // Takes turns with others of its kind.
};
Outcome Write(Session& session, const WriteTarget& target, WriteKind kind, const Work& work);
// For a transaction that creates its table.
Outcome WriteNew(Session& session, Transaction transaction, const Work& work);

// Tells the transaction what the statement's queries, so far, read of the branch that it changes.
void NoteSelfReads(Session& session, Transaction& transaction);

}  // namespace bergy
