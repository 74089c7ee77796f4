// Going through all of a table's snapshots, manifests and files, each once.
#pragma once

#include "maintain/file_check.h"
#include "maintain/job.h"

namespace bergy {

struct Audit {
  Verification result;
  // Of the current snapshot, those with a fault.
  std::map<FileKey, FileVerdict> files;
  std::set<std::string> wrong_manifests;  // Readable, but not as their list says.
  std::map<std::string, ManifestFile> lost_manifests;
  // No file of it failed to be read for a reason that may pass, and its list was read.
  bool is_all_known = true;
};

Result<Audit> AuditTable(const Table& table, bool quick);

}  // namespace bergy
