// Keeps a table's manifests few, as each commit adds one.
#pragma once

#include "base/context.h"
#include "manifest/manifest.h"
#include "metadata/table_metadata.h"
#include "storage/ledger.h"

namespace bergy {

// `manifests` are those of the snapshot being made, newest first. Neighbours of one spec and content
// are merged as the table's commit.manifest.* properties say, and entries keep their order.
Result<std::vector<ManifestFile>> MergeManifests(const TableMetadata& table,
                                                 std::vector<ManifestFile> manifests, int64_t snapshot_id,
                                                 Ledger& ledger, const Context& context);

}  // namespace bergy
