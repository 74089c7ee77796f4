// A change to a table's files, as plain data, and the snapshot that makes it.
#pragma once

#include <set>
#include "base/context.h"
#include "commit/summary.h"
#include "expr/expr.h"
#include "manifest/manifest.h"
#include "metadata/commit.h"
#include "storage/ledger.h"

namespace bergy {

// What an edit was worked out from, which decides what it conflicts with.
struct ReadSet {
  std::optional<int64_t> snapshot_id;  // The newest committed one that it saw.
  Filter region;                       // Rows outside this make no difference to it.
  bool is_serializable = true;         // Else only the files that it changes matter.
  // Whether it would come out otherwise without some row that it read but leaves alone.
  bool depends_on_kept_rows = false;
  // The edit only restates deletes, so equality deletes that came meanwhile still reach their rows.
  bool keeps_data_files = false;
  // Whether any row of these new files in the region makes a difference. If empty, each does.
  std::function<Result<bool>(const TableMetadata& table, std::vector<ManifestEntry> added)> is_affected;
  // Snapshots after that one which need no look: the transaction's own, and those looked at before.
  std::shared_ptr<std::set<int64_t>> cleared = std::make_shared<std::set<int64_t>>();
};

// Its files and manifests are written once, and serve every attempt to commit.
struct SnapshotEdit {
  std::string branch{kMainBranch};
  bool may_create_branch = false;  // With no history. Main always may be.
  bool moves_branch = true;        // Else the snapshot is only staged, to be published later.
  std::string operation;           // Empty: by what it adds and removes.
  int64_t snapshot_id = 0;
  int format_version = 0;  // That of the manifests.
  int schema_id = 0;       // That of the rows added.

  std::vector<PartitionSpec> specs;  // Those of the files added.
  std::vector<ManifestFile> added_manifests;
  ChangeCounter added;
  bool removes_all = false;  // Whatever the branch has when the edit lands.
  std::map<FileKey, DataFile> removed;
  std::map<FileKey, DataFile> referenced;  // The data files that its position deletes are about.

  // Left out of the new list, since the added manifests say all that is still true of their files.
  std::set<std::string> replaced_manifests;

  std::optional<ReadSet> read;
  Properties summary;  // Besides the counts, or in their place.
};

// The files written for one attempt to commit, which are of no use to the next.
struct Attempt {
  explicit Attempt(std::shared_ptr<Storage> storage) : files(std::move(storage)) {}

  Ledger files;
  // An edit's manifests that were merged into others. Nothing refers to them if the attempt succeeds.
  std::vector<std::string> superseded;
  // Branches that a step only read. The attempt fails if one of them has moved.
  std::set<std::string> read_branches;
};

// Whether rows written with that schema may have a null in this column of a later one, which forbids it.
bool IsNewlyRequired(const FieldPath& column, const Schema& written);
// Rows are checked against the schema that they are written with, which may no longer be current.
Status CheckNothingNewlyRequired(const TableMetadata& table, int schema_id);

// Writes the manifest list of a snapshot on top of the branch's head, and returns the updates that add it.
Result<std::vector<Update>> BuildSnapshot(const TableMetadata& table, const SnapshotEdit& edit,
                                          Attempt& attempt, const Context& context);

}  // namespace bergy
