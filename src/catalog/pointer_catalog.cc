#include <algorithm>
#include <deque>

#include "base/text.h"
#include "base/tokens.h"
#include "base/world.h"
#include "catalog/metadata_file.h"
#include "catalog/pointer_store.h"
#include "metadata/folders.h"
#include "metadata/properties.h"
#include "metadata/requirements.h"
#include "storage/location.h"

namespace bergy {
namespace {

// Names become folders, and the store joins a namespace's levels with dots.
Status CheckName(const std::string& name, bool is_namespace) {
  constexpr size_t kLongestName = 255;
  const bool has_control = std::ranges::any_of(name, [](unsigned char c) { return c < 0x20; });
  if (name.empty() || name == "." || name == ".." || name.contains('/') || has_control ||
      !IsValidUtf8(name) || name.size() > kLongestName || (is_namespace && name.contains('.'))) {
    return Invalid("{} cannot name a {}: a name has 1 to {} bytes, and no slash{} or control character",
                   Excerpt(name), is_namespace ? "namespace" : "table", kLongestName,
                   is_namespace ? ", dot" : "");
  }
  return {};
}

// Deletes the files that fell out of the log, if the table asks for that. The commit is done by now, so
// a failure leaves an orphan and no more.
void DeleteUnloggedMetadata(const LoadedTable& before, const TableMetadata& after) {
  if (!before.metadata ||
      BoolProperty(after.properties, "write.metadata.delete-after-commit.enabled") != true)
    return;
  for (const MetadataLogEntry& entry : before.metadata->metadata_log) {
    if (std::ranges::contains(after.metadata_log, entry.file, &MetadataLogEntry::file)) continue;
    // One elsewhere may be the current file of the table that this was registered from.
    if (PathWithin(before.storage->Resolve(entry.file), before.storage->Resolve(MetadataFolder(after))))
      std::ignore = before.storage->Delete(entry.file);
  }
}

class PointerCatalog final : public Catalog {
 public:
  PointerCatalog(std::unique_ptr<PointerStore> store, PointerCatalogOptions options)
      : store_(std::move(store)), options_(std::move(options)) {}

  Result<std::vector<Namespace>> ListNamespaces() override { return store_->ListNamespaces(); }

  Status CreateNamespace(const Namespace& space, const Properties& properties) override {
    TRY(CheckNamespace(space));
    if (TRY(store_->CreateNamespace(space, properties))) return {};
    return AlreadyExists("namespace {} already exists", DottedName(space));
  }

  Status DropNamespace(const Namespace& space) override {
    TRY(RequireNamespace(space));
    if (TRY(store_->DropNamespace(space))) return {};
    return Invalid("namespace {} is not empty", DottedName(space));
  }

  Result<Properties> NamespaceProperties(const Namespace& space) override {
    TRY(RequireNamespace(space));
    return store_->NamespaceProperties(space);
  }

  Status UpdateNamespaceProperties(const Namespace& space, const Properties& set,
                                   const std::vector<std::string>& remove) override {
    TRY(RequireNamespace(space));
    return store_->UpdateNamespaceProperties(space, set, remove);
  }

  Result<std::vector<std::string>> ListTables(const Namespace& space) override {
    TRY(RequireNamespace(space));
    return store_->List(space, PointerKind::kTable);
  }

  Result<LoadedTable> LoadTable(const TableName& table, const LoadedTable& known) override {
    std::optional<std::string> pointer = TRY(store_->Get(table, PointerKind::kTable));
    while (pointer) {
      if (known.metadata && *pointer == known.metadata_location) return known;
      Result<LoadedTable> loaded = ReadMetadataFile(TRY(StorageFor(*pointer)), *pointer);
      if (!FailedWith(loaded, ErrorKind::kNotFound))
        return loaded.transform([&](LoadedTable found) { return Confined(Placed(std::move(found))); });
      // Later commits may have deleted the file since we read the pointer.
      const std::optional<std::string> missing =
          std::exchange(pointer, TRY(store_->Get(table, PointerKind::kTable)));
      if (pointer == missing) return Corrupt("table {}: {}", ToString(table), loaded.error().message);
    }
    return NotFound("no table {}", ToString(table));
  }

  Result<std::string> MetadataLocation(const TableName& table) override {
    const std::optional<std::string> pointer = TRY(store_->Get(table, PointerKind::kTable));
    if (!pointer) return NotFound("no table {}", ToString(table));
    return *pointer;
  }

  Status DropTable(const TableName& table) override {
    return TRY(store_->Drop(table, PointerKind::kTable)) ? Status()
                                                         : NotFound("no table {}", ToString(table));
  }

  Result<LoadedTable> RegisterTable(const TableName& table, const std::string& metadata_location,
                                    const std::string& replaced_location) override {
    TRY(CheckTableName(table));
    // Nothing is read after the swap, where a failure would be taken to mean that it did not happen.
    LoadedTable found = TRY(ReadMetadataFile(TRY(StorageFor(metadata_location)), metadata_location));
    const PointerSwap swap{table,          replaced_location,       metadata_location, PointerKind::kTable,
                           found.metadata, /*is_registration=*/true};
    TRY(Swap({&swap, 1}, std::span<Ledger>()));
    return Confined(Placed(std::move(found)));
  }

