// Holding one data or delete file to what its manifest says of it.
#pragma once

#include <mutex>
#include "bergy/verify.h"
#include "scan/scan_spec.h"

namespace bergy {

struct FileVerdict {
  std::vector<Fault> faults;
  std::vector<Fault> notes;
  bool is_lost = false;           // Missing or damaged: no statistics would make it right.
  std::optional<DataFile> truth;  // The entry as it should be, with whole bounds, if the rows could be read.
  std::vector<int> null_columns;  // Required, but null in some row, which may be a deleted one.
};

// A Puffin file has an entry for each of its vectors, and is read once for all. Safe to use from several
// threads at once.
class WholeChecksums {
 public:
  Result<uint64_t> Of(const InputFile& input, const DataFile& file);

 private:
  std::mutex mutex_;
  std::map<std::string, uint64_t> of_puffins_;
};

// The file is read by the spec's schema, on the spec's threads. Fails only if it is cancelled.
Result<FileVerdict> CheckFile(const ScanSpec& spec, const DataFile& file, bool quick,
                              WholeChecksums& checksums);

// Two second looks at a verdict, which need the rest of the spec's snapshot.
// A column may be made required once its nulls are deleted, though they are still in the file.
void ConfirmNulls(const ScanSpec& spec, bool has_deletes, const DataFile& file, FileVerdict& verdict);
// False bounds on the paths in a position delete file do no harm if the true ones hold no data file either.
// Returns the note that takes the place of those faults.
std::optional<Fault> ExcuseDangling(const ScanSpec& spec, const DataFile& file, FileVerdict& verdict);

// For a file that could not be read. Fails only for a cancellation.
Result<Fault> FaultOfError(const std::string& file, const Error& error);
// Whether that fault will stay, unlike one of permissions or of the network.
inline bool IsLoss(const Fault& fault) { return fault.kind != "unreadable"; }

}  // namespace bergy
