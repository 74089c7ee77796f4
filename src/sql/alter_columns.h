// The clauses of ALTER TABLE that change the schema.
#pragma once

#include "bergy/schema_change.h"
#include "sql/session.h"

namespace bergy {

// Leaves the cursor where it was if no such clause starts here.
Result<std::vector<SchemaChange>> ParseSchemaChanges(Session& session, TokenCursor& cursor,
                                                     const Schema& schema);

}  // namespace bergy
