// What CALL can run, and what its procedures share.
#pragma once

#include "sql/statements.h"

namespace bergy {

// Expressions by the name of their parameter.
using Arguments = std::map<std::string, std::span<const Token>>;

struct Procedure {
  std::string name;
  std::vector<std::string> parameters;  // After the table.
  Outcome (*run)(Session& session, const std::string& table_name, const Arguments& arguments);
};

std::vector<Procedure> HistoryProcedures();
std::vector<Procedure> ImportProcedures();
std::vector<Procedure> MaintenanceProcedures();

Result<std::span<const Token>> RequiredArgument(const Arguments& arguments, const std::string& name);
Result<std::string> TextArgument(Session& session, const Arguments& arguments, const std::string& name);
// Null if it is not given.
Result<Datum> ArgumentAs(Session& session, const Arguments& arguments, const std::string& name,
                         const Type& type);

// These are empty if it is not given.
Result<std::string> OptionalTextArgument(Session& session, const Arguments& arguments,
                                         const std::string& name);
Result<Properties> MapArgument(Session& session, const Arguments& arguments, const std::string& name);

// A result of one row, whose cells are text or longs.
Outcome OneRow(const std::vector<std::pair<std::string, Datum>>& cells, std::string committed);

}  // namespace bergy
