#include <mutex>

#include "base/secrets.h"
#include "base/text.h"
#include "cloud/stores.h"
#include "storage/location.h"
#include "storage/routed_storage.h"

namespace bergy {
namespace {

class AnyStorage final : public RoutedStorage {
 public:
  AnyStorage(std::shared_ptr<Storage> local, SettingsSource settings, Context context)
      : local_(std::move(local)), settings_(std::move(settings)), context_(std::move(context)) {}

  Traffic traffic() const override {
    const std::scoped_lock lock(mutex_);
    Traffic all;
    for (const auto& [cloud, storage] : clouds_)
      all = {all.requests + storage->traffic().requests, all.bytes + storage->traffic().bytes};
    return all;
  }

 private:
  Result<Route> RouteOf(const std::string& location) override {
    const std::string_view scheme = SchemeOf(location);
    if (scheme.empty() || EqualsIgnoreCase(scheme, "file")) return Route{local_.get(), location};
    TRY(RefuseSecretIn(location));
    const std::string cloud(SchemeOf(ComparableLocation(location)));
    const std::scoped_lock lock(mutex_);
    if (!clouds_.contains(cloud)) {
      const int64_t memory =
          std::clamp<int64_t>(context_.WorkingMemory() / 8 / context_.threads, 4 << 20, 32 << 20);
      clouds_[cloud] = MakeObjectStorage(TRY(At(location, OpenCloud(cloud))), memory);
    }
    return Route{clouds_.at(cloud).get(), location};
  }

  Result<std::shared_ptr<ObjectStore>> OpenCloud(const std::string& cloud) const {
    if (cloud == "s3") return TRY(OpenS3(settings_, context_));
    if (cloud == "gs") return OpenGcs(settings_, context_);
    if (cloud == "abfs") return OpenAzure(settings_, context_);
    return Unsupported("storage of the kind {}: is not supported", cloud);
  }

  std::shared_ptr<Storage> local_;
  SettingsSource settings_;
  Context context_;
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Storage>> clouds_;
};

}  // namespace

std::shared_ptr<Storage> MakeAnyStorage(std::shared_ptr<Storage> local, SettingsSource settings,
                                        Context context) {
  return std::make_shared<AnyStorage>(std::move(local), std::move(settings), std::move(context));
}

}  // namespace bergy
