// Putting an edit together from the files that it adds and removes.
#pragma once

#include "commit/snapshot_edit.h"
#include "manifest/manifest_writer.h"

namespace bergy {

// Writes manifests as files come. For one thread at a time.
class EditBuilder {
 public:
  // The table and the ledger must outlive the builder.
  EditBuilder(const TableMetadata& table, Ledger& ledger);

  // A data or delete file of any spec. Without a sequence number, it gets the snapshot's.
  Status Add(DataFile file, std::optional<int64_t> sequence_number = std::nullopt);
  void Remove(const DataFile& file) { edit_.removed.emplace(KeyOf(file), file); }

  // For all but the files added.
  SnapshotEdit& edit() { return edit_; }
  const SnapshotEdit& edit() const { return edit_; }
  Result<SnapshotEdit> Finish() &&;

 private:
  const TableMetadata& table_;
  Ledger& ledger_;
  SnapshotEdit edit_;
  std::map<std::pair<bool, int>, ManifestWriter> manifests_;  // By whether they hold deletes, and by spec.
};

}  // namespace bergy
