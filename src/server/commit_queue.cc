#include "server/commit_queue.h"

#include <algorithm>

#include <ranges>
#include "base/overloaded.h"
#include "base/world.h"
#include "metadata/folders.h"
#include "metadata/history.h"
#include "metadata/requirements.h"
#include "server/names.h"
#include "server/table_folders.h"

namespace bergy {
namespace {

// In Java's words, which its clients look for.
std::string Unmet(const Requirement& wanted) {
  using namespace requirement;  // NOLINT(google-build-using-namespace)
  const auto changed = [](std::string_view what, int id) {
    return std::format("{} changed: expected {}", what, id);
  };
  return std::visit<std::string>(
      Overloaded{[](const Create&) { return "table already exists"; },
                 [](const Uuid& r) { return "UUID does not match: expected " + r.uuid; },
                 [](const Ref& r) {
                   return r.snapshot_id
                              ? std::format("ref {} has changed: expected id {}", r.name, *r.snapshot_id)
                              : std::format("ref {} was created concurrently", r.name);
                 },
                 [&](const LastColumnId& r) { return changed("last assigned field id", r.id); },
                 [&](const CurrentSchema& r) { return changed("current schema", r.id); },
                 [&](const LastPartitionId& r) { return changed("last assigned partition id", r.id); },
                 [&](const DefaultSpec& r) { return changed("default partition spec", r.id); },
                 [&](const DefaultSortOrder& r) { return changed("default sort order", r.id); }},
      wanted);
}

// Whether the table has what the update would give it.
bool Shows(const TableMetadata& table, const Update& change, bool is_creation) {
  const auto has_property = [&](const auto& pair) { return std::ranges::contains(table.properties, pair); };
  return std::visit<bool>(
      Overloaded{
          [&](const update::AddSnapshot& u) {
            const Snapshot* known = table.FindSnapshot(u.snapshot->id);
            return known != nullptr && known->json == u.snapshot->json;
          },
          [&](const update::SetSnapshotRef& u) {
            return std::ranges::contains(Ancestors(table, table.Head(u.name)), u.ref.snapshot_id,
                                         &Snapshot::id) ||
                   (u.name == kMainBranch && std::ranges::contains(table.snapshot_log, u.ref.snapshot_id,
                                                                   &SnapshotLogEntry::snapshot_id));
          },
          [&](const update::SetProperties& u) { return std::ranges::all_of(u.properties, has_property); },
          [&](const update::AssignUuid& u) { return u.uuid == table.uuid; },
          [&](const auto&) { return is_creation; }},
      change);
}

bool AddsSnapshot(const TableCommit& given) { return HasUpdate<update::AddSnapshot>(given.commit); }

// A client whose answer was lost may send its commit again. Told that it failed, it would delete the files
// that the table now has.
bool HasLanded(const TableCommit& given) {
  return given.known.metadata && AddsSnapshot(given) &&
         std::ranges::all_of(given.commit.updates, [&](const Update& each) {
           return Shows(*given.known.metadata, each, IsCreation(given.commit));
         });
}

// Its other updates may leave no sure trace, or may have been overwritten since.
bool HaveSnapshotsLanded(const TableCommit& given) {
  return given.known.metadata && std::ranges::all_of(given.commit.updates, [&](const Update& each) {
           const bool is_of_snapshots = std::holds_alternative<update::AddSnapshot>(each) ||
                                        std::holds_alternative<update::SetSnapshotRef>(each);
           return !is_of_snapshots || Shows(*given.known.metadata, each, /*is_creation=*/false);
         });
}

bool SaysWhereFilesGo(const Update& change) {
  const auto is_folder_key = [](const std::string& key) {
    return IsFolderProperty(key) || key == kFormerFoldersKey;
  };
  return std::visit<bool>(
      Overloaded{
          [](const update::SetLocation&) { return true; },
          [&](const update::SetProperties& u) {
            return std::ranges::any_of(std::views::keys(u.properties), is_folder_key);
          },
          [&](const update::RemoveProperties& u) { return std::ranges::any_of(u.keys, is_folder_key); },
          [](const auto&) { return false; }},
      change);
}

Status CheckAgainst(TableCommit& given, const CommitQueue::Check& check) {
  const TableMetadata* base = given.known.metadata.get();
  if (base != nullptr && (given.known.is_copy() || given.known.is_shared))
    return Invalid("{0} is a copy, and clients would write into the original; run: bergy relocate {0}",
                   ToString(given.table));
  for (const Requirement& wanted : given.commit.requirements) {
    if (!CheckRequirements(base, {&wanted, 1})) return Conflict("Requirement failed: {}", Unmet(wanted));
  }
  if (std::ranges::none_of(given.commit.updates, SaysWhereFilesGo)) return {};
  Properties more = TRY(check(given.table, base, TRY(Apply(base, "", given.commit, NowMillis()))));
  if (!more.empty()) given.commit.updates.emplace_back(update::SetProperties{std::move(more)});
  return {};
}

}  // namespace

std::shared_ptr<void> CommitQueue::Hold(std::set<std::string> names) {
  struct Turn {
    std::shared_ptr<std::mutex> mutex;
    std::unique_lock<std::mutex> lock;
  };
  const auto held = std::make_shared<std::vector<Turn>>();
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(turns_, [](const auto& pair) { return pair.second.expired(); });
    while (!names.empty()) {
      std::weak_ptr<std::mutex>& known = turns_[std::move(names.extract(names.begin()).value())];
      Turn& turn = held->emplace_back(known.lock());
      if (!turn.mutex) known = turn.mutex = std::make_shared<std::mutex>();
    }
  }
  // In the order of their names, as everyone takes them.
  for (Turn& turn : *held) turn.lock = std::unique_lock(*turn.mutex);
  return held;
}

