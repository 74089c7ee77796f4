// Existing files as a table's data files, without copying them.
#pragma once

#include "datafile/file_reader.h"
#include "metadata/table_metadata.h"

namespace bergy {

// The names and values of the folders such as "year=2024" in a path, unescaped as Hive does. Null is nothing.
using FolderValues = std::vector<std::pair<std::string, std::optional<std::string>>>;
FolderValues ParseHiveFolders(std::string_view path);

struct AdoptedFile {
  DataFile file;
  NameMapping mapping;  // With the file's own spellings of the names.
  // Columns of the file that the table does not have, with their field ids in the file, or -1.
  std::map<std::string, int> left_out;
};

// Checks that every engine will read the file as rows of the table's schema, all in one partition of its
// spec. The path is left to the caller.
Result<AdoptedFile> AdoptFile(const TableMetadata& table, const std::shared_ptr<InputFile>& input,
                              const FolderValues& folders, NameMapping mapping, int64_t memory_limit);

}  // namespace bergy
