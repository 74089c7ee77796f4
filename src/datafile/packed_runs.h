// Parquet's mix of run lengths and bit packing, in which it stores levels and dictionary indices.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace bergy {

// Every value must fit in `bits`, which is from 1 to 32.
void AppendPackedRuns(std::string& out, std::span<const uint32_t> values, unsigned bits);
// So many of one value.
void AppendRun(std::string& out, uint32_t value, size_t count, unsigned bits);

}  // namespace bergy
