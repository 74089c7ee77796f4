#include "cloud/s3_upload.h"

#include <aws/core/utils/HashingUtils.h>
#include <aws/s3/model/AbortMultipartUploadRequest.h>
#include <aws/s3/model/CompleteMultipartUploadRequest.h>
#include <aws/s3/model/CreateMultipartUploadRequest.h>
#include <aws/s3/model/HeadObjectRequest.h>
#include <aws/s3/model/UploadPartRequest.h>

#include <algorithm>
#include <deque>
#include <future>
#include <ranges>

#include "base/text.h"
#include "base/world.h"

namespace bergy {
namespace {

namespace s3 = Aws::S3::Model;
using Aws::S3::S3Client;

// Tells the object of an upload from an earlier one in its place.
constexpr const char* kMarkKey = "bergy-upload";

template <typename Request>
Request WithBody(Request request, std::string bytes) {
  using Aws::Utils::HashingUtils;
  request.SetContentMD5(HashingUtils::Base64Encode(HashingUtils::CalculateMD5(bytes)));
  request.SetContentLength(std::ssize(bytes));
  request.SetBody(std::make_shared<std::stringstream>(std::move(bytes)));
  return request;
}

template <typename Request>
Request ForNewObject(Request request, const S3Access& access, const std::string& location) {
  request.SetKey(std::string(KeyInBucket(location)));
  request.SetContentType("application/octet-stream");
  const std::string encryption = Lower(FirstOf(access.settings(), {"s3.sse.type"}));
  if (encryption == "s3") request.SetServerSideEncryption(s3::ServerSideEncryption::AES256);
  if (encryption == "kms") request.SetServerSideEncryption(s3::ServerSideEncryption::aws_kms);
  if (const std::string key = FirstOf(access.settings(), {"s3.sse.key"}); encryption == "kms" && !key.empty())
    request.SetSSEKMSKeyId(key);
  return request;
}

class S3Upload final : public OutputFile {
 public:
  S3Upload(std::shared_ptr<S3Access> access, std::string location)
      : access_(std::move(access)), location_(std::move(location)), key_(KeyInBucket(location_)) {}
  S3Upload(const S3Upload&) = delete;
  S3Upload& operator=(const S3Upload&) = delete;

  // Parts that are left behind are charged for.
  ~S3Upload() override {
    sending_.clear();
    if (upload_id_.empty()) return;
    std::ignore =
        access_->Send(&S3Client::AbortMultipartUpload,
                      s3::AbortMultipartUploadRequest().WithKey(key_).WithUploadId(upload_id_), location_);
  }

  Status Write(std::string_view bytes) override {
    // Some look-alikes want all parts of one size. Ten thousand of these make 84 GB.
    constexpr size_t kPartBytes = 8 << 20;
    while (!bytes.empty()) {
      if (buffer_.size() == kPartBytes) TRY(SendPart());
      const std::string_view some = bytes.substr(0, kPartBytes - buffer_.size());
      buffer_ += some;
      bytes.remove_prefix(some.size());
    }
    return {};
  }

  Status Close() override {
    if (upload_id_.empty()) {
      TRY(access_->Send(&S3Client::PutObject, PutRequestOf(*access_, location_, std::move(buffer_)),
                        location_));
      return {};
    }
    TRY(SendPart());
    TRY(AwaitParts(0));
    const auto request = s3::CompleteMultipartUploadRequest()
                             .WithKey(key_)
                             .WithUploadId(upload_id_)
                             .WithMultipartUpload(sent_);
    auto completed = access_->Send(&S3Client::CompleteMultipartUpload, request, location_);
    // Its status is sent before the work is done, and so proves nothing.
    if (completed && completed->GetETag().empty())
      completed = IoError("{}: the store does not say that the upload is complete", location_);
    // The upload is gone if an earlier try completed it, and libcurl repeats a request without saying so.
    if (!completed) {
      const auto head =
          access_->Send(&S3Client::HeadObject, s3::HeadObjectRequest().WithKey(key_), location_);
      // Some look-alikes change the case of the key.
      if (!head || !std::ranges::contains(std::views::values(head->GetMetadata()), mark_))
        return Failure(completed.error());
    }
    upload_id_.clear();
    return {};
  }

 private:
  Status SendPart() {
    if (upload_id_.empty()) {
      auto request = ForNewObject(s3::CreateMultipartUploadRequest(), *access_, location_);
      request.AddMetadata(kMarkKey, mark_);
      upload_id_ = TRY(access_->Send(&S3Client::CreateMultipartUpload, request, location_)).GetUploadId();
    }
    TRY(AwaitParts(1));
    sending_.push_back(std::async(
        std::launch::async,
        [this, number = ++parts_, bytes = std::exchange(buffer_, {})]() mutable -> Result<s3::CompletedPart> {
          auto request =
              WithBody(s3::UploadPartRequest().WithKey(key_).WithUploadId(upload_id_).WithPartNumber(number),
                       std::move(bytes));
          const std::string tag =
              TRY(access_->Send(&S3Client::UploadPart, std::move(request), location_)).GetETag();
          return s3::CompletedPart().WithPartNumber(number).WithETag(tag);
        }));
    return {};
  }

  Status AwaitParts(size_t most_left) {
    while (sending_.size() > most_left) {
      Result<s3::CompletedPart> part = sending_.front().get();
      sending_.pop_front();
      sent_.AddParts(TRY(std::move(part)));
    }
    return {};
  }

  std::shared_ptr<S3Access> access_;
  std::string location_;
  std::string key_;
  std::string buffer_;
  std::string upload_id_;
  std::string mark_ = RandomUuid();
  int parts_ = 0;
  s3::CompletedMultipartUpload sent_;
  std::deque<std::future<Result<s3::CompletedPart>>> sending_;
};

}  // namespace

s3::PutObjectRequest PutRequestOf(const S3Access& access, const std::string& location, std::string bytes) {
  return WithBody(ForNewObject(s3::PutObjectRequest(), access, location), std::move(bytes));
}

std::unique_ptr<OutputFile> UploadToS3(std::shared_ptr<S3Access> access, std::string location) {
  return std::make_unique<S3Upload>(std::move(access), std::move(location));
}

}  // namespace bergy
