// Writing an Avro data file.
#pragma once

#include "datafile/file_writer.h"

namespace bergy {

Result<FileWriterMaker> AvroWriters(const std::vector<Field>& fields, const Properties& properties);

}  // namespace bergy
