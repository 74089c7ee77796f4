// Reading Arrow's file and stream formats.
#pragma once

#include "load/typed_file.h"

namespace bergy {

Result<TypedFile> OpenArrowFile(const std::shared_ptr<InputFile>& file, int64_t memory_limit);

}  // namespace bergy
