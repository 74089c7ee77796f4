#include "catalog/bucket_store.h"

#include <algorithm>
#include <mutex>
#include <ranges>

#include "base/json.h"
#include "base/patience.h"
#include "base/world.h"
#include "catalog/bucket_state.h"
#include "metadata/folders.h"
#include "storage/location.h"

namespace bergy {
namespace {

class BucketStore final : public PointerStore {
 public:
  BucketStore(std::shared_ptr<ConditionalStore> bucket, std::shared_ptr<Storage> storage,
              const std::string& warehouse, Context context)
      : bucket_(std::move(bucket)),
        storage_(std::move(storage)),
        location_(JoinPath(warehouse, "catalog.json")),
        context_(std::move(context)) {}

  Result<std::vector<Namespace>> ListNamespaces() override {
    const BucketState state = TRY(Read()).state;
    return std::ranges::to<std::vector>(std::views::keys(state.spaces));
  }

  Result<bool> CreateNamespace(const Namespace& space, const Properties& properties) override {
    return Change([&](BucketState& state) {
      if (state.spaces.contains(space)) return false;
      state.SpaceAt(space).properties = properties;
      return true;
    });
  }

  Result<bool> DropNamespace(const Namespace& space) override {
    return Change([&](BucketState& state) {
      const auto next = state.spaces.upper_bound(space);
      const bool has_child = next != state.spaces.end() &&
                             std::ranges::equal(next->first | std::views::take(space.size()), space);
      return !has_child && state.spaces[space].pointers.empty() && state.spaces.erase(space) > 0;
    });
  }

  Result<Properties> NamespaceProperties(const Namespace& space) override {
    return TRY(Read()).state.spaces[space].properties;
  }

  Status UpdateNamespaceProperties(const Namespace& space, const Properties& set,
                                   const std::vector<std::string>& remove) override {
    TRY(Change([&](BucketState& state) {
      Properties& properties = state.SpaceAt(space).properties;
      for (const std::string& key : remove) properties.erase(key);
      for (const auto& [key, value] : set) properties[key] = value;
      return true;
    }));
    return {};
  }

  Result<std::vector<std::string>> List(const Namespace& space, PointerKind kind) override {
    BucketState state = TRY(Read()).state;
    std::vector<std::string> names;
    for (const auto& [name, pointer] : state.spaces[space].pointers) {
      if (pointer.kind == kind) names.push_back(name);
    }
    return names;
  }

  Result<std::optional<std::string>> Get(const TableName& name, PointerKind kind) override {
    const BucketState state = TRY(Read()).state;
    const BucketState::Pointer* pointer = state.Find(name, kind);
    return pointer == nullptr ? std::nullopt : std::optional(pointer->location);
  }

  Result<bool> Swap(std::span<const PointerSwap> swaps) override {
    const bool swapped = TRY(Change([&](BucketState& state) {
      for (const PointerSwap& swap : swaps) {
        BucketState::Pointer& pointer = state.SpaceAt(swap.name.space).pointers[swap.name.name];
        if (pointer.location != swap.expected) return false;
        pointer = {swap.kind, swap.next};
      }
      return true;
    }));
    for (const PointerSwap& swap : swaps) {
      // A table that is registered from elsewhere may still be another catalog's.
      if (!swapped || !swap.table || (swap.is_registration && !PathWithin(swap.next, home()))) continue;
      if (const Status hinted = WriteHint(swap.name, swap.next); !hinted)
        context_.Warn(std::format("{} is committed, but who reads it by its folder will not see that: {}",
                                  ToString(swap.name), hinted.error().message));
    }
    return swapped;
  }

  Result<bool> Drop(const TableName& name, PointerKind kind) override {
    return Change([&](BucketState& state) {
      return state.Find(name, kind) != nullptr && state.spaces[name.space].pointers.erase(name.name) > 0;
    });
  }

  Result<bool> Rename(const TableName& from, const TableName& to, PointerKind kind) override {
    return Change([&](BucketState& state) -> Result<bool> {
      const BucketState::Pointer* pointer = state.Find(from, kind);
      if (pointer == nullptr) return false;
      if (!state.SpaceAt(to.space).pointers.emplace(to.name, *pointer).second)
        return AlreadyExists("{} already exists", ToString(to));
      state.spaces[from.space].pointers.erase(from.name);
      return true;
    });
  }

  // As of the last read, since they change only when the object is copied.
  Result<std::vector<std::string>> FormerHomes() override {
    std::unique_lock lock(homes_mutex_);
    if (former_homes_) return *former_homes_;
    lock.unlock();
    TRY(Read());
    return FormerHomes();
  }

  // An original that cannot be read may still have the table.
  bool IsInFormerHome(std::string_view metadata_folder) override {
    return std::ranges::any_of(FormerHomes().value_or({}), [&](const std::string& former) {
      const Result<VersionedObject> original = bucket_->GetVersion(JoinPath(former, FileNameOf(location_)));
      const std::string quoted = ToString(Json::String(JoinPath(metadata_folder, "")));
      return !original || original->bytes.contains(quoted.substr(0, quoted.size() - 1));
    });
  }

