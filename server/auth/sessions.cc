#include "server/auth/sessions.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

#include "base/encoding.h"
#include "base/status.h"
#include "base/strings.h"
#include "rules/audit.h"
#include "server/auth/token_record.h"
#include "server/auth/token_store.h"

namespace tocsin::server {
namespace {

constexpr int kMaxSessionsOfPerson = 20;

std::string SessionKey(std::string_view secret_hash) {
  return std::string(kSessionKeyPrefix) + LowerHex(secret_hash);
}

absl::Status HasNoRole(const SignedInPerson& who, const OidcConfig& config) {
  std::vector<std::string_view> groups;
  for (std::string_view membership : who.memberships) {
    if (TakePrefix(membership, "group:")) groups.push_back(membership);
  }
  if (groups.empty()) {
    return PermissionDenied(
        "{} has no role here, and the provider names no groups in the claim {}; an admin can check "
        "oidc.groups_claim and oidc.scopes",
        who.person, Quote(config.groups_claim));
  }
  return PermissionDenied(
      "{} has no role here; an admin can give one, in oidc.roles, to one of "
      "the groups {}",
      who.person, TruncateUtf8(Join(groups, ", "), 500));
}

}  // namespace

absl::StatusOr<std::vector<state::Session>> ReadSessions(const KeyValueStore& state) {
  std::vector<state::Session> sessions;
  const auto read = [&](std::string_view /*key*/, std::string_view record) {
    state::Session session;
    if (session.ParseFromArray(record.data(), static_cast<int>(record.size())) &&
        session.secret_hash().size() == kSecretHashBytes) {
      sessions.push_back(std::move(session));
    }
    return true;
  };
  RETURN_IF_ERROR(
      state.Scan(KeyRange::WithPrefix(kSessionKeyPrefix), KeyValueStore::Order::kAscending, read));
  return sessions;
}

std::vector<Grant> GrantsOf(const state::Session& session, const OidcConfig* config) {
  if (config == nullptr || config->issuer != session.issuer()) return {};
  return config->GrantsFor({session.memberships().begin(), session.memberships().end()});
}

absl::StatusOr<std::string> StartSession(const SignedInPerson& who, const OidcConfig& config,
                                         Millis now, KeyValueStore& state) {
  state::Session session;
  for (const std::string& membership : who.memberships) {
    if (std::ranges::count(config.roles, membership, &OidcConfig::RoleMapping::membership) > 0) {
      session.add_memberships(membership);
    }
  }
  if (session.memberships().empty()) return HasNoRole(who, config);
  ASSIGN_OR_RETURN(std::string secret, RandomHex(24));
  secret.insert(0, kSessionSecretPrefix);
  session.set_secret_hash(HashSecret(secret));
  session.set_issuer(config.issuer);
  session.set_person(who.person);
  session.set_name(who.name);
  session.set_created_at(now);
  session.set_expires_at(now + config.session_duration);

  KeyValueBatch batch;
  ASSIGN_OR_RETURN(std::vector<state::Session> others, ReadSessions(state));
  std::ranges::sort(others, std::greater(), &state::Session::created_at);
  int own = 1;
  for (const state::Session& other : others) {
    if (other.expires_at() <= now ||
        (other.person() == who.person && ++own > kMaxSessionsOfPerson)) {
      batch.Delete(SessionKey(other.secret_hash()));
    }
  }
  batch.Put(SessionKey(session.secret_hash()), session.SerializeAsString());
  RETURN_IF_ERROR(state.Commit(batch));
  return secret;
}

absl::StatusOr<bool> EndSession(std::string_view secret, KeyValueStore& state) {
  const std::string key = SessionKey(HashSecret(secret));
  ASSIGN_OR_RETURN(const std::optional<std::string> stored, state.Get(key));
  if (!stored) return false;
  KeyValueBatch batch;
  batch.Delete(key);
  RETURN_IF_ERROR(state.Commit(batch));
  return true;
}

absl::Status EndSessionsOf(std::string_view person, const Caller& by, Millis now,
                           KeyValueStore& state) {
  ASSIGN_OR_RETURN(const std::vector<state::Session> sessions, ReadSessions(state));
  KeyValueBatch batch;
  for (const state::Session& session : sessions) {
    if (session.person() == person) batch.Delete(SessionKey(session.secret_hash()));
  }
  if (batch.empty()) return NotFound("{} is not signed in", Quote(TruncateUtf8(person, 120)));
  rules::RecordChange(kEveryWorkspace,
                      {now, by.name, "revoke", std::string(kTokenAuditKind),
                       fmt::format("the sessions of {}", person)},
                      batch);
  return state.Commit(batch);
}

}  // namespace tocsin::server
