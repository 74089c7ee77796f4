// Lambdas as one visitor, for std::visit.
#pragma once

namespace bergy {

template <typename... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

}  // namespace bergy
