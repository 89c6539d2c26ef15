#include "server/auth/token_record.h"

#include <openssl/rand.h>
#include <openssl/sha.h>

#include "base/encoding.h"
#include "base/log.h"
#include "base/sha256.h"
#include "base/status.h"
#include "base/strings.h"
#include "storage/record.h"

namespace tocsin::server {
namespace {

state::Token DecodeToken(std::string_view name, std::string_view bytes) {
  Record<state::Token> record(bytes);
  state::Token token = *record;
  for (const auto& grant : token.grants()) record.ToEnum(grant.role(), Role::kAdmin);
  if (!record.ok() || token.secret_hash().size() != kSecretHashBytes) {
    LogWarning("the stored token {} cannot be read, so it counts as revoked", Quote(name));
    token.Clear();
    state::Token::Grant& grant = *token.add_grants();
    grant.set_role(static_cast<uint32_t>(Role::kRead));
    grant.set_workspace(std::string(kEveryWorkspace));
    token.set_secret_hash(std::string(kSecretHashBytes, '\0'));
    token.set_revoked_at(1);
  }
  token.set_name(std::string(name));
  return token;
}

}  // namespace

std::vector<Grant> GrantsOf(const state::Token& token) {
  std::vector<Grant> grants;
  for (const auto& grant : token.grants()) {
    grants.push_back({static_cast<Role>(grant.role()), grant.workspace()});
  }
  return grants;
}

absl::StatusOr<std::string> RandomHex(size_t bytes) {
  std::string random(bytes, '\0');
  if (RAND_bytes(reinterpret_cast<unsigned char*>(random.data()), bytes) != 1) {
    return Unavailable("the system gives no random bytes");
  }
  return LowerHex(random);
}

std::string HashSecret(std::string_view secret) {
  static_assert(kSecretHashBytes == SHA256_DIGEST_LENGTH);
  return Sha256(secret);
}

absl::StatusOr<std::vector<state::Token>> ReadTokens(const KeyValueStore& state) {
  std::vector<state::Token> tokens;
  const auto read = [&](std::string_view key, std::string_view record) {
    if (key.starts_with(kSessionKeyPrefix)) return true;
    tokens.push_back(DecodeToken(key.substr(kTokenKeyPrefix.size()), record));
    return true;
  };
  RETURN_IF_ERROR(
      state.Scan(KeyRange::WithPrefix(kTokenKeyPrefix), KeyValueStore::Order::kAscending, read));
  return tokens;
}

}  // namespace tocsin::server
