// Checks the signed token in which a provider says who has signed in.
#pragma once

#include <absl/status/statusor.h>

#include <string>

#include "base/yaml.h"

namespace tocsin::server {

struct ExpectedIdToken {
  std::string issuer;
  std::string client_id;
  std::string nonce;
};

// Returns its claims. `key_set` is the provider's JSON Web Key Set. The token must be signed with
// RSA or ECDSA, and not have expired by the system's clock. Errors say which check failed.
absl::StatusOr<YamlNode> CheckIdToken(const std::string& token, const YamlNode& key_set,
                                      const ExpectedIdToken& expected);

}  // namespace tocsin::server