 private:
  std::string_view home() const { return ParentOf(location_); }
  bool IsHome(const std::string& folder) const { return PathWithin(folder, home()) == ""; }

  struct Versioned {
    BucketState state;
    std::string version;
  };

  Result<Versioned> Read() {
    const VersionedObject object = TRY(bucket_->GetVersion(location_));
    Versioned now{object.version.empty() ? BucketState() : TRY(At(location_, ParseBucketState(object.bytes))),
                  object.version};
    const std::scoped_lock lock(homes_mutex_);
    std::erase_if(former_homes_.emplace(now.state.homes),
                  [&](const std::string& folder) { return IsHome(folder); });
    return now;
  }

  // A request whose answer was lost may have been sent again and refused, so only the object itself can tell
  // whether it has the write of this id.
  Result<bool> Put(const std::string& location, const std::string& bytes, const std::string& id,
                   const std::string& version) const {
    Result<bool> put = bucket_->PutIf(location, bytes, version);
    if (put != false && !FailedWith(put, ErrorKind::kCommitUnknown)) return put;
    const Result<VersionedObject> now = bucket_->GetVersion(location);
    if (!now) return CommitUnknown("{}", now.error().message);
    return now->bytes.contains(id) ? true : put;
  }

  // The state is written if `edit` returns true. It runs again if any other name was changed meanwhile.
  Result<bool> Change(const std::function<Result<bool>(BucketState&)>& edit) {
    constexpr int kMostTries = 30;
    constexpr size_t kIdsKept = 63;
    TRY(CheckConditions());
    for (int tries = 1; tries <= kMostTries; ++tries) {
      Versioned now = TRY(Read());
      if (!TRY(edit(now.state))) return false;
      if (std::ranges::none_of(now.state.homes, [&](const std::string& folder) { return IsHome(folder); }))
        now.state.homes.emplace_back(home());
      std::vector<std::string>& ids = now.state.write_ids;
      ids.resize(std::min(ids.size(), kIdsKept));
      ids.insert(ids.begin(), RandomUuid());
      if (TRY(Put(location_, SerializeBucketState(now.state), ids.front(), now.version))) return true;
      if (tries > 2) TRY(BackOff(std::min(tries - 2, 3), context_));
    }
    return Conflict("other writers keep changing {}", location_);
  }

  // Some stores and proxies take the headers and ignore them, and commits would then overwrite each other.
  Status CheckConditions() {
    const std::scoped_lock lock(mutex_);
    if (is_checked_) return {};
    const std::string probe = std::format("{}.probe-{}", location_, RandomUuid());
    const auto honours = [&]() -> Result<bool> {
      return TRY(Put(probe, "first", "first", "")) && !TRY(bucket_->PutIf(probe, "second", "")) &&
             !TRY(bucket_->PutIf(probe, "third", R"("00000000000000000000000000000000")"));
    };
    Result<bool> outcome = honours();
    std::ignore = storage_->Delete(probe);
    if (FailedWith(outcome, ErrorKind::kCommitUnknown)) outcome.error().kind = ErrorKind::kIo;
    is_checked_ = !FailedWith(outcome, ErrorKind::kUnsupported) && TRY(outcome);
    if (is_checked_) return {};
    return Unsupported(
        "the store of {} does not honour conditional writes, so it cannot hold a catalog; give one with "
        "--catalog",
        home());
  }

  // For engines that read a table by its folder. Another writer's hint may have been overwritten, so the
  // pointer is read again.
  Status WriteHint(const TableName& name, std::string location) {
    constexpr std::string_view kEnding = ".metadata.json";
    for (int tries = 0; tries < 3 && location.ends_with(kEnding); ++tries) {
      const std::string_view file = FileNameOf(location);
      const std::unique_ptr<OutputFile> hint =
          TRY(storage_->Create(JoinPath(ParentOf(location), kVersionHintName)));
      // A copy's files are v1, v2 and so on, which readers know by their numbers.
      TRY(hint->Write(file.substr(0, file.size() - kEnding.size()).substr(file.starts_with('v') ? 1 : 0)));
      TRY(hint->Close());
      const std::string now = TRY(Get(name, PointerKind::kTable)).value_or(location);
      if (std::exchange(location, now) == now) break;
    }
    return {};
  }

  std::shared_ptr<ConditionalStore> bucket_;
  std::shared_ptr<Storage> storage_;
  std::string location_;
  Context context_;
  std::mutex mutex_;
  bool is_checked_ = false;
  std::mutex homes_mutex_;
  std::optional<std::vector<std::string>> former_homes_;
};

}  // namespace

std::unique_ptr<PointerStore> MakeBucketStore(std::shared_ptr<ConditionalStore> bucket,
                                              std::shared_ptr<Storage> storage, const std::string& warehouse,
                                              Context context) {
  return std::make_unique<BucketStore>(std::move(bucket), std::move(storage), warehouse, std::move(context));
}

}  // namespace bergy
