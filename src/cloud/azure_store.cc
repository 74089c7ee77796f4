// Azure's storage: its locations and settings, for Arrow's file system.
#include <arrow/filesystem/azurefs.h>

#include "base/text.h"
#include "cloud/arrow_store.h"
#include "cloud/stores.h"
#include "storage/location.h"

namespace bergy {
namespace {

// abfss://container@account.dfs.core.windows.net/key, or with only a container.
std::pair<std::string, std::string> SplitAzure(const std::string& location) {
  const std::string_view authority = BucketOf(location);
  const size_t at = std::min(authority.find('@'), authority.size());
  return {CanonicalLocation(std::format("az://{}/{}", authority.substr(0, at), KeyInBucket(location)))
              .substr(std::string_view("az://").size()),
          std::string(authority.substr(std::min(at + 1, authority.size())))};
}

arrow::Status ChooseAzureCredential(arrow::fs::AzureOptions& options, const Properties& settings,
                                    const std::string& host) {
  const std::string key = FirstOf(settings, {"adls.account-key", "adls.auth.shared-key.account.key"});
  const std::string signature = FirstOf(
      settings, {"adls.sas-token." + host, "adls.sas-token." + options.account_name, "adls.sas-token"});
  const std::string secret = FirstOf(settings, {"adls.client-secret"});
  if (!signature.empty())
    return options.ConfigureSASCredential(signature.starts_with('?') ? signature : "?" + signature);
  if (!key.empty()) return options.ConfigureAccountKeyCredential(key);
  if (!secret.empty())
    return options.ConfigureClientSecretCredential(FirstOf(settings, {"adls.tenant-id"}),
                                                   FirstOf(settings, {"adls.client-id"}), secret);
  return options.ConfigureDefaultCredential();
}

arrow::Result<FileSystemPtr> ConnectToAzure(Properties settings, const std::string& host) {
  const std::string account = host.substr(0, host.find('.'));
  const std::map<std::string, std::string> names = {{"AccountName", "adls.account-name"},
                                                    {"AccountKey", "adls.account-key"},
                                                    {"SharedAccessSignature", "adls.sas-token"},
                                                    {"BlobEndpoint", "adls.blob-endpoint"}};
  for (const std::string& part :
       Split(FirstOf(settings, {"adls.connection-string." + account, "adls.connection-string"}), ';')) {
    const auto name = names.find(part.substr(0, part.find('=')));
    if (name != names.end()) settings.emplace(name->second, part.substr(part.find('=') + 1));
  }
  arrow::fs::AzureOptions options;
  options.account_name = account.empty()
                             ? FirstOf(settings, {"adls.account-name", "adls.auth.shared-key.account.name"})
                             : account;
  if (options.account_name.empty()) return arrow::Status::Invalid("the location names no account");
  if (const size_t domain = host.find(".core."); domain != std::string::npos) {
    options.blob_storage_authority = ".blob" + host.substr(domain);
    options.dfs_storage_authority = ".dfs" + host.substr(domain);
  }
  if (const std::string endpoint = FirstOf(settings, {"adls.blob-endpoint"});
      !endpoint.empty() && !endpoint.contains(".blob.")) {
    std::tie(options.blob_storage_scheme, options.blob_storage_authority) = SchemeAndHost(endpoint);
    std::tie(options.dfs_storage_scheme, options.dfs_storage_authority) = SchemeAndHost(endpoint);
  }
  for (const auto& [key, value] : {std::pair{"adls.blob-storage-authority", &options.blob_storage_authority},
                                   {"adls.dfs-storage-authority", &options.dfs_storage_authority},
                                   {"adls.blob-storage-scheme", &options.blob_storage_scheme},
                                   {"adls.dfs-storage-scheme", &options.dfs_storage_scheme}}) {
    if (settings.contains(key)) *value = settings.at(key);
  }
  ARROW_RETURN_NOT_OK(ChooseAzureCredential(options, settings, host));
  return arrow::fs::AzureFileSystem::Make(options);
}

}  // namespace

std::shared_ptr<ObjectStore> OpenAzure(SettingsSource settings, Context context) {
  return MakeArrowStore(
      {SplitAzure, ConnectToAzure,
       "adls.account-name, adls.account-key or adls.sas-token, and adls.blob-storage-authority"},
      std::move(settings), std::move(context));
}

}  // namespace bergy
