// Correcting what the current snapshot's manifests say, by adding a snapshot.
#pragma once

#include <functional>
#include <set>

#include "maintain/job.h"

namespace bergy {

// Changes an entry's file, or marks the entry as deleted.
using EntryChange = std::function<Status(ManifestEntry& entry)>;

// Commits the current snapshot with the manifests in `rewritten` written anew, those in `dropped` left out,
// and its totals counted afresh. It is a conflict if that snapshot is no longer current.
Status CommitAmended(const Table& table, const std::set<std::string>& rewritten,
                     const std::set<std::string>& dropped, const EntryChange& change);

// The current manifests that have a live file which `is_wanted`.
Result<std::set<std::string>> ManifestsWith(const Table& table, const std::set<std::string>& unreadable,
                                            const std::function<bool(const DataFile&)>& is_wanted);

}  // namespace bergy