  Status RenameTable(const TableName& from, const TableName& to) override {
    TRY(CheckTableName(to));
    TRY(RequireNamespace(to.space));
    return TRY(store_->Rename(from, to, PointerKind::kTable)) ? Status()
                                                              : NotFound("no table {}", ToString(from));
  }

  Result<std::string> DefaultLocation(const TableName& table) override {
    TRY(CheckTableName(table));
    TRY(store_->CheckFits(table));
    const Properties properties = TRY(store_->NamespaceProperties(table.space));
    const auto chosen = properties.find("location");
    if (chosen == properties.end() && options_.warehouse.empty())
      return Invalid("there is no place for {}: give --warehouse, or its namespace a location",
                     ToString(table));
    const std::string folder =
        chosen != properties.end() ? chosen->second : JoinPath(options_.warehouse, Join(table.space, "/"));
    const std::shared_ptr<Storage> storage = TRY(StorageFor(""));
    const std::string location = storage->Resolve(JoinPath(folder, table.name));
    // A table that was renamed, or dropped without its files, still has this folder. Two tables in one
    // would be each other's orphans.
    const std::vector<ListedFile> files = TRY(storage->List(JoinPath(location, "metadata")));
    const bool taken = std::ranges::any_of(
        files, [](const ListedFile& file) { return file.location.contains(".metadata.json"); });
    return taken ? location + "-" + ToHex(RandomBytes(4)) : location;
  }

  Result<std::shared_ptr<Storage>> DefaultStorage() override { return StorageFor(""); }

  Result<std::vector<LoadedTable>> CommitTables(std::span<const TableCommit> commits) override {
    std::deque<Ledger> ledgers;
    std::vector<PointerSwap> swaps;
    std::vector<LoadedTable> bases;
    std::vector<LoadedTable> results;
    for (const auto& [table, commit, known] : commits) {
      const bool creates = IsCreation(commit);
      if (creates) TRY(CheckTableName(table));
      const LoadedTable& base = bases.emplace_back(creates ? LoadedTable{.storage = TRY(DefaultStorage())}
                                                           : TRY(LoadTable(table, known)));
      // The requirements do not cover all that a commit may depend on, such as a snapshot that it copies
      // from.
      if (known.metadata && known.metadata_location != base.metadata_location)
        return Conflict("another writer committed to {} first", ToString(table));
      if (commit.updates.empty()) {
        TRY(CheckRequirements(base.metadata.get(), commit.requirements));
        swaps.push_back({table, base.metadata_location, base.metadata_location});
        results.push_back(base);
        continue;
      }
      TableMetadata next = TRY(Apply(base.metadata.get(), base.metadata_location, commit, NowMillis()));

      // The commit may move the table out of the folders that it is confined to.
      const std::shared_ptr<Storage> storage = options_.confine ? TRY(DefaultStorage()) : base.storage;
      Ledger& ledger = ledgers.emplace_back(storage);
      swaps.push_back(
          {table, base.metadata_location, TRY(WriteMetadataFile(ledger, next, base.metadata_location))});
      TRY(ledger.Sync());
      results.push_back(
          Confined({swaps.back().next, std::make_shared<const TableMetadata>(std::move(next)), storage}));
      swaps.back().table = results.back().metadata;
    }
    TRY(Swap(swaps, ledgers));
    for (size_t i = 0; i < bases.size(); ++i) DeleteUnloggedMetadata(bases[i], *results[i].metadata);
    return results;
  }

  Result<std::vector<std::string>> ListViews(const Namespace& space) override {
    TRY(RequireNamespace(space));
    return store_->List(space, PointerKind::kView);
  }

  Result<LoadedView> LoadView(const TableName& view) override {
    const std::optional<std::string> pointer = TRY(store_->Get(view, PointerKind::kView));
    if (!pointer) return NotFound("no view {}", ToString(view));
    Result<ViewMetadata> metadata = ReadViewFile(*TRY(StorageFor(*pointer)), *pointer);
    if (FailedWith(metadata, ErrorKind::kNotFound)) metadata.error().kind = ErrorKind::kCorrupt;
    return LoadedView{*pointer, TRY(std::move(metadata))};
  }

  Status StoreView(const TableName& name, const LoadedView& view) override {
    TRY(CheckTableName(name));
    Ledger ledger(TRY(StorageFor(view.metadata_location)));
    const PointerSwap swap{name, view.metadata_location,
                           TRY(WriteViewFile(ledger, view.metadata, view.metadata_location)),
                           PointerKind::kView};
    TRY(ledger.Sync());
    return Swap({&swap, 1}, std::span(&ledger, 1));
  }

