// Where a caller may put a table or a view.
#pragma once

#include "server/service.h"

namespace bergy {

// The folders must be within the fence. With logins, to have a folder is to read it, so they must also be
// apart from those of every other table and view, and within that of a namespace in which the caller may
// write.
Status CheckClaim(const Call& call, const TableName& name, std::span<const std::string> folders);

// The same for those of a table's folders that are new. Gives the properties by which it keeps those that it
// leaves.
Result<Properties> CheckMove(const Call& call, const TableName& name, const TableMetadata* before,
                             const TableMetadata& after);

// Takes the name into the call, and gives the metadata file that a request to register names.
Result<std::string> ReadRegistration(Call& call);
// Before that file is read.
Status CheckRegistration(const Call& call, const std::string& file);

// For a new table or view. An administrator's may bring its namespace with it.
Status RequirePlaceFor(const Call& call, const TableName& name);

}  // namespace bergy