Result<std::vector<CachedTablePtr>> CommitQueue::Commit(const std::vector<TableCommit>& commits,
                                                        const Check& check) {
  constexpr int kMostTries = 50;
  std::set<std::string> names;
  for (const TableCommit& each : commits) {
    if (!names.insert(ToString(each.table)).second)
      return Invalid("the transaction has {} twice", PlainName(each.table));
  }
  const std::shared_ptr<void> turn = Hold(std::move(names));
  // Another server, or a writer that goes straight to the catalog, is in no queue of ours.
  for (int tries = 1;; ++tries) {
    bool lost_race = false;
    Result<std::vector<CachedTablePtr>> tables = TryOnce(commits, check, lost_race);
    if (!lost_race || tries == kMostTries) return tables;
  }
}

Result<std::vector<CachedTablePtr>> CommitQueue::TryOnce(std::vector<TableCommit> commits, const Check& check,
                                                         bool& lost_race) {
  std::vector<CachedTablePtr> tables;
  for (TableCommit& each : commits) {
    const Result<CachedTablePtr> now = tables_.Load(each.table);
    const bool is_new = IsCreation(each.commit) && FailedWith(now, ErrorKind::kNotFound);
    if (is_new) TRY(RequireFreeName(catalog_, each.table, "Table"));
    tables.push_back(is_new ? nullptr : TRY(now));
    each.known = is_new ? LoadedTable() : tables.back()->loaded;
  }
  if (std::ranges::all_of(commits, HasLanded)) return tables;
  if (auto adding = commits | std::views::filter(AddsSnapshot);
      !adding.empty() && std::ranges::all_of(adding, HaveSnapshotsLanded))
    return CommitUnknown("{} has this commit's snapshots already, but may lack its other changes",
                         PlainName(adding.front().table));
  for (TableCommit& each : commits) TRY(CheckAgainst(each, check));
  Result<std::vector<LoadedTable>> committed = catalog_.CommitTables(commits);
  if (!committed) {
    lost_race = committed.error().kind != ErrorKind::kCommitUnknown &&
                std::ranges::any_of(commits, [&](const TableCommit& each) {
                  const Result<CachedTablePtr> now = tables_.Load(each.table);
                  return (now ? (*now)->loaded.metadata_location : "") != each.known.metadata_location;
                });
    // A snapshot that is not there must not pass for a table that is not.
    if (committed.error().kind == ErrorKind::kNotFound) committed.error().kind = ErrorKind::kInvalid;
    return Failure(committed.error());
  }
  for (size_t i = 0; i < commits.size(); ++i)
    tables[i] = tables_.Keep(commits[i].table, std::move((*committed)[i]));
  return tables;
}

}  // namespace bergy
