// Reading an Avro data file.
#pragma once

#include "datafile/file_reader.h"

namespace bergy {

Result<std::shared_ptr<FileReader>> OpenAvroReader(std::shared_ptr<InputFile> input,
                                                   const std::optional<FileSeal>& seal, int64_t memory_limit);

}  // namespace bergy
