#include "server/access.h"

#include <fcntl.h>
#include <openssl/sha.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/json_members.h"
#include "base/text.h"
#include "base/tokens.h"
#include "base/world.h"
#include "storage/descriptor.h"
#include "storage/location.h"

namespace bergy {
namespace {

struct StoredPrincipal {
  Principal principal;
  std::string secret_hash;
};

Result<Caller> CallerOf(const StoredPrincipal& stored) {
  const Principal& principal = stored.principal;
  Caller caller{principal.name, stored.secret_hash};
  for (const auto& [spaces, right] : {std::pair{&principal.read, Right::kRead},
                                      {&principal.write, Right::kWrite},
                                      {&principal.admin, Right::kAdmin}}) {
    for (const std::string& space : *spaces)
      caller.grants.emplace_back(space == "*" ? Namespace() : TRY(ParseDottedName(space)), right);
  }
  return caller;
}

Result<std::vector<StoredPrincipal>> ParsePrincipals(std::string_view text) {
  // An editor may have put a byte order mark there.
  const Json json = TRY(ParseJson(text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0)));
  JsonMembers members(json, "the access file");
  if (members.Int("bergy-access-version") > 1) return Unsupported("it is of a later version of bergy");
  std::vector<StoredPrincipal> all;
  for (const Json& each : members.Array("principals")) {
    JsonMembers own(each, "a principal");
    all.push_back(
        {{own.String("name"), own.StringList("read"), own.StringList("write"), own.StringList("admin")},
         own.String("secret-sha256")});
    TRY(own.status());
    if (const Json rest = own.Unread(); !rest.keys.empty())
      return Invalid("a principal has no member {}", Excerpt(rest.keys[0]));
  }
  TRY(members.status());
  return all;
}

Result<std::vector<StoredPrincipal>> ReadPrincipals(const std::string& path) {
  return At(path, ParsePrincipals(TRY(ReadWhole(*MakeLocalStorage(false), path))));
}

// A server never sees half of the file, and only its owner can read it.
Status WritePrincipals(const std::string& path, std::span<const StoredPrincipal> all) {
  std::string text = R"({"bergy-access-version":1,"principals":[)";
  for (const auto& [principal, hash] : all) {
    text += text.ends_with('[') ? "\n" : ",\n";
    AppendJson(text, Json::Object()
                         .Set("name", principal.name)
                         .Set("read", ToJson(principal.read))
                         .Set("write", ToJson(principal.write))
                         .Set("admin", ToJson(principal.admin))
                         .Set("secret-sha256", hash));
  }
  std::string draft = path + ".XXXXXX";
  const int fd = mkstemp(draft.data());
  if (fd < 0) return SystemFailure("write", path);
  close(fd);
  const Status written = Descriptor::Open(draft, O_WRONLY).and_then([&](const Descriptor& file) -> Status {
    TRY(file.WriteAt(0, text + "\n]}\n"));
    return fsync(file.fd()) == 0 && rename(draft.c_str(), path.c_str()) == 0 ? Status()
                                                                             : SystemFailure("write", path);
  });
  if (!written) unlink(draft.c_str());
  return written;
}

Status EditPrincipals(const std::string& given,
                      const std::function<Status(std::vector<StoredPrincipal>&)>& edit) {
  const std::string path = CanonicalLocation(given);
  const std::shared_ptr<void> turn =
      MakeLocalStorage(false)->TakeTurn(std::string(ParentOf(path)), [](int64_t) { return true; });
  Result<std::vector<StoredPrincipal>> all = ReadPrincipals(path);
  if (FailedWith(all, ErrorKind::kNotFound)) all.emplace();
  std::vector<StoredPrincipal> edited = TRY(std::move(all));
  TRY(edit(edited));
  return WritePrincipals(path, edited);
}

const std::string& NameOfStored(const StoredPrincipal& stored) { return stored.principal.name; }

bool StartsWith(const Namespace& space, const Namespace& start) {
  return start.size() <= space.size() && std::equal(start.begin(), start.end(), space.begin());
}

}  // namespace

bool Caller::May(Right right, const Namespace& space) const {
  return std::ranges::any_of(
      grants, [&](const auto& grant) { return grant.second >= right && StartsWith(space, grant.first); });
}

bool Caller::Sees(const Namespace& space) const {
  return May(Right::kRead, space) ||
         std::ranges::any_of(grants, [&](const auto& grant) { return StartsWith(grant.first, space); });
}

Status Caller::RequireSight(const Namespace& space) const {
  return Sees(space) ? Status() : Require(Right::kRead, space);
}

Status Caller::Require(Right right, const Namespace& space) const {
  constexpr std::array kRights = {"read", "write", "admin"};
  if (May(right, space)) return {};
  return Denied("{} lacks the right {} on namespace {}", name, kRights.at(static_cast<size_t>(right)),
                Join(space, "."));
}

std::string NewSecret() { return "bergy_" + ToHex(RandomBytes(32)); }

std::string HashOfSecret(std::string_view secret) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> hash{};
  SHA256(reinterpret_cast<const unsigned char*>(secret.data()), secret.size(), hash.data());
  return Lower(ToHex({reinterpret_cast<const char*>(hash.data()), hash.size()}));
}

Result<std::shared_ptr<const Callers>> AccessFile::Current() {
  struct stat facts{};
  if (stat(path_.c_str(), &facts) != 0) return SystemFailure("read", path_);
  const std::array<int64_t, 4> version = {static_cast<int64_t>(facts.st_ino), facts.st_size,
                                          facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec};
  const std::scoped_lock lock(mutex_);
  if (version == version_) return callers_;
  Callers callers;
  for (const StoredPrincipal& stored : TRY(ReadPrincipals(path_)))
    callers.push_back(std::make_shared<const Caller>(TRY(At(path_, CallerOf(stored)))));
  version_ = version;
  return callers_ = std::make_shared<const Callers>(std::move(callers));
}

Result<std::string> GrantAccess(const std::string& access_file, const Principal& principal,
                                bool renews_secret) {
  // Clients are given "name:secret".
  const auto is_plain = [](char c) {
    return IsLetter(c) || IsDigit(c) || std::string_view("_-.@").contains(c);
  };
  if (principal.name.empty() || !std::ranges::all_of(principal.name, is_plain))
    return Invalid("a principal's name has letters, digits and _-.@ only, unlike {}",
                   Excerpt(principal.name));
  TRY(CallerOf({principal}));
  std::string secret;
  TRY(EditPrincipals(access_file, [&](std::vector<StoredPrincipal>& all) {
    const auto found = std::ranges::find(all, principal.name, NameOfStored);
    StoredPrincipal& stored = found == all.end() ? all.emplace_back() : *found;
    stored.principal = principal;
    if (renews_secret || stored.secret_hash.empty()) stored.secret_hash = HashOfSecret(secret = NewSecret());
    return Status();
  }));
  return secret;
}

Status RevokeAccess(const std::string& access_file, std::string_view name) {
  return EditPrincipals(access_file, [&](std::vector<StoredPrincipal>& all) {
    const bool was_there =
        std::erase_if(all, [&](const StoredPrincipal& each) { return NameOfStored(each) == name; }) > 0;
    return was_there ? Status() : NotFound("{} has no principal {}", access_file, name);
  });
}

Result<std::vector<Principal>> ListAccess(const std::string& access_file) {
  std::vector<Principal> principals;
  for (const StoredPrincipal& stored : TRY(ReadPrincipals(access_file)))
    principals.push_back(stored.principal);
  return principals;
}

}  // namespace bergy
