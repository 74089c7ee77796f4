// The clauses of ALTER TABLE for branches and tags.
#pragma once

#include "sql/session.h"

namespace bergy {

// False, with the cursor left where it was, if no such clause starts here.
Result<bool> AlterRefs(Session& session, TokenCursor& cursor, Transaction& transaction);

}  // namespace bergy
