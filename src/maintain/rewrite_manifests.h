// When RewriteManifests is worth running.
#pragma once

#include <map>

#include "metadata/table_metadata.h"
#include "storage/storage.h"

namespace bergy {

// By spec: the manifests that are worth rewriting, as too many or too large.
struct ManifestTrouble {
  int64_t manifests = 0;
  int64_t bytes = 0;
  bool are_too_many = false;
  int64_t largest_bytes = 0;  // Of those that are huge.
};
Result<std::map<int, ManifestTrouble>> FindManifestTrouble(const TableMetadata& table, Storage& storage);

}  // namespace bergy
