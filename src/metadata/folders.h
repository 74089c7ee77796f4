// Where a table's new files go.
#pragma once

#include "metadata/table_metadata.h"
#include "metadata/view_metadata.h"

namespace bergy {

// Among the metadata files of a table without a catalog, it names the current one.
inline constexpr std::string_view kVersionHintName = "version-hint.text";

std::string MetadataFolder(const TableMetadata& table);
std::string MetadataFolder(const ViewMetadata& view);
std::string DataFolder(const TableMetadata& table);

// Where the table's own files are. A file elsewhere was adopted, or is shared with a copy of the table.
std::vector<std::string> OwnFolders(const TableMetadata& table);

// Whether a table property says where files go, as write.data.path does.
bool IsFolderProperty(std::string_view key);

}  // namespace bergy
