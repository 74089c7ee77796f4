// The edit that adds data files.
#pragma once

#include "commit/snapshot_edit.h"
#include "commit/summary.h"
#include "manifest/manifest_writer.h"

namespace bergy {

// Writes manifests as files come. For one thread at a time.
class AppendBuilder {
 public:
  // The table and the ledger must outlive the builder.
  static Result<AppendBuilder> Make(const TableMetadata& table, Ledger& ledger);

  // A file of the table's current spec.
  Status Add(DataFile file);
  Result<SnapshotEdit> Finish() &&;

 private:
  AppendBuilder(const ManifestWriter::Target& target, Ledger& ledger);

  SnapshotEdit edit_;
  ManifestWriter manifests_;
  ChangeCounter changes_;
};

}  // namespace bergy
