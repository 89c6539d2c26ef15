// The key `oidc` of the configuration: the provider that people sign in with, and their roles.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/http/client_options.h"
#include "base/yaml.h"
#include "server/net/caller.h"

namespace tocsin::server {

struct OidcConfig {
  struct RoleMapping {
    std::string membership;  // "group:NAME", or "email:" and an address in lower case
    Grant grant;
  };

  std::string issuer;
  std::string client_id;
  http::Secret client_secret;       // not given for a public client
  std::string name;                 // on the console's button
  std::vector<std::string> scopes;  // empty for the usual ones
  std::string groups_claim;
  Millis session_duration = 0;
  std::vector<RoleMapping> roles;
  http::ClientOptions http;

  // Each once.
  std::vector<Grant> GrantsFor(const std::vector<std::string>& memberships) const;
};

// Null if `node` is absent.
absl::StatusOr<std::shared_ptr<const OidcConfig>> ParseOidcConfig(const YamlNode& node);

// Whether the URL is https, or does not leave this machine.
bool IsProtectedUrl(const std::string& url);

}  // namespace tocsin::server
