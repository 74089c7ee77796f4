// One function for each kind of statement. The cursor stands after the words that chose it.
#pragma once

#include "schema/datum.h"
#include "sql/session.h"

namespace bergy {

using Outcome = Result<SqlResult>;

Outcome CreateNamespace(Session& session, TokenCursor& cursor);
Outcome AlterNamespace(Session& session, TokenCursor& cursor);
Outcome DropNamespace(Session& session, TokenCursor& cursor);
Outcome DescribeNamespace(Session& session, TokenCursor& cursor);
Outcome ShowNamespaces(Session& session, TokenCursor& cursor);
Outcome ShowCurrentNamespace(Session& session, TokenCursor& cursor);
Outcome Use(Session& session, TokenCursor& cursor);

Outcome CreateTable(Session& session, TokenCursor& cursor);
Outcome ReplaceTable(Session& session, TokenCursor& cursor);
Outcome CreateOrReplaceTable(Session& session, TokenCursor& cursor);
Outcome AlterTable(Session& session, TokenCursor& cursor);
Outcome DropTable(Session& session, TokenCursor& cursor);
Outcome Insert(Session& session, TokenCursor& cursor);
Outcome Delete(Session& session, TokenCursor& cursor);
Outcome UpdateRows(Session& session, TokenCursor& cursor);
Outcome Merge(Session& session, TokenCursor& cursor);
Outcome Truncate(Session& session, TokenCursor& cursor);
Outcome CallProcedure(Session& session, TokenCursor& cursor);

Outcome Begin(Session& session, TokenCursor& cursor);
Outcome CommitStatement(Session& session, TokenCursor& cursor);
Outcome RollbackStatement(Session& session, TokenCursor& cursor);

Outcome CreateView(Session& session, TokenCursor& cursor);
Outcome CreateOrReplaceView(Session& session, TokenCursor& cursor);
Outcome AlterView(Session& session, TokenCursor& cursor);
Outcome DropView(Session& session, TokenCursor& cursor);
Outcome ShowViews(Session& session, TokenCursor& cursor);

Outcome ShowTables(Session& session, TokenCursor& cursor);
Outcome ShowTableProperties(Session& session, TokenCursor& cursor);
Outcome ShowCreateTable(Session& session, TokenCursor& cursor);
Outcome ShowColumns(Session& session, TokenCursor& cursor);
Outcome Describe(Session& session, TokenCursor& cursor);
Outcome Explain(Session& session, TokenCursor& cursor);
Outcome Set(Session& session, TokenCursor& cursor);
Outcome Reset(Session& session, TokenCursor& cursor);

// A query's rows, whose columns stand for the named ones in turn, as the table's plain columns.
Result<BatchStream> QueryRowsFor(Session& session, Transaction& transaction, const ReaderPtr& rows,
                                 const std::vector<std::string>& names);

// A result whose columns are all text.
Outcome TextRows(const std::vector<std::string>& names, const std::vector<std::vector<Datum>>& rows);

// Reads an optional [LIKE] 'pattern' to the statement's end, and keeps the names that it matches.
Status KeepMatching(TokenCursor& cursor, std::vector<std::string>& names);

}  // namespace bergy
