// Version.
#include "bergy/options.h"

namespace bergy {

std::string_view Version() { return BERGY_VERSION; }

}  // namespace bergy
