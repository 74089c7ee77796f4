// The faults that only a snapshot as a whole can show.
#pragma once

#include <vector>

#include "bergy/verify.h"
#include "scan/scan_spec.h"

namespace bergy {

struct BranchVerdict {
  std::vector<Fault> faults;  // Without snapshots, as are the notes.
  std::vector<Fault> notes;
};

// Looks for files that are listed twice, and unless `quick` for keys that are. Fails if a file cannot be
// read, and `verdict` then has what was found before.
Status CheckBranch(const ScanSpec& spec, bool quick, bool notes_dangling, BranchVerdict& verdict);

}  // namespace bergy
