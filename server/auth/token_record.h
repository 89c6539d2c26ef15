// Tokens in the state store. Owns the keys "token/<name>", whose values are state::Token messages.
// No record is ever deleted, so a store that had a token never looks like one that had none.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "server/net/caller.h"
#include "storage/key_value_store.h"
#include "tocsin/state/records.pb.h"

namespace tocsin::server {

inline constexpr std::string_view kTokenKeyPrefix = "token/";
// Below it, so that a cluster passes on a change of either alike. No token's name has a slash.
inline constexpr std::string_view kSessionKeyPrefix = "token/session/";
// Of every secret, so that people and scanners know one when they see it.
inline constexpr std::string_view kSecretPrefix = "tocsin_";
inline constexpr size_t kSecretHashBytes = 32;

std::vector<Grant> GrantsOf(const state::Token& token);
inline bool IsRevoked(const state::Token& token) { return token.revoked_at() != 0; }
inline bool IsExpired(const state::Token& token, Millis now) {
  return token.expires_at() != 0 && now >= token.expires_at();
}

// Twice as many hexadecimal digits, which cannot be guessed.
absl::StatusOr<std::string> RandomHex(size_t bytes);
// A fast hash is enough, since a secret is 192 random bits and no one's choice.
std::string HashSecret(std::string_view secret);

// By name. A record that cannot be read is logged, and given as a revoked token of `*`.
absl::StatusOr<std::vector<state::Token>> ReadTokens(const KeyValueStore& state);

}  // namespace tocsin::server
