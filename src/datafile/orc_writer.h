// Writing an ORC data file.
#pragma once

#include "datafile/file_writer.h"

namespace bergy {

Result<FileWriterMaker> OrcWriters(const std::vector<Field>& fields, const Properties& properties);

}  // namespace bergy
