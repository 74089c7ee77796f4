// Google Cloud Storage: its locations and settings, for Arrow's file system.
#include <arrow/filesystem/gcsfs.h>

#include "base/text.h"
#include "cloud/arrow_store.h"
#include "cloud/stores.h"

namespace bergy {
namespace {

arrow::Result<FileSystemPtr> ConnectToGcs(const Properties& settings, const std::string& /*account*/) {
  // The SDK checks this between pauses. Three of them take 7 to 14 s, and a fourth would add up to 16 s.
  constexpr double kPatienceSeconds = 6;
  const std::string token = FirstOf(settings, {"gcs.oauth2.token"});
  arrow::fs::GcsOptions options = Lower(FirstOf(settings, {"gcs.no-auth"})) == "true"
                                      ? arrow::fs::GcsOptions::Anonymous()
                                      : arrow::fs::GcsOptions::Defaults();
  // The server says when it has expired.
  if (!token.empty())
    options = arrow::fs::GcsOptions::FromAccessToken(
        token, std::chrono::system_clock::now() + std::chrono::years(1));
  if (const std::string host = FirstOf(settings, {"gcs.service.host"}); !host.empty())
    std::tie(options.scheme, options.endpoint_override) = SchemeAndHost(host);
  if (const std::string project = FirstOf(settings, {"gcs.project-id"}); !project.empty())
    options.project_id = project;
  options.retry_limit_seconds = kPatienceSeconds;
  return arrow::fs::GcsFileSystem::Make(options);
}

}  // namespace

std::shared_ptr<ObjectStore> OpenGcs(SettingsSource settings, Context context) {
  const auto split = [](const std::string& location) {
    return std::pair(location.substr(location.find("://") + 3), std::string());
  };
  return MakeArrowStore(
      {split, ConnectToGcs, "gcs.oauth2.token or GOOGLE_APPLICATION_CREDENTIALS, and gcs.service.host",
       /*asks_size_to_seek=*/true},
      std::move(settings), std::move(context));
}

}  // namespace bergy