  Status RegisterView(const TableName& name, const std::string& metadata_location) override {
    TRY(CheckTableName(name));
    const PointerSwap swap{name, "", metadata_location, PointerKind::kView};
    return Swap({&swap, 1}, std::span<Ledger>());
  }

  Status DropView(const TableName& view) override {
    return TRY(store_->Drop(view, PointerKind::kView)) ? Status() : NotFound("no view {}", ToString(view));
  }

  Status RenameView(const TableName& from, const TableName& to) override {
    TRY(CheckTableName(to));
    TRY(RequireNamespace(to.space));
    return TRY(store_->Rename(from, to, PointerKind::kView)) ? Status()
                                                             : NotFound("no view {}", ToString(from));
  }

 private:
  LoadedTable Confined(LoadedTable table) const {
    if (options_.confine) table.storage = options_.confine(table);
    return table;
  }

  LoadedTable Placed(LoadedTable table) {
    const std::string file = table.storage->Resolve(table.metadata_location);
    table.is_shared =
        !options_.home.empty() && !PathWithin(file, options_.home) && store_->IsInFormerHome(ParentOf(file));
    return WhereRegistered(std::move(table));
  }

  // The ledgers hold the files that the pointers are to lead to.
  template <typename Ledgers>
  Status Swap(std::span<const PointerSwap> swaps, Ledgers&& ledgers) {
    Result<bool> swapped = store_->Swap(swaps);
    if (swapped == false) swapped = IsSwapped(swaps);
    for (Ledger& ledger : ledgers) {
      if (swapped == true || FailedWith(swapped, ErrorKind::kCommitUnknown)) ledger.Keep();
    }
    if (TRY(swapped)) return {};
    for (const PointerSwap& swap : swaps) {
      if (!swap.expected.empty()) continue;
      if (TRY(store_->Get(swap.name, PointerKind::kView)))
        return AlreadyExists("view {} already exists", ToString(swap.name));
      if (TRY(store_->Get(swap.name, PointerKind::kTable)))
        return AlreadyExists("table {} already exists", ToString(swap.name));
    }
    return Conflict("another writer committed to {}{} first", ToString(swaps[0].name),
                    swaps.size() > 1 ? " or another of the tables" : "");
  }

  // A store that got the request twice refuses the second, and the table then stands on our file.
  Result<bool> IsSwapped(std::span<const PointerSwap> swaps) {
    for (const PointerSwap& swap : swaps) {
      const Result<std::optional<std::string>> pointer = store_->Get(swap.name, swap.kind);
      if (!pointer) return CommitUnknown("{}", pointer.error().message);
      if (swap.moves() && *pointer == swap.next) return true;
    }
    return false;
  }

  Status RequireNamespace(const Namespace& space) {
    if (std::ranges::contains(TRY(store_->ListNamespaces()), space)) return {};
    return NotFound("no namespace {}", DottedName(space));
  }

  // The store holds absolute paths, so in a copied warehouse they lead to the original. The storage that
  // this returns sends them to the copy instead, for reading, writing and deleting alike.
  Result<std::shared_ptr<Storage>> StorageFor(const std::string& metadata_location) {
    std::vector<Relocation> moves;
    for (const std::string& former : TRY(store_->FormerHomes())) moves.push_back({former, options_.home});
    const std::shared_ptr<Storage> storage = MakeRelocatedStorage(options_.storage, moves);
    const std::optional<std::string> original = UnrecordedOriginal(storage->Resolve(metadata_location));
    if (!original) return storage;
    moves.push_back({*original, options_.home});
    return MakeRelocatedStorage(options_.storage, std::move(moves));
  }

  // A warehouse that only other engines wrote has no home on record. It is a copy if a metadata file
  // said to be elsewhere, whose name is unique, is also here under the same folders.
  std::optional<std::string> UnrecordedOriginal(const std::string& metadata_location) {
    if (options_.home.empty() || !LocalPath(options_.home) || metadata_location.empty()) return std::nullopt;
    if (PathWithin(CanonicalLocation(metadata_location), options_.home)) return std::nullopt;
    for (std::string_view root = ParentOf(ParentOf(metadata_location)); root.contains('/');
         root = ParentOf(root)) {
      const std::string twin = options_.home + metadata_location.substr(root.size());
      if (options_.storage->Open(twin)) return std::string(root);
    }
    return std::nullopt;
  }

  std::unique_ptr<PointerStore> store_;
  PointerCatalogOptions options_;
};

}  // namespace

Status CheckNamespace(const Namespace& space) {
  if (space.empty()) return Invalid("a table needs a namespace, as in db.events");
  for (const std::string& level : space) TRY(CheckName(level, true));
  return {};
}

Status CheckTableName(const TableName& table) {
  TRY(CheckNamespace(table.space));
  return CheckName(table.name, false);
}

std::shared_ptr<Catalog> MakePointerCatalog(std::unique_ptr<PointerStore> store,
                                            PointerCatalogOptions options) {
  return std::make_shared<PointerCatalog>(std::move(store), std::move(options));
}

}  // namespace bergy
