// Changes one part of an input, and mostly in a way that keeps it JSON, or a series of Avro's numbers.
#pragma once

#include <string>
#include <string_view>

namespace bergy {

std::string Mutated(std::string_view input, unsigned seed);

}  // namespace bergy
