#include <aws/core/utils/HashingUtils.h>
#include <aws/core/utils/StringUtils.h>
#include <aws/s3/model/DeleteObjectRequest.h>
#include <aws/s3/model/DeleteObjectsRequest.h>
#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/HeadObjectRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>

#include <ranges>

#include "base/text.h"
#include "cloud/s3_upload.h"
#include "cloud/stores.h"

namespace bergy {
namespace {

namespace s3 = Aws::S3::Model;
using Aws::S3::S3Client;

std::string KeyTextOf(std::string_view location) { return std::string(KeyInBucket(location)); }

class SdkS3Store final : public S3Store {
 public:
  explicit SdkS3Store(std::shared_ptr<S3Access> access) : access_(std::move(access)) {}

  Result<Fetched> Get(const std::string& location, int64_t offset, int64_t length) override {
    if (KeyInBucket(location).empty()) return NotFound("{} is a bucket, and no file", location);
    const std::string range = std::format("bytes={}-{}", offset, offset + length - 1);
    auto result = access_->Send(
        &S3Client::GetObject, s3::GetObjectRequest().WithKey(KeyTextOf(location)).WithRange(range), location);
    // An empty object has no range at all.
    if (FailedWith(result, ErrorKind::kCorrupt) && offset == 0) return Fetched{"", 0};
    const s3::GetObjectResult object = TRY(std::move(result));
    Fetched fetched{TRY(BodyOf(object, location))};
    const std::string& given = object.GetContentRange();
    fetched.size =
        ParseNumber<int64_t>(given.substr(given.rfind('/') + 1)).value_or(std::ssize(fetched.bytes));
    // A server may ignore the range.
    if (given.empty()) fetched.bytes = fetched.bytes.substr(std::min(offset, *fetched.size), length);
    return fetched;
  }

  Result<int64_t> Size(const std::string& location) override {
    if (KeyInBucket(location).empty()) return NotFound("{} is a bucket, and no file", location);
    return TRY(access_->Send(&S3Client::HeadObject, s3::HeadObjectRequest().WithKey(KeyTextOf(location)),
                             location))
        .GetContentLength();
  }

  Result<std::unique_ptr<OutputFile>> Upload(const std::string& location) override {
    return UploadToS3(access_, location);
  }

  Status Delete(std::span<const std::string> locations) override {
    constexpr int kKeysAtOnce = 1000;
    for (const auto some : locations | std::views::chunk(kKeysAtOnce)) {
      for (const std::string& location : TRY(DeleteTogether(some))) {
        const auto done = access_->Send(&S3Client::DeleteObject,
                                        s3::DeleteObjectRequest().WithKey(KeyTextOf(location)), location);
        if (!done && !FailedWith(done, ErrorKind::kNotFound)) return Failure(done.error());
      }
    }
    return {};
  }

  Result<std::vector<ListedFile>> List(const std::string& folder) override {
    const std::string start = JoinPath(folder, "");
    const std::string prefix = KeyTextOf(start);
    std::vector<ListedFile> files;
    // XML cannot carry every key.
    for (auto request = s3::ListObjectsV2Request().WithPrefix(prefix).WithEncodingType(s3::EncodingType::url);
         ;) {
      const s3::ListObjectsV2Result page = TRY(access_->Send(&S3Client::ListObjectsV2, request, folder));
      for (const s3::Object& object : page.GetContents()) {
        const std::string key = page.GetEncodingType() == s3::EncodingType::url
                                    ? Aws::Utils::StringUtils::URLDecode(object.GetKey().c_str())
                                    : object.GetKey();
        // Hadoop marks a folder by an empty object with a slash at its end.
        if (key.ends_with('/') || !key.starts_with(prefix)) continue;
        files.push_back(
            {start + key.substr(prefix.size()), object.GetSize(), object.GetLastModified().Millis()});
      }
      if (!page.GetIsTruncated()) return files;
      const std::string& token = page.GetNextContinuationToken();
      if (token.empty() || token == request.GetContinuationToken())
        return IoError("{}: the listing is cut short, and does not say how it goes on", folder);
      request.SetContinuationToken(token);
    }
  }

