// Well-known binary, in which geometries and geographies are stored.
#pragma once

#include <string_view>

namespace bergy {

// Whether the bytes are exactly one geometry in the ISO form that the spec asks for.
bool IsWellKnownBinary(std::string_view bytes);

}  // namespace bergy
