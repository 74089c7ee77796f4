// The SDK's S3 client, with bergy's retries and errors.
//
// Arrow's file system is not used for S3: it asks for a size before it reads, and can neither delete a list
// of keys nor write on a condition.
#pragma once

#include <aws/s3/S3Client.h>

#include <atomic>
#include <mutex>
#include <semaphore>

#include "base/patience.h"
#include "base/settings.h"
#include "storage/location.h"

namespace bergy {

// Safe to use from several threads at once.
class S3Access {
 public:
  static constexpr int kMostRequests = 64;

  static Result<std::shared_ptr<S3Access>> Make(SettingsSource settings, Context context);

  // Sends the request for a location, again after throttling and faults of the server, and gives the result.
  // `was_repeated` is set if an earlier try may have taken effect.
  template <typename Request, typename Outcome>
  auto Send(Outcome (Aws::S3::S3Client::*call)(const Request&) const, Request request,
            const std::string& location, bool* was_repeated = nullptr)
      -> Result<std::remove_cvref_t<decltype(std::declval<Outcome>().GetResultWithOwnership())>> {
    request.SetBucket(std::string(BucketOf(location)));
    // Only the first, which finds a wrong endpoint, is worth a thread.
    const std::jthread warning = was_used_.exchange(true) ? std::jthread() : WarnIfSlow(context_, location);
    for (int tries = 1;; ++tries) {
      const std::shared_ptr<Aws::S3::S3Client> client = TRY(ClientFor(request.GetBucket()));
      if (const auto body = request.GetBody()) body->clear(), body->seekg(0);
      ++requests_;
      in_flight_.acquire();
      Outcome outcome = ((*client).*call)(request);
      in_flight_.release();
      if (outcome.IsSuccess()) return outcome.GetResultWithOwnership();
      if (was_repeated != nullptr) *was_repeated |= MayHaveTakenEffect(outcome.GetError());
      TRY(WaitToRetry(outcome.GetError(), location, *client, tries));
    }
  }

  int64_t requests() const { return requests_; }
  // As given, for the options of requests.
  const Properties& settings() const { return first_settings_; }

 private:
  S3Access(SettingsSource settings, Context context)
      : settings_(std::move(settings)), context_(std::move(context)) {}

  static bool MayHaveTakenEffect(const Aws::S3::S3Error& error);
  Result<std::shared_ptr<Aws::S3::S3Client>> ClientFor(const std::string& bucket);
  void LearnRegion(const Aws::S3::S3Error& error, const std::string& bucket);
  // Gives the error unless another try is worthwhile.
  Status WaitToRetry(const Aws::S3::S3Error& error, const std::string& location,
                     const Aws::S3::S3Client& used, int tries);
  Failure FailureOf(const Aws::S3::S3Error& error, const std::string& location) const;

  SettingsSource settings_;
  Context context_;
  Properties first_settings_;
  std::shared_ptr<Aws::Auth::AWSCredentialsProvider> credentials_;
  Aws::S3::S3ClientConfiguration configuration_{
      Aws::Client::ClientConfigurationInitValues{.shouldDisableIMDS = true}};

  std::mutex mutex_;
  std::map<std::string, std::string> region_of_bucket_;
  std::map<std::string, std::shared_ptr<Aws::S3::S3Client>> client_of_region_;
  std::counting_semaphore<kMostRequests> in_flight_{kMostRequests};
  std::atomic<int64_t> requests_ = 0;
  std::atomic<bool> was_used_ = false;
};

}  // namespace bergy
