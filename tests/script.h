// Running SQL where an error is an outcome to look at, and no failure of the test.
#pragma once

#include <arrow/record_batch.h>

#include "bergy/bergy.h"
#include "columns/batches.h"

namespace bergy {

inline Status Drained(const Result<ReaderPtr>& rows) {
  TRY(WriteText(*TRY(rows), TextFormat::kJsonLines, [](std::string_view) { return Status(); }));
  return {};
}

inline Status RunScript(const Warehouse& warehouse, std::string_view script,
                        const std::function<Status(const ReaderPtr&)>& take_rows = Drained) {
  SqlSession session(warehouse);
  for (const SqlScript::Statement& statement : SplitSql(script).statements) {
    if (const ReaderPtr rows = TRY(At(statement.text, session.Execute(statement.text))).rows)
      TRY(take_rows(rows));
  }
  return {};
}

}  // namespace bergy
