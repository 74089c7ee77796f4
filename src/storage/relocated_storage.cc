#include "storage/location.h"
#include "storage/storage.h"

namespace bergy {
namespace {

class RelocatedStorage final : public Storage {
 public:
  RelocatedStorage(std::shared_ptr<Storage> inner, std::vector<Relocation> relocations)
      : inner_(std::move(inner)), relocations_(std::move(relocations)) {
    // What is under a `to` is in its place already, even if that lies within a `from`.
    for (const Relocation& relocation : std::vector(relocations_))
      relocations_.push_back({relocation.to, relocation.to});
  }

  Result<std::shared_ptr<InputFile>> Open(const std::string& location) override {
    return inner_->Open(Moved(location));
  }
  Result<std::unique_ptr<OutputFile>> Create(const std::string& location) override {
    return inner_->Create(Moved(location));
  }
  Status Delete(const std::string& location) override { return inner_->Delete(Moved(location)); }
  Result<std::vector<ListedFile>> List(const std::string& folder) override {
    return inner_->List(Moved(folder));
  }
  std::string Resolve(const std::string& location) const override { return inner_->Resolve(Moved(location)); }
  std::shared_ptr<void> TakeTurn(const std::string& folder,
                                 const std::function<bool(int64_t)>& waits_on) override {
    return inner_->TakeTurn(Moved(folder), waits_on);
  }

  Status Sync(std::span<const std::string> locations) override {
    std::vector<std::string> moved;
    for (const std::string& location : locations) moved.push_back(Moved(location));
    return inner_->Sync(moved);
  }

 private:
  std::string Moved(const std::string& location) const {
    const Relocation* best = nullptr;
    std::string shortest_rest;
    for (const Relocation& relocation : relocations_) {
      std::optional<std::string> rest = PathWithin(location, relocation.from);
      if (!rest || (best != nullptr && rest->size() >= shortest_rest.size())) continue;
      best = &relocation;
      shortest_rest = *std::move(rest);
    }
    if (best == nullptr || best->from == best->to) return location;
    return shortest_rest.empty() ? best->to : JoinPath(best->to, shortest_rest.substr(1));
  }

  std::shared_ptr<Storage> inner_;
  std::vector<Relocation> relocations_;
};

}  // namespace

std::shared_ptr<Storage> MakeRelocatedStorage(std::shared_ptr<Storage> inner,
                                              std::vector<Relocation> relocations) {
  if (relocations.empty()) return inner;
  return std::make_shared<RelocatedStorage>(std::move(inner), std::move(relocations));
}

}  // namespace bergy
