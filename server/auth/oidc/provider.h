// Signs a person in with an OpenID Connect provider, by authorization code with PKCE.
#pragma once

#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/http/client.h"
#include "base/yaml.h"
#include "server/auth/oidc/config.h"

namespace tocsin::server {

// The browser keeps it until the provider sends it back, so the server remembers nothing.
struct SignInAttempt {
  std::string url;  // of the provider's page
  std::string state;
  std::string verifier;
};

struct SignedInPerson {
  std::string person;  // as in state::Session
  std::string name;
  std::vector<std::string> memberships;  // all of them, as in OidcConfig::RoleMapping
};

// Thread-safe. Both calls wait for the provider, at most five seconds a request.
class OidcProvider {
 public:
  OidcProvider(std::shared_ptr<const OidcConfig> config, std::string redirect_url);

  const std::shared_ptr<const OidcConfig>& config() const { return config_; }

  absl::StatusOr<SignInAttempt> Start();
  // `issuer` is the one that came back with the code; not every provider sends it.
  absl::StatusOr<SignedInPerson> Finish(std::string_view code, std::string_view verifier,
                                        std::string_view issuer);

 private:
  // The provider's description of itself, which is kept for a few minutes.
  absl::StatusOr<YamlNode> Discover();
  absl::StatusOr<YamlNode> Ask(std::string_view what, http::Request request) const;
  absl::StatusOr<YamlNode> Redeem(const YamlNode& provider, std::string_view code,
                                  std::string_view verifier) const;

  const std::shared_ptr<const OidcConfig> config_;
  const std::string redirect_url_;
  const http::Client client_;
  absl::Mutex mutex_;
  YamlNode description_ ABSL_GUARDED_BY(mutex_);
  Millis described_until_ ABSL_GUARDED_BY(mutex_) = 0;  // by the steady clock
};

}  // namespace tocsin::server
