#include "base/error.h"
#include "base/secrets.h"

namespace bergy {

Failure MakeFailure(ErrorKind kind, std::string_view format, std::format_args arguments) {
  return Failure(Error{kind, std::vformat(format, arguments)});
}

void AddPlace(Error& error, std::string_view place) {
  const bool is_path = place.contains('/');
  if (error.kind == ErrorKind::kCancelled || error.message.starts_with(std::format("{}: ", place)) ||
      (is_path && (error.message.contains(place) || HoldsSecret(place))))
    return;
  error.message = std::format("{}: {}", place, error.message);
}

}  // namespace bergy
