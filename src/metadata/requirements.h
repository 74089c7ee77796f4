// Whether a table is still as a commit assumed.
#pragma once

#include "metadata/commit.h"

namespace bergy {

Status CheckRequirements(const TableMetadata* table, std::span<const Requirement> requirements);

}  // namespace bergy
