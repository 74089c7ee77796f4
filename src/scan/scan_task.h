// One data file of a scan, with what it takes to read it.
#pragma once

#include "scan/delete_index.h"

namespace bergy {

struct ScanTask {
  DataFile file;           // Without its metrics, unless the spec keeps them.
  bool all_match = false;  // Every row passes the filter.
  int64_t sequence_number = 0;
  FileDeletes deletes;
  // If there are any, only the rows that these delete are read: what a commit took out, or brought back.
  FileDeletes only_deleted_by;
  size_t manifest = 0;  // That lists it, counted as for ScanSpec::first_manifest.
};

}  // namespace bergy
