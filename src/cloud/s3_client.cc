#include "cloud/s3_client.h"

#include <aws/core/auth/AWSCredentialsProvider.h>
#include <aws/core/client/DefaultRetryStrategy.h>

#include <cstdlib>

#include "base/http.h"
#include "base/secrets.h"
#include "base/text.h"
#include "cloud/aws.h"

namespace bergy {
namespace {

int StatusOfS3(const Aws::S3::S3Error& error) { return static_cast<int>(error.GetResponseCode()); }

// With curl's codes for a name that is unknown, a connection that is refused, and a handshake that fails.
bool NeverArrived(const Aws::S3::S3Error& error) {
  return std::ranges::any_of(
      std::array{"curlCode: 6,", "curlCode: 7,", "curlCode: 35,", "curlCode: 60,", "curlCode: 77,"},
      [&](const char* code) { return error.GetMessage().starts_with(code); });
}

bool IsBrokenConnection(const Aws::S3::S3Error& error) {
  return error.GetErrorType() == Aws::S3::S3Errors::NETWORK_CONNECTION;
}

// A request that takes long is answered with 200 at once, and its body then has an error, or breaks off.
// The SDK may then tell neither the status nor the code.
bool FailedAfterItsStatus(const Aws::S3::S3Error& error) {
  return StatusOfS3(error) == 200 || error.GetExceptionName() == "Xml Parse Error" ||
         error.GetMessage() == "Error in body of the response";
}

// The SDK knows most such codes. It also says so once it has set its clock by the server's.
bool MayPass(const Aws::S3::S3Error& error) {
  const std::string& code = error.GetExceptionName();
  return error.ShouldRetry() || IsServerFault(StatusOfS3(error)) || StatusOfS3(error) == kTooManyRequests ||
         FailedAfterItsStatus(error) || code == "ConditionalRequestConflict" || code == "OperationAborted" ||
         code == "RequestTimeout";
}

// Without the SDK's complaint that it does not know the error's code.
std::string ReasonOfS3(const Aws::S3::S3Error& error) {
  constexpr std::string_view kMark = " Message: ";
  const size_t mark = error.GetMessage().find(kMark);
  return error.GetMessage().substr(mark == std::string::npos ? 0 : mark + kMark.size());
}

Status RefuseUnsupportedSettings(const Properties& settings) {
  TRY(At("s3.endpoint", RefuseSecretIn(FirstOf(settings, {"s3.endpoint"}))));
  if (Lower(FirstOf(settings, {"s3.remote-signing-enabled"})) == "true" ||
      !FirstOf(settings, {"s3.signer"}).empty())
    return Unsupported(
        "remote signing of S3 requests is not supported; have the catalog vend credentials, or give your "
        "own");
  const std::string encryption = Lower(FirstOf(settings, {"s3.sse.type"}));
  if (!encryption.empty() && encryption != "none" && encryption != "s3" && encryption != "kms")
    return Unsupported("s3.sse.type={} is not supported; none, s3 and kms are", encryption);
  return {};
}

}  // namespace

Result<std::shared_ptr<S3Access>> S3Access::Make(SettingsSource settings, Context context) {
  const Properties now = TRY(settings());
  TRY(RefuseUnsupportedSettings(now));
  auto credentials = TRY(AwsCredentialsFor("s3", settings));
  std::shared_ptr<S3Access> access(new S3Access(std::move(settings), std::move(context)));
  access->first_settings_ = now;
  access->credentials_ = std::move(credentials);
  Aws::S3::S3ClientConfiguration& configuration = access->configuration_;
  const std::string region = AwsRegionFor("s3", now);
  configuration.region = region.empty() ? "us-east-1" : region;
  configuration.endpointOverride = FirstOf(now, {"s3.endpoint"});
  for (const char* variable : {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}) {
    if (const char* url = std::getenv(variable); url != nullptr && configuration.endpointOverride.empty())
      configuration.endpointOverride = url;
  }
  const std::string path_style = Lower(FirstOf(now, {"s3.path-style-access"}));
  configuration.useVirtualAddressing =
      Lower(FirstOf(now, {"s3.force-virtual-addressing"})) == "true" ||
      (path_style.empty() ? configuration.endpointOverride.empty() : path_style != "true");
  configuration.connectTimeoutMs = TRY(MillisOfSetting(now, "s3.connect-timeout", 2));
  configuration.requestTimeoutMs = TRY(MillisOfSetting(now, "s3.request-timeout", 8));
  configuration.caFile = CertificateFile(now);
  configuration.allowSystemProxy = true;
  if (const Aws::Http::URI proxy(FirstOf(now, {"s3.proxy-uri"})); !proxy.GetAuthority().empty()) {
    std::tie(configuration.proxyScheme, configuration.proxyHost, configuration.proxyPort) =
        std::tuple(proxy.GetScheme(), proxy.GetAuthority(), proxy.GetPort());
  }
  configuration.maxConnections = kMostRequests;
  configuration.disableExpectHeader = true;
  configuration.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(0);
  // Many look-alikes refuse the newer checksums. Uploads have an MD5 instead.
  configuration.checksumConfig = {Aws::Client::RequestChecksumCalculation::WHEN_REQUIRED,
                                  Aws::Client::ResponseChecksumValidation::WHEN_REQUIRED};
  configuration.payloadSigningPolicy = Aws::Client::AWSAuthV4Signer::PayloadSigningPolicy::Never;
  return access;
}

Result<std::shared_ptr<Aws::S3::S3Client>> S3Access::ClientFor(const std::string& bucket) {
  TRY(settings_());  // The SDK could not tell why credentials were not renewed.
  const std::scoped_lock lock(mutex_);
  const std::string& region = region_of_bucket_.try_emplace(bucket, configuration_.region).first->second;
  std::shared_ptr<Aws::S3::S3Client>& client = client_of_region_[region];
  if (!client) {
    Aws::S3::S3ClientConfiguration configuration = configuration_;
    configuration.region = region;
    client = std::make_shared<Aws::S3::S3Client>(credentials_, nullptr, configuration);
  }
  return client;
}

bool S3Access::MayHaveTakenEffect(const Aws::S3::S3Error& error) {
  if (IsBrokenConnection(error)) return !NeverArrived(error);
  return FailedAfterItsStatus(error) ||
         (IsServerFault(StatusOfS3(error)) && error.GetExceptionName() != "SlowDown");
}

void S3Access::LearnRegion(const Aws::S3::S3Error& error, const std::string& bucket) {
  const auto header = error.GetResponseHeaders().find("x-amz-bucket-region");
  if (header == error.GetResponseHeaders().end() ||
      (StatusOfS3(error) / 100 != 3 && StatusOfS3(error) != 400))
    return;
  const std::scoped_lock lock(mutex_);
  region_of_bucket_[bucket] = header->second;
}

Status S3Access::WaitToRetry(const Aws::S3::S3Error& error, const std::string& location,
                             const Aws::S3::S3Client& used, int tries) {
  constexpr int kTriesWhenBusy = 9;
  constexpr int kTriesWhenUnreachable = 3;
  const std::string bucket(BucketOf(location));
  LearnRegion(error, bucket);
  if (tries < kTriesWhenBusy && TRY(ClientFor(bucket)).get() != &used) return {};
  const bool was_silent = error.GetMessage().starts_with("curlCode: 28,");
  if (IsBrokenConnection(error) ? tries < (was_silent ? 2 : kTriesWhenUnreachable)
                                : MayPass(error) && tries < kTriesWhenBusy)
    return BackOff(tries, context_);
  return FailureOf(error, location);
}

// The server's own message is left out where it may quote the request, and with it a token.
Failure S3Access::FailureOf(const Aws::S3::S3Error& error, const std::string& location) const {
  const std::string& code = error.GetExceptionName();
  const int status = StatusOfS3(error);
  if (IsBrokenConnection(error)) {
    const bool is_certificate =
        error.GetMessage().starts_with("curlCode: 60,") || error.GetMessage().starts_with("curlCode: 77,");
    return IoError(
        "{}: cannot reach {} ({}); check {}", location,
        configuration_.endpointOverride.empty() ? "S3" : WithoutCredentials(configuration_.endpointOverride),
        error.GetMessage(), is_certificate ? "ssl.cabundle" : "s3.endpoint and s3.request-timeout");
  }
  if (FailedAfterItsStatus(error))
    return IoError("{}: the store began to answer, and then failed ({})", location, ReasonOfS3(error));
  if (code == "NoSuchBucket")
    return IoError("{}: there is no bucket {}; check the name, and s3.endpoint", location,
                   BucketOf(location));
  if (status == 404) return NotFound("{}: no such object", location);
  if (status == 412) return Conflict("{}: another writer came first", location);
  if (status == 416) return Corrupt("{} is shorter than expected", location);
  if (status == 501)
    return Unsupported("{}: the store does not implement this request ({})", location, ReasonOfS3(error));
  if (status == 301 || code == "AuthorizationHeaderMalformed")
    return IoError("{}: the bucket is in another region; check s3.region", location);
  if (code == "RequestTimeTooSkewed")
    return IoError("{}: this machine's clock is too far from the store's", location);
  if (status == 401 || status == 403 || code.contains("Token")) {
    return IoError(
        "{}: access is refused ({}); check s3.access-key-id, s3.secret-access-key and s3.session-token, or "
        "the AWS profile, and their rights",
        location, code.empty() ? std::to_string(status) : code);
  }
  return IoError("{}: S3 answers {} {}: {}", location, status, code, ReasonOfS3(error));
}

}  // namespace bergy
