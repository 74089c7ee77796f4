// Reading and writing manifest lists.
#pragma once

#include "manifest/manifest.h"
#include "metadata/table_metadata.h"
#include "storage/storage.h"

namespace bergy {

// A snapshot's manifests. A null snapshot has none.
Result<std::vector<ManifestFile>> ReadManifestList(Storage& storage, const Snapshot* snapshot);

// The bytes of the list. Sequence numbers and row ids must have been assigned.
Result<std::string> EncodeManifestList(std::string_view location, std::span<const ManifestFile> manifests,
                                       const Snapshot& snapshot, std::optional<int64_t> first_row_id,
                                       int format_version);

}  // namespace bergy
