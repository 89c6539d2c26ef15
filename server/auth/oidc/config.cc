#include "server/auth/oidc/config.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/http/url.h"
#include "base/status.h"
#include "base/strings.h"
#include "base/yaml_fields.h"
#include "storage/workspace.h"

namespace tocsin::server {
namespace {

absl::StatusOr<OidcConfig::RoleMapping> ReadRoleMapping(const YamlNode& node) {
  RETURN_IF_ERROR(node.CheckKeys({"group", "email", "role", "workspace"}));
  const bool by_group = node["group"].present();
  if (by_group == node["email"].present()) return node.Error("give either group or email");
  ASSIGN_OR_RETURN(const std::string name, ReadName(node[by_group ? "group" : "email"]));
  ASSIGN_OR_RETURN(const std::string role_name, node["role"].String());
  const absl::StatusOr<Role> role = ParseRole(NormalWord(role_name));
  RETURN_IF_ERROR(node["role"].Locate(role.status()));
  ASSIGN_OR_RETURN(const std::string workspace, node["workspace"].StringOr(kDefaultWorkspace));
  if (workspace != kEveryWorkspace) {
    RETURN_IF_ERROR(node["workspace"].Locate(CheckWorkspaceName(workspace)));
  }
  return OidcConfig::RoleMapping{
      by_group ? fmt::format("group:{}", Trim(name)) : "email:" + ToLower(Trim(name)),
      {*role, workspace}};
}

}  // namespace

bool IsProtectedUrl(const std::string& url) {
  const std::optional<http::UrlParts> parts = http::SplitHttpUrl(url);
  if (!parts) return false;
  return parts->scheme == "https" ||
         std::ranges::any_of(KeyList{"localhost", "127.0.0.1", "[::1]"}, [&](std::string_view own) {
           std::string_view rest = parts->host;
           return TakePrefix(rest, own) && (rest.empty() || rest.starts_with(':'));
         });
}

std::vector<Grant> OidcConfig::GrantsFor(const std::vector<std::string>& memberships) const {
  const StringSet held(memberships.begin(), memberships.end());
  std::vector<Grant> grants;
  for (const auto& [membership, grant] : roles) {
    if (held.contains(membership) && std::ranges::count(grants, grant) == 0)
      grants.push_back(grant);
  }
  return grants;
}

absl::StatusOr<std::shared_ptr<const OidcConfig>> ParseOidcConfig(const YamlNode& node) {
  if (!node.present()) return nullptr;
  RETURN_IF_ERROR(
      node.CheckKeys({"issuer", "client_id", "client_secret", "client_secret_file", "name",
                      "scopes", "groups_claim", "session_duration", "roles", "http_config"}));
  OidcConfig config = {.session_duration = 12 * kHour};
  ASSIGN_OR_RETURN(config.issuer, http::ReadHttpUrl(node["issuer"]));
  if (!IsProtectedUrl(config.issuer)) {
    return node["issuer"].Error("the issuer must be https, or whoever is on the way could sign in");
  }
  ASSIGN_OR_RETURN(config.client_id, ReadName(node["client_id"]));
  ASSIGN_OR_RETURN(config.client_secret, http::ParseSecret(node, "client_secret"));
  ASSIGN_OR_RETURN(config.name, node["name"].StringOr("your company account"));
  ASSIGN_OR_RETURN(config.scopes, node["scopes"].Strings());
  ASSIGN_OR_RETURN(config.groups_claim, node["groups_claim"].StringOr("groups"));
  if (node["session_duration"].present()) {
    ASSIGN_OR_RETURN(config.session_duration, ReadPositiveDuration(node["session_duration"]));
  }
  RETURN_IF_ERROR(ReadList(node["roles"], config.roles, ReadRoleMapping));
  if (config.roles.empty()) {
    return node.Error(
        "without `roles` no one could sign in; give one such as {{group: sre, role: "
        "admin}}");
  }
  RETURN_IF_ERROR(node["http_config"].CheckKeys(
      {"tls_config", "proxy_url", "no_proxy", "proxy_from_environment", "proxy_connect_header"}));
  ASSIGN_OR_RETURN(config.http, http::ParseClientOptions(node["http_config"], {}));
  // A redirect could lead the client's secret to another host.
  config.http.connection.follow_redirects = false;
  return std::make_shared<const OidcConfig>(std::move(config));
}

}  // namespace tocsin::server