  Result<VersionedObject> GetVersion(const std::string& location) override {
    auto result =
        access_->Send(&S3Client::GetObject, s3::GetObjectRequest().WithKey(KeyTextOf(location)), location);
    if (FailedWith(result, ErrorKind::kNotFound)) return VersionedObject();
    const s3::GetObjectResult object = TRY(std::move(result));
    if (object.GetETag().empty()) return Unsupported("{}: the store gives no ETag", location);
    return VersionedObject{TRY(BodyOf(object, location)), object.GetETag()};
  }

  Result<bool> PutIf(const std::string& location, std::string_view bytes,
                     const std::string& version) override {
    s3::PutObjectRequest request = PutRequestOf(*access_, location, std::string(bytes));
    if (version.empty()) request.SetIfNoneMatch("*");
    if (!version.empty()) request.SetIfMatch(version);
    bool was_repeated = false;
    const auto result = access_->Send(&S3Client::PutObject, std::move(request), location, &was_repeated);
    if (result) return true;
    // What came first may have been our own earlier try.
    if (was_repeated)
      return CommitUnknown("{}", FailedWith(result, ErrorKind::kConflict)
                                     ? location + ": the store's answer was lost"
                                     : result.error().message);
    if (FailedWith(result, ErrorKind::kConflict) || FailedWith(result, ErrorKind::kNotFound)) return false;
    return Failure(result.error());
  }

  Traffic traffic() const override { return {access_->requests(), bytes_}; }

 private:
  Result<std::string> BodyOf(const s3::GetObjectResult& object, const std::string& location) {
    std::ostringstream body;
    body << object.GetBody().rdbuf();
    std::string bytes = std::move(body).str();
    bytes_ += std::ssize(bytes);
    if (std::ssize(bytes) < object.GetContentLength())
      return IoError("{}: the answer was cut short", location);
    return bytes;
  }

  // Gives those that are left. Alone, each is tried again as any request is, and has an error of its own.
  Result<std::vector<std::string>> DeleteTogether(std::span<const std::string> locations) {
    std::vector<std::string> left;
    s3::Delete list;
    for (const std::string& location : locations) {
      if (std::ranges::any_of(location, [](unsigned char c) { return c < ' '; })) {
        left.push_back(location);  // XML would refuse or alter it.
      } else {
        list.AddObjects(s3::ObjectIdentifier().WithKey(KeyTextOf(location)));
      }
    }
    if (list.GetObjects().size() < 2) return std::vector(std::from_range, locations);
    auto request = s3::DeleteObjectsRequest().WithDelete(list.WithQuiet(true));
    // Older stores want this, which the SDK no longer sends.
    using Aws::Utils::HashingUtils;
    request.SetAdditionalCustomHeaderValue(
        "content-md5", HashingUtils::Base64Encode(HashingUtils::CalculateMD5(request.SerializePayload())));
    const auto result = access_->Send(&S3Client::DeleteObjects, request, locations[0]);
    // Some look-alikes delete only one at a time.
    if (FailedWith(result, ErrorKind::kUnsupported)) return std::vector(std::from_range, locations);
    if (!result) return Failure(result.error());
    for (const s3::Error& error : result->GetErrors()) {
      if (error.GetCode() == "NoSuchKey") continue;
      const auto failed = std::ranges::find(locations, error.GetKey(), KeyInBucket);
      if (failed == locations.end()) return std::vector(std::from_range, locations);
      left.push_back(*failed);
    }
    return left;
  }

  std::shared_ptr<S3Access> access_;
  std::atomic<int64_t> bytes_ = 0;
};

}  // namespace

bool IsS3Location(std::string_view location) {
  return std::ranges::contains(std::array<std::string_view, 3>{"s3", "s3a", "s3n"},
                               Lower(SchemeOf(location)));
}

Result<std::shared_ptr<S3Store>> OpenS3(const SettingsSource& settings, const Context& context) {
  return std::make_shared<SdkS3Store>(TRY(S3Access::Make(settings, context)));
}

}  // namespace bergy
