// A change to a table's files, as plain data, and the snapshot that makes it.
#pragma once

#include "base/context.h"
#include "manifest/manifest.h"
#include "metadata/commit.h"
#include "storage/ledger.h"

namespace bergy {

// Its files and manifests are written once, and serve every attempt to commit.
struct SnapshotEdit {
  std::string branch{kMainBranch};
  std::string operation;
  int64_t snapshot_id = 0;
  int format_version = 0;  // That of the manifests.
  int schema_id = 0;       // That of the rows added.
  std::vector<ManifestFile> added_manifests;
  Properties summary;  // What changed. The totals come from the parent.
};

// The files written for one attempt to commit, which are of no use to the next.
struct Attempt {
  explicit Attempt(std::shared_ptr<Storage> storage) : files(std::move(storage)) {}

  Ledger files;
  // An edit's manifests that were merged into others. Nothing refers to them if the attempt succeeds.
  std::vector<std::string> superseded;
};

// Writes the manifest list of a snapshot on top of the branch's head, and returns the updates that add it.
Result<std::vector<Update>> BuildSnapshot(const TableMetadata& table, const SnapshotEdit& edit,
                                          Attempt& attempt, const Context& context);

}  // namespace bergy
