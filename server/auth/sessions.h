// The sessions of people who have signed in. Owns the keys "token/session/<hash of the secret>",
// whose values are state::Session messages. A session's secret is used as a token's is.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "server/auth/oidc/provider.h"
#include "server/net/caller.h"
#include "storage/key_value_store.h"
#include "tocsin/state/session.pb.h"

namespace tocsin::server {

inline constexpr std::string_view kSessionSecretPrefix = "tocsin_session_";

// Expired ones too. A record that cannot be read is left out.
absl::StatusOr<std::vector<state::Session>> ReadSessions(const KeyValueStore& state);

// What the configuration, which may be null, gives the session now.
std::vector<Grant> GrantsOf(const state::Session& session, const OidcConfig* config);

// Returns its secret. PermissionDenied if the person has no role. Removes expired sessions, and the
// person's oldest ones past twenty.
absl::StatusOr<std::string> StartSession(const SignedInPerson& who, const OidcConfig& config,
                                         Millis now, KeyValueStore& state);
// Returns whether there was one.
absl::StatusOr<bool> EndSession(std::string_view secret, KeyValueStore& state);
// NotFound if the person has none.
absl::Status EndSessionsOf(std::string_view person, const Caller& by, Millis now,
                           KeyValueStore& state);

}  // namespace tocsin::server
