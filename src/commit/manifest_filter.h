// Taking an edit's removed files out of the manifests that list them.
#pragma once

#include "commit/snapshot_edit.h"

namespace bergy {

// Replaces each manifest that lists a removed file with one in which it is marked deleted, and counts those
// files in `changes`. A file that none lists is a conflict.
Status FilterManifests(std::vector<ManifestFile>& manifests, const TableMetadata& table,
                       const SnapshotEdit& edit, ChangeCounter& changes, Ledger& ledger,
                       const Context& context);

}  // namespace bergy
