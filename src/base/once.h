// A result that is worked out by the first thread to need it, while the others wait.
#pragma once

#include <mutex>
#include <optional>
#include "base/error.h"

namespace bergy {

template <typename T>
class Once {
 public:
  // `make` returns a Result<T>. Its error is kept too.
  template <typename Make>
  Result<const T*> Get(const Make& make) const {
    const std::scoped_lock lock(mutex_);
    if (!result_) result_.emplace(make());
    if (!*result_) return Failure(result_->error());
    return &**result_;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::optional<Result<T>> result_;
};

}  // namespace bergy
