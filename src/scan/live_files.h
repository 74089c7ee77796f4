// All of a snapshot's files, without planning.
#pragma once

#include "manifest/manifest_reader.h"
#include "scan/scan_spec.h"

namespace bergy {

// Visits the live entries of the manifests of data, or of deletes, one at a time and in order.
Status VisitLiveFiles(const ScanSpec& spec, bool of_deletes, const EntryVisitor& visit);

}  // namespace bergy
