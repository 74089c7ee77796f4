// What to tell a user whose command went wrong.
#pragma once

#include "cli/command.h"

namespace bergy::cli {

// On the first word that the parser could not place. Empty if there is none to give.
std::string UsageAdvice(const CLI::App& app);

// For a command that finds no table: the wrong folder would pass for an empty warehouse.
Status CheckWarehouseExists(const Invocation& call);
void WarnIfNoWarehouse(Invocation& call);

// Follows the report of an error, if that is about a damaged file.
void AdviseOnDamage(Invocation& call, const Error& error);

}  // namespace bergy::cli
